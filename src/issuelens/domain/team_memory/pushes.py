"""Finds the pull requests that a push merged. If the list may be incomplete, it fails rather than miss some."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from issuelens.domain.errors import InvalidResponse, LimitExceeded, Refused
from issuelens.domain.refs import REPOSITORY
from issuelens.domain.team_memory.requests import MAX_BATCH, MemoryRequest, MergedPull
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.tracker.pull_requests import Comparison, PullRequest

MAX_COMMITS = 1000
Sha = Annotated[str, Meta(pattern=r"^[0-9a-f]{40}\Z")]
_NO_COMMIT = "0" * 40
_RECOVERY = "ask for each merged pull request by its number instead"


class PushedRepository(Struct, frozen=True):
    id: int
    full_name: Annotated[str, Meta(pattern=rf"^{REPOSITORY}\Z")]


class Push(Struct, frozen=True, kw_only=True):
    """Decodes from GitHub's `push` payload. Its own list of commits is left out, since GitHub cuts that short."""

    repository: PushedRepository
    ref: str
    before: Sha
    after: Sha
    forced: bool = False

    def is_on_default_branch(self, source: Repository) -> bool:
        return self.ref == f"refs/heads/{source.default_branch}"


class Merges(Struct, frozen=True):
    """Pull requests that GitHub confirms were merged into the default branch, oldest first."""

    source: Repository
    pulls: tuple[PullRequest, ...] = ()
    push: Push | None = None
    commit_count: int = 0
    tip_sha: str = ""

    @property
    def request(self) -> MemoryRequest:
        return MemoryRequest(
            self.source.name,
            tuple(MergedPull(each.number, each.merge_commit_sha or "") for each in self.pulls),
            repository_id=self.source.id,
            base_ref=self.source.default_branch,
            push_before=self.push.before if self.push else "",
            push_after=self.push.after if self.push else "",
        )


def check_push(push: Push, source: Repository) -> None:
    if push.repository.id != source.id:
        raise Refused(f"{push.repository.full_name} is no longer the repository that was pushed to; check its name.")
    if push.forced or _NO_COMMIT in (push.before, push.after):
        raise Refused(f"The push forced, created or deleted the branch, so its commits cannot be listed; {_RECOVERY}.")


def check_range(push: Push, comparison: Comparison) -> None:
    if comparison.status != "ahead" or comparison.behind_by or comparison.merge_base_sha != push.before:
        raise Refused(f"{push.after[:12]} is not a fast-forward of {push.before[:12]}; {_RECOVERY}.")
    if comparison.total_commits > MAX_COMMITS:
        raise LimitExceeded(f"The push holds more than {MAX_COMMITS:,} commits; {_RECOVERY}.")


def check_still_on_branch(push: Push, to_tip: Comparison) -> None:
    if to_tip.status not in ("ahead", "identical"):
        raise Refused(f"{push.after[:12]} is not on the default branch any more; {_RECOVERY}.")


def inventory(push: Push, pages: Sequence[Comparison]) -> list[str]:
    """Every commit in the range, oldest first."""
    shas = [commit.sha for page in pages for commit in page.commits]
    counts = {len(shas), len(set(shas)), *(page.total_commits for page in pages)}
    if len(counts) > 1 or push.after not in shas:
        raise InvalidResponse(f"GitHub listed only part of the push's commits; run this again, or {_RECOVERY}.")
    return shas


def merged_by(shas: Sequence[str], candidates: Iterable[PullRequest], source: Repository) -> tuple[PullRequest, ...]:
    """The candidates that these commits merged. GitHub also lists those that are open or were merged elsewhere."""
    position: dict[str | None, int] = {sha: index for index, sha in enumerate(shas)}
    found: dict[int, PullRequest] = {}
    for pull in candidates:
        if pull.base_ref != source.default_branch or pull.merge_commit_sha not in position:
            continue
        if found.setdefault(pull.number, pull).merge_commit_sha != pull.merge_commit_sha:
            raise InvalidResponse(f"GitHub named two merge commits for #{pull.number}; {_RECOVERY}.")
    if len(found) > MAX_BATCH:
        raise LimitExceeded(f"The push merged more than {MAX_BATCH} pull requests; {_RECOVERY}.")
    return tuple(sorted(found.values(), key=lambda pull: (position[pull.merge_commit_sha], pull.number)))
