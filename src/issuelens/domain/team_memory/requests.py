"""A request to bring the wiki up to date, and the check that its pull requests are what it says."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from issuelens.domain.errors import InvalidInput
from issuelens.domain.refs import REPOSITORY
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.tracker.pull_requests import PullRequest

MAX_BATCH = 100
_Sha = Annotated[str, Meta(pattern=r"^(?:[0-9a-f]{40})?\Z")]


class MergedPull(Struct, frozen=True):
    pull_number: Annotated[int, Meta(ge=1, lt=10**9)]
    merge_commit_sha: _Sha = ""


class MemoryRequest(Struct, frozen=True):
    """Each optional field is verified against GitHub. With no pull requests, the request's words say what to record."""

    repository: Annotated[str, Meta(pattern=rf"^{REPOSITORY}\Z")]
    pulls: tuple[MergedPull, ...] = ()
    repository_id: int | None = None
    base_ref: str = ""
    required_wiki_repository: str = ""
    push_before: _Sha = ""
    push_after: _Sha = ""

    def __post_init__(self) -> None:
        if len(self.pulls) > MAX_BATCH:
            raise InvalidInput(f"A batch holds at most {MAX_BATCH} pull requests; split this one up.")
        if len({each.pull_number for each in self.pulls}) < len(self.pulls):
            raise InvalidInput("A pull request is listed twice; list each once.")

    @property
    def is_batch(self) -> bool:
        return bool(self.push_after) or len(self.pulls) != 1

    def objection_to_source(self, source: Repository) -> str | None:
        if self.repository_id not in (None, source.id):
            return f"{self.repository} is no longer the repository with id {self.repository_id}; check the workflow."
        if self.base_ref not in ("", source.default_branch):
            return f"{self.base_ref[:80]} is not the default branch of {source.name}; only merges into that count."
        return None


def request_from_metadata(metadata: Any) -> MemoryRequest:
    """From the JSON after `Workflow metadata:`, in which a single pull request's fields stand at the top level."""
    if not isinstance(metadata, dict):
        raise InvalidInput("The workflow metadata is not a JSON object; send what the action sends.")
    given = {name: value for name, value in metadata.items() if value is not None}
    try:
        request = msgspec.convert({**given, "pulls": given.get("pull_requests", [given])}, MemoryRequest, strict=False)
    except msgspec.ValidationError as error:
        cause = str(error).replace("$.pulls", "$.pull_requests")
        raise InvalidInput(f"The workflow metadata is not valid ({cause}); send what the action sends.") from None
    if not request.pulls or not all(each.merge_commit_sha for each in request.pulls):
        raise InvalidInput("The workflow metadata must name merged pull requests, each with its `merge_commit_sha`.")
    return request


def objection_to_merge(claim: MergedPull, pull: PullRequest, source: Repository) -> str | None:
    if not pull.merge_commit_sha:
        return "It is not merged; ask again once it is."
    if pull.base_ref != source.default_branch:
        return f"It was not merged into the default branch, {source.default_branch}."
    if claim.merge_commit_sha not in ("", pull.merge_commit_sha):
        return f"It was merged as {pull.merge_commit_sha}, which is not the commit in the request."
    return None
