"""Checks that an answer accounts for exactly the merges that were sent, and agrees with itself."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from issuelens.domain.errors import InvalidResponse
from issuelens.domain.refs import REPOSITORY, same_name
from issuelens.domain.team_memory.pushes import Sha
from issuelens.domain.team_memory.requests import MemoryRequest
from issuelens.domain.team_memory.results import COMPLETE, overall_status
from issuelens.entrypoints.event_stream import strict_object

_INCOMPLETE = ("needs-review", "failed")


class PullResult(Struct, frozen=True):
    pull_number: int
    merge_commit_sha: Sha
    status: Literal["updated", "no-change", "needs-review", "failed"]
    reason: Annotated[str, Meta(max_length=512, pattern=r"\S")]


class MemoryResult(Struct, frozen=True):
    status: Literal["updated", "no-change", "partial", "needs-review", "failed"]
    source_repository: str
    wiki_repository: Annotated[str, Meta(pattern=rf"^{REPOSITORY}\Z")] | None
    wiki_sha: Sha | None
    reason: Annotated[str, Meta(max_length=4096, pattern=r"\S")]
    pull_number: int | None = None
    merge_commit_sha: Sha | None = None
    push_before: Sha | None = None
    push_after: Sha | None = None
    results: tuple[PullResult, ...] = ()

    @property
    def is_complete(self) -> bool:
        return self.status in COMPLETE


def checked_result(answer: str, request: MemoryRequest) -> MemoryResult:
    try:
        result = msgspec.convert(strict_object(answer), MemoryResult)
    except InvalidResponse:
        raise _invalid("is not one JSON object") from None
    except msgspec.ValidationError:
        raise _invalid("lacks a field, or has one that is not valid") from None
    faults = _faults(result, request) | (_batch_faults if request.is_batch else _single_faults)(result, request)
    if fault := next((fault for fault, found in faults.items() if found), None):
        raise _invalid(fault)
    return result


def _faults(result: MemoryResult, request: MemoryRequest) -> dict[str, bool]:
    wiki, required = result.wiki_repository, request.required_wiki_repository
    return {
        "is about another repository": not same_name(result.source_repository, request.repository),
        "names a wiki without its commit, or the reverse": (wiki is None) != (result.wiki_sha is None),
        "claims success without naming a wiki": wiki is None and result.status not in _INCOMPLETE,
        "names a wiki that is not the coordinator's": bool(wiki and required and not same_name(wiki, required)),
    }


def _single_faults(result: MemoryResult, request: MemoryRequest) -> dict[str, bool]:
    [sent] = request.pulls
    answered = (result.pull_number, result.merge_commit_sha)
    return {
        "is about another merge": answered != (sent.pull_number, sent.merge_commit_sha),
        "calls one pull request partial": result.status == "partial",
    }


def _batch_faults(result: MemoryResult, request: MemoryRequest) -> dict[str, bool]:
    sent = sorted((each.pull_number, each.merge_commit_sha) for each in request.pulls)
    answered = sorted((each.pull_number, each.merge_commit_sha) for each in result.results)
    overall = overall_status({each.status for each in result.results})
    fitting = _INCOMPLETE if overall in _INCOMPLETE else (overall,)
    return {
        "is about another push": (result.push_before, result.push_after) != (request.push_before, request.push_after),
        "does not list each pull request once": answered != sent,
        "has a status that its pull requests do not bear out": result.status not in fitting,
    }


def _invalid(fault: str) -> InvalidResponse:
    return InvalidResponse(f"The agent's result {fault}; look at the wiki's history before running this again.")
