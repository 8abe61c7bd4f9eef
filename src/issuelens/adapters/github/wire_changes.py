"""GitHub's JSON for commits and pull requests."""

from datetime import UTC, datetime
from typing import Literal

from issuelens.adapters.github.wire import Wire, WireLabel, WireUser, user_or_ghost
from issuelens.domain.tracker.pull_requests import (
    ChangedFile,
    Comparison,
    PastCommit,
    PullRequest,
    PullReview,
    ReviewComment,
)


class WireFile(Wire):
    filename: str
    status: str
    additions: int = 0
    deletions: int = 0
    patch: str | None = None
    previous_filename: str | None = None

    def value(self) -> ChangedFile:
        return self.copied(ChangedFile, path=self.filename, previous_path=self.previous_filename)


class WireSha(Wire):
    sha: str


class _Signature(Wire):
    date: datetime | None = None


class _GitCommit(Wire):
    message: str
    committer: _Signature | None = None
    author: _Signature | None = None

    @property
    def date(self) -> datetime:
        """Git itself shows a commit that has no date as made in 1970."""
        dates = (each.date for each in (self.committer, self.author) if each and each.date)
        return next(dates, datetime.fromtimestamp(0, UTC))


class WireCommit(Wire):
    sha: str
    commit: _GitCommit
    author: WireUser | None = None
    parents: tuple[WireSha, ...] = ()
    files: tuple[WireFile, ...] = ()
    html_url: str = ""

    def value(self) -> PastCommit:
        return PastCommit(
            sha=self.sha,
            message=self.commit.message,
            author=user_or_ghost(self.author),
            at=self.commit.date,
            parents=tuple(each.sha for each in self.parents),
            files=tuple(each.value() for each in self.files),
            url=self.html_url,
        )


class WireComparison(Wire):
    status: Literal["ahead", "behind", "diverged", "identical"]
    merge_base_commit: WireSha
    total_commits: int
    behind_by: int
    commits: tuple[WireCommit, ...]
    files: tuple[WireFile, ...] = ()

    def value(self) -> Comparison:
        commits, files = (tuple(each.value() for each in listed) for listed in (self.commits, self.files))
        return self.copied(Comparison, merge_base_sha=self.merge_base_commit.sha, commits=commits, files=files)


class WireRepositoryName(Wire):
    full_name: str


class _Base(Wire):
    ref: str
    sha: str
    repo: WireRepositoryName


class _Head(Wire):
    ref: str
    sha: str
    repo: WireRepositoryName | None = None


class WirePull(Wire, kw_only=True):
    number: int
    title: str
    body: str | None = None
    user: WireUser | None = None
    state: Literal["open", "closed"]
    draft: bool = False
    labels: tuple[WireLabel, ...] = ()
    base: _Base
    head: _Head
    created_at: datetime
    updated_at: datetime
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None
    html_url: str = ""

    def value(self) -> PullRequest:
        return self.copied(
            PullRequest,
            repository=self.base.repo.full_name,
            body=self.body or "",
            author=user_or_ghost(self.user),
            labels=tuple(each.name for each in self.labels),
            base_ref=self.base.ref,
            base_sha=self.base.sha,
            head_ref=self.head.ref,
            head_sha=self.head.sha,
            head_repository=self.head.repo.full_name if self.head.repo else None,
            # Before the merge, GitHub puts a trial merge here.
            merge_commit_sha=self.merge_commit_sha if self.merged_at else None,
            url=self.html_url,
        )


class WireReview(Wire):
    id: int
    state: str
    user: WireUser | None = None
    author_association: str = "NONE"
    body: str | None = None
    submitted_at: datetime | None = None

    def value(self) -> PullReview:
        author = user_or_ghost(self.user)
        return self.copied(PullReview, author=author, association=self.author_association, body=self.body or "")


class WireReviewComment(Wire):
    id: int
    path: str
    body: str
    created_at: datetime
    user: WireUser | None = None
    author_association: str = "NONE"
    line: int | None = None

    def value(self) -> ReviewComment:
        return self.copied(ReviewComment, author=user_or_ghost(self.user), association=self.author_association)
