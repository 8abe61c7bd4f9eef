"""Changes to a repository's code: commits, pull requests and their reviews."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.issues import GHOST, User


class ChangedFile(Struct, frozen=True, kw_only=True):
    path: str
    status: str
    """GitHub's word: added, modified, removed, renamed and a few rarer ones."""
    additions: int = 0
    deletions: int = 0
    patch: str | None = None
    """None for a binary file and for a very large change."""
    previous_path: str | None = None


class PastCommit(Struct, frozen=True, kw_only=True):
    sha: str
    message: str
    author: User = GHOST
    at: datetime
    parents: tuple[str, ...] = ()
    files: tuple[ChangedFile, ...] = ()
    """One page of them, and only when the commit was read on its own."""
    url: str = ""


class Comparison(Struct, frozen=True, kw_only=True):
    status: Literal["ahead", "behind", "diverged", "identical"]
    """Where the head stands in relation to the base."""
    merge_base_sha: str
    total_commits: int
    behind_by: int = 0
    commits: tuple[PastCommit, ...] = ()
    """One page of them, oldest first."""
    files: tuple[ChangedFile, ...] = ()
    """At most 300, and only on the first page."""


class PullRequest(Struct, frozen=True, kw_only=True):
    repository: str
    number: int
    title: str
    body: str = ""
    author: User = GHOST
    state: Literal["open", "closed"] = "open"
    draft: bool = False
    labels: tuple[str, ...] = ()
    base_ref: str
    base_sha: str
    head_ref: str
    head_sha: str
    head_repository: str | None = None
    """The repository of the head branch. For a fork it differs from `repository`, and is None once that is deleted."""
    created_at: datetime
    updated_at: datetime
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None
    """Set only once it is merged."""
    url: str = ""

    @property
    def ref(self) -> IssueRef:
        return IssueRef(self.repository, self.number)

    def merged_since(self, since: datetime | None) -> bool:
        return self.merged_at is not None and (since is None or self.merged_at >= since)


class PullReview(Struct, frozen=True, kw_only=True):
    id: int
    author: User = GHOST
    association: str = "NONE"
    state: str
    body: str = ""
    submitted_at: datetime | None = None


class ReviewComment(Struct, frozen=True, kw_only=True):
    id: int
    author: User = GHOST
    association: str = "NONE"
    path: str
    line: int | None = None
    body: str
    created_at: datetime


class CodeMatch(Struct, frozen=True):
    path: str
    sha: str
    """Of the blob."""
    fragments: tuple[str, ...] = ()
