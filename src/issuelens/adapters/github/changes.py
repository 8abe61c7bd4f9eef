"""Commits and pull requests."""

from dataclasses import dataclass
from datetime import datetime

from issuelens.adapters.github.client import GitHubClient
from issuelens.adapters.github.endpoints import PAGE_SIZE, Endpoint, Parameter, endpoint
from issuelens.adapters.github.source import naming_a_commit
from issuelens.adapters.github.wire_changes import (
    WireCommit,
    WireComparison,
    WireFile,
    WirePull,
    WireReview,
    WireReviewComment,
)
from issuelens.domain.errors import LimitExceeded
from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.pull_requests import (
    ChangedFile,
    Comparison,
    PastCommit,
    PullRequest,
    PullReview,
    ReviewComment,
)

_MAX_CLOSED_PAGES = 30


@dataclass
class GitHubChanges:
    client: GitHubClient

    async def pull_request(self, ref: IssueRef) -> PullRequest:
        return (await self.client.read(_pull(ref), WirePull)).value()

    async def pull_request_files(self, ref: IssueRef, *, per_page: int = 100, page: int = 1) -> tuple[ChangedFile, ...]:
        at = _pull(ref, "files", per_page=per_page, page=page)
        return tuple(each.value() for each in await self.client.read(at, tuple[WireFile, ...]))

    async def pull_request_commits(
        self, ref: IssueRef, *, per_page: int = 100, page: int = 1
    ) -> tuple[PastCommit, ...]:
        at = _pull(ref, "commits", per_page=per_page, page=page)
        return tuple(each.value() for each in await self.client.read(at, tuple[WireCommit, ...]))

    async def reviews(self, ref: IssueRef, *, per_page: int = 100, page: int = 1) -> tuple[PullReview, ...]:
        at = _pull(ref, "reviews", per_page=per_page, page=page)
        return tuple(each.value() for each in await self.client.read(at, tuple[WireReview, ...]))

    async def review_comments(self, ref: IssueRef, *, per_page: int = 100, page: int = 1) -> tuple[ReviewComment, ...]:
        at = _pull(ref, "comments", per_page=per_page, page=page)
        return tuple(each.value() for each in await self.client.read(at, tuple[WireReviewComment, ...]))

    async def open_pull_requests(
        self, repository: str, *, head: str | None = None, per_page: int = 100, page: int = 1
    ) -> tuple[PullRequest, ...]:
        branch = head and f"{repository.partition('/')[0]}:{head}"
        at = endpoint(repository, "pull_requests", "pulls", state="open", head=branch, per_page=per_page, page=page)
        return tuple(each.value() for each in await self.client.read(at, tuple[WirePull, ...]))

    async def merged_pull_requests(
        self, repository: str, base: str, *, since: datetime | None = None, limit: int = 100
    ) -> tuple[PullRequest, ...]:
        """From the listing, since search lags behind merges and has a far smaller quota."""
        order: dict[str, Parameter] = {"sort": "updated", "direction": "desc", "per_page": PAGE_SIZE}
        at = endpoint(repository, "pull_requests", "pulls", state="closed", base=base, **order)
        merged: dict[int, PullRequest] = {}
        cursor = None
        for _ in range(_MAX_CLOSED_PAGES):
            reply = await self.client.page(at, tuple[WirePull, ...], cursor)
            merged |= {each.number: pull for each in reply.value if (pull := each.value()).merged_since(since)}
            too_old = since and any(each.updated_at < since for each in reply.value)
            if len(merged) >= limit or too_old or not (cursor := reply.next):
                return tuple(merged.values())[:limit]
        raise LimitExceeded(f"{repository} has too many closed pull requests to look through; give a later time.")

    async def pull_requests_of_commit(self, repository: str, sha: str) -> tuple[PullRequest, ...]:
        at = endpoint(repository, "pull_requests", "commits", sha, "pulls", per_page=PAGE_SIZE)
        with naming_a_commit(repository, sha):
            return tuple(each.value() for each in await self.client.read_all(at, tuple[WirePull, ...]))

    async def latest_commits(
        self, repository: str, *, limit: int = 100, since: datetime | None = None
    ) -> tuple[PastCommit, ...]:
        at = endpoint(repository, "contents", "commits", per_page=PAGE_SIZE, since=since)
        commits, cursor = list[WireCommit](), None
        while len(commits) < limit:
            reply = await self.client.page(at, tuple[WireCommit, ...], cursor)
            commits += reply.value
            if (cursor := reply.next) is None:
                break
        return tuple(each.value() for each in commits[:limit])

    async def commits_of_file(self, repository: str, path: str, *, limit: int = 5) -> tuple[PastCommit, ...]:
        at = endpoint(repository, "contents", "commits", path=path, per_page=limit)
        return tuple(each.value() for each in await self.client.read(at, tuple[WireCommit, ...]))

    async def commit(self, repository: str, sha: str, *, per_page: int = 100, page: int = 1) -> PastCommit:
        at = endpoint(repository, "contents", "commits", sha, per_page=per_page, page=page)
        with naming_a_commit(repository, sha):
            return (await self.client.read(at, WireCommit)).value()

    async def compare(self, repository: str, base: str, head: str, *, per_page: int = 100, page: int = 1) -> Comparison:
        at = endpoint(repository, "contents", "compare", f"{base}...{head}", per_page=per_page, page=page)
        return (await self.client.read(at, WireComparison)).value()


def _pull(ref: IssueRef, *segments: str, **query: Parameter) -> Endpoint:
    at = endpoint(ref.repository, "pull_requests", "pulls", ref.number, *segments, **query)
    return at.about(f"Pull request {ref}")
