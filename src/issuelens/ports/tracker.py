"""The issue tracker and the code beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, Protocol, TypeVar

from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.code_search import CodeScan
from issuelens.domain.tracker.fields import FieldValue, IssueField
from issuelens.domain.tracker.issues import (
    Comment,
    Edit,
    Issue,
    IssueEvent,
    Label,
    Reaction,
    Repository,
    Resolution,
    Timeline,
    User,
)
from issuelens.domain.tracker.pull_requests import (
    ChangedFile,
    CodeMatch,
    Comparison,
    PastCommit,
    PullRequest,
    PullReview,
    ReviewComment,
)
from issuelens.domain.tracker.suggestions import Change, Suggested

T = TypeVar("T")


@dataclass(frozen=True)
class Quota:
    """Requests in the current hour."""

    limit: int
    remaining: int


@dataclass(frozen=True)
class Page(Generic[T]):
    items: tuple[T, ...]
    next: str | None = None
    """A cursor for the following page, which can be stored and used later."""
    quota: Quota | None = None
    further: tuple[str, ...] = ()
    """Cursors that divide the rest of a long listing evenly, where the tracker can jump ahead."""
    cut_off: bool = False
    """The tracker ends the listing here, though older items may exist."""


def numbered_page(items: Sequence[T], per_page: int, page: int) -> tuple[T, ...]:
    return tuple(items[(page - 1) * per_page : page * per_page])


class IssueReader(Protocol):
    async def identity(self) -> User | None:
        """Whom our writes appear as. None when anonymous."""

    async def repository(self, name: str) -> Repository: ...

    async def issue(self, ref: IssueRef) -> Issue:
        """Follows a rename or a transfer, so the result may bear another name."""

    async def timeline(self, ref: IssueRef) -> Timeline: ...

    async def last_edit(self, ref: IssueRef) -> Edit | None:
        """None if the description was never edited, or if these credentials cannot tell."""

    async def comment(self, ref: IssueRef, comment_id: int) -> Comment:
        """Not found unless the comment is on that issue."""

    async def commented_on(self, repository: str, comment_id: int, *, in_review: bool = False) -> IssueRef:
        """Where a comment is. Comments in reviews are numbered apart from the others."""

    async def labels(self, repository: str) -> tuple[Label, ...]: ...

    async def fields(self, repository: str) -> tuple[IssueField, ...]:
        """Its issue types, as the field Type, and its single-select fields. Without those that we may not read."""

    async def field_values(self, ref: IssueRef) -> tuple[FieldValue, ...]:
        """All that the issue has. GitHub may leave them out of the issue itself."""

    async def suggestions(self, ref: IssueRef) -> tuple[Suggested, ...] | None:
        """Everyone's, in every state. None where the feature is off, or we may not use it."""

    async def reactions(self, ref: IssueRef, comment_id: int | None = None) -> tuple[Reaction, ...]: ...

    async def is_assignable(self, repository: str, login: str) -> bool: ...

    async def can_write(self, repository: str, login: str) -> bool:
        """False when it cannot be confirmed."""

    async def can_triage(self, repository: str, login: str) -> bool:
        """Whether they have at least the Triage role. False when it cannot be confirmed."""

    async def search_issues(
        self, repository: str, words: str, *, per_page: int = 30, page: int = 1
    ) -> tuple[Issue, ...]:
        """Issues that hold all of `words`, which are plain text and never qualifiers."""


class IssueFeed(Protocol):
    """Repository-wide listings, up to 100 items a page. A cursor stands for all the other arguments."""

    async def list_issues(
        self,
        repository: str,
        *,
        state: Literal["open", "closed", "all"] = "all",
        since: datetime | None = None,
        cursor: str | None = None,
    ) -> Page[Issue]:
        """By time of update. Pull requests are among them, marked as such."""

    async def list_comments(
        self, repository: str, *, since: datetime | None = None, cursor: str | None = None
    ) -> Page[Comment]:
        """By time of update, oldest first."""

    async def list_events(self, repository: str, *, cursor: str | None = None) -> Page[IssueEvent]:
        """Newest first."""


class SourceReader(Protocol):
    """With no `ref`, the default branch."""

    async def folder(self, repository: str, path: str) -> tuple[str, ...]:
        """The names in a folder; none if it is missing. The root is the empty path."""

    def last_listing(self, repository: str, path: str) -> tuple[str, ...]:
        """What `folder` last returned, if it is cached. It may be out of date, so use it only to fetch ahead."""

    async def file(self, repository: str, path: str, ref: str | None = None) -> bytes: ...

    async def commit_sha(self, repository: str, ref: str | None = None) -> str: ...

    async def paths(self, repository: str, ref: str | None = None) -> tuple[str, ...]:
        """Every file's path."""

    def last_paths(self, repository: str) -> tuple[str, ...]:
        """What `paths` last returned, if it is cached. It may be out of date, so use it only to fetch ahead."""

    async def search_code(
        self, repository: str, words: str, *, per_page: int = 30, page: int = 1
    ) -> tuple[CodeMatch, ...]:
        """Files on the default branch that hold all of `words`, which are plain text. Needs credentials."""

    async def scan_code(self, repository: str, text: str, ref: str | None = None) -> CodeScan:
        """Files that hold `text` literally, in any letter case. Slower than `search_code`, but it needs no index."""


class ChangeReader(Protocol):
    """Pages count from 1 and hold at most 100 items. A page that is not full is the last."""

    async def pull_request(self, ref: IssueRef) -> PullRequest: ...

    async def pull_request_files(
        self, ref: IssueRef, *, per_page: int = 100, page: int = 1
    ) -> tuple[ChangedFile, ...]: ...

    async def pull_request_commits(
        self, ref: IssueRef, *, per_page: int = 100, page: int = 1
    ) -> tuple[PastCommit, ...]: ...

    async def reviews(self, ref: IssueRef, *, per_page: int = 100, page: int = 1) -> tuple[PullReview, ...]: ...

    async def review_comments(
        self, ref: IssueRef, *, per_page: int = 100, page: int = 1
    ) -> tuple[ReviewComment, ...]: ...

    async def open_pull_requests(
        self, repository: str, *, head: str | None = None, per_page: int = 100, page: int = 1
    ) -> tuple[PullRequest, ...]:
        """Newest first. `head` is a branch of this repository."""

    async def merged_pull_requests(
        self, repository: str, base: str, *, since: datetime | None = None, limit: int = 100
    ) -> tuple[PullRequest, ...]:
        """Those merged into `base` at or after `since`, the most recently updated first."""

    async def pull_requests_of_commit(self, repository: str, sha: str) -> tuple[PullRequest, ...]: ...

    async def latest_commits(
        self, repository: str, *, limit: int = 100, since: datetime | None = None
    ) -> tuple[PastCommit, ...]:
        """On the default branch, newest first."""

    async def commits_of_file(self, repository: str, path: str, *, limit: int = 5) -> tuple[PastCommit, ...]:
        """Those on the default branch that changed it, newest first."""

    async def commit(self, repository: str, sha: str, *, per_page: int = 100, page: int = 1) -> PastCommit:
        """`per_page` and `page` page through the commit's files."""

    async def compare(self, repository: str, base: str, head: str, *, per_page: int = 100, page: int = 1) -> Comparison:
        """`per_page` and `page` page through the commits."""


class IssueWriter(Protocol):
    """One attempt each. `OutcomeUnknown` means that it may have happened; any other error, that it did not.

    A write never follows a rename or a transfer, since its grant named the old place: that is a `Conflict`.
    """

    async def add_label(self, ref: IssueRef, *labels: str) -> tuple[str, ...]:
        """In one request. Returns the issue's labels afterwards."""

    async def remove_label(self, ref: IssueRef, label: str) -> tuple[str, ...]: ...

    async def add_assignee(self, ref: IssueRef, login: str) -> tuple[str, ...]:
        """Returns the issue's assignees afterwards, from which an unassignable login is silently missing."""

    async def remove_assignee(self, ref: IssueRef, login: str) -> tuple[str, ...]: ...

    async def set_type(self, ref: IssueRef, name: str | None) -> str | None:
        """None clears it. Returns the type afterwards: without push access, the change is dropped in silence."""

    async def set_field(self, ref: IssueRef, field_id: int, option: str) -> tuple[FieldValue, ...]:
        """Leaves the other fields alone, and returns them all."""

    async def clear_field(self, ref: IssueRef, field_id: int) -> tuple[FieldValue, ...]: ...

    async def send_changes(self, ref: IssueRef, changes: Sequence[Change], *, suggest: bool) -> tuple[Change, ...]:
        """Several labels, or one other change, with their reasons. Returns those that the reply shows as made.

        Only for an issue whose suggestions can be listed: elsewhere `suggest` may be ignored. A field replaces all
        the issue's fields.
        """

    async def resolve_suggestion(self, ref: IssueRef, suggestion_id: int, *, approve: bool) -> bool:
        """Approves or dismisses a pending one, and returns whether the reply confirms it."""

    async def add_comment(self, ref: IssueRef, body: str) -> Comment: ...

    async def edit_comment(self, ref: IssueRef, comment_id: int, body: str) -> Comment: ...

    async def close_issue(self, ref: IssueRef, resolution: Resolution, original: int | None = None) -> Issue:
        """`original` is the number of the issue that a duplicate points to. A closed issue keeps its earlier reason."""

    async def reopen_issue(self, ref: IssueRef) -> Issue: ...

    async def react_with_eyes(self, ref: IssueRef, comment_id: int | None = None, *, in_review: bool = False) -> bool:
        """Returns whether the reaction is new."""


class TrackerReader(IssueReader, IssueFeed, SourceReader, ChangeReader, Protocol):
    """All that a role may do with the tracker."""


class Tracker(TrackerReader, IssueWriter, Protocol): ...


class Images(Protocol):
    server_url: str
    """The GitHub server whose uploads it fetches."""

    async def fetch(self, url: str, repository: Repository, number: int) -> bytes:
        """An upload that the issue of this number shows, within the size limit. Raises if it is not as labelled."""
