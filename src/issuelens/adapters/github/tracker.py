"""The tracker port on GitHub."""

from dataclasses import dataclass, field
from datetime import datetime
from types import NoneType
from typing import Literal
from urllib.parse import urlsplit

from issuelens.adapters.github.changes import GitHubChanges
from issuelens.adapters.github.client import Reply
from issuelens.adapters.github.edits import read_last_edit
from issuelens.adapters.github.endpoints import (
    PAGE_SIZE,
    Endpoint,
    Parameter,
    endpoint,
    ends_at_the_cap,
    further_pages,
    of_issue,
    search,
    search_terms,
)
from issuelens.adapters.github.fields import GitHubFields
from issuelens.adapters.github.source import GitHubSource
from issuelens.adapters.github.suggestions import GitHubSuggestions
from issuelens.adapters.github.wire import (
    Wire,
    WireActivity,
    WireFound,
    WireIssue,
    WireLabel,
    WireReaction,
    WireRepository,
    user_or_ghost,
)
from issuelens.domain.errors import Forbidden, NotFound, OutcomeUnknown, Unauthenticated
from issuelens.domain.refs import IssueRef, same_name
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
from issuelens.ports.tracker import Page

_MAX_PAGES = 50


class _Permission(Wire):
    permission: str = "none"
    role_name: str = ""


class _Parent(Wire):
    issue_url: str = ""
    pull_request_url: str = ""


@dataclass
class GitHubTracker(GitHubSource, GitHubChanges, GitHubFields, GitHubSuggestions):
    _private: set[str] = field(default_factory=set, init=False)

    async def identity(self) -> User | None:
        return await self.client.identity()

    async def repository(self, name: str) -> Repository:
        found = await self.client.read(endpoint(name, "metadata"), WireRepository, shared=True)
        if found.private:
            self._private.add(found.full_name.lower())
        return found.value(urlsplit(self.client.server_url).hostname or "")

    def _seeing_pulls(self, at: Endpoint) -> Endpoint:
        """Private listings omit pull requests unless the token may read them, and we need them to find fixes."""
        return at.also_reading("pull_requests") if at.repository.lower() in self._private else at

    async def issue(self, ref: IssueRef) -> Issue:
        return (await self.client.read(of_issue(ref), WireIssue)).value()

    async def timeline(self, ref: IssueRef) -> Timeline:
        at = self._seeing_pulls(of_issue(ref, "timeline", per_page=PAGE_SIZE))
        items = await self.client.read_all(at, tuple[WireActivity, ...], max_pages=_MAX_PAGES)
        comments = tuple(filter(None, (each.comment() for each in items)))
        events = tuple(filter(None, (each.issue_event(ref.number) for each in items)))
        return Timeline(comments, events, tuple(filter(None, (each.merged_at() for each in items))))

    async def last_edit(self, ref: IssueRef) -> Edit | None:
        return await read_last_edit(self.client, ref) if await self.identity() else None  # GraphQL needs a token

    async def comment(self, ref: IssueRef, comment_id: int) -> Comment:
        comment = (await self.client.read(_comment(ref.repository, comment_id), WireActivity)).comment()
        if comment is None or comment.issue_number != ref.number:
            raise NotFound(f"{ref} has no comment {comment_id}; check its id.", http_status=404)
        return comment

    async def commented_on(self, repository: str, comment_id: int, *, in_review: bool = False) -> IssueRef:
        found = await self.client.read(_comment(repository, comment_id, in_review=in_review), _Parent)
        return IssueRef(repository, int((found.pull_request_url or found.issue_url).rpartition("/")[2]))

    async def labels(self, repository: str) -> tuple[Label, ...]:
        at = endpoint(repository, "issues", "labels", per_page=PAGE_SIZE).about(repository)
        labels = await self.client.read_all(at, tuple[WireLabel, ...], max_pages=_MAX_PAGES, shared=True)
        return tuple(Label(each.name, each.description or "") for each in labels)

    async def reactions(self, ref: IssueRef, comment_id: int | None = None) -> tuple[Reaction, ...]:
        at = _reactions(ref, comment_id, per_page=PAGE_SIZE)
        found = await self.client.read_all(at, tuple[WireReaction, ...], max_pages=_MAX_PAGES)
        return tuple(Reaction(each.content, user_or_ghost(each.user)) for each in found)

    async def is_assignable(self, repository: str, login: str) -> bool:
        try:
            await self.client.read(endpoint(repository, "issues", "assignees", login), NoneType, shared=True)
        except NotFound:
            return False
        return True

    async def can_write(self, repository: str, login: str) -> bool:
        return (await self._permission(repository, login)).permission in ("admin", "write")

    async def can_triage(self, repository: str, login: str) -> bool:
        found = await self._permission(repository, login)
        return found.role_name == "triage" or found.permission in ("admin", "write")

    async def _permission(self, repository: str, login: str) -> _Permission:
        at = endpoint(repository, "metadata", "collaborators", login, "permission")
        try:
            return await self.client.read(at, _Permission, shared=True)
        except (NotFound, Forbidden, Unauthenticated):
            return _Permission()

    async def search_issues(
        self, repository: str, words: str, *, per_page: int = 30, page: int = 1
    ) -> tuple[Issue, ...]:
        if not (terms := search_terms(words)):
            return ()
        at = search(repository, "issues", "issues", f"is:issue {terms}", per_page=per_page, page=page)
        issues = (each.value() for each in (await self.client.read(at, WireFound[WireIssue], shared=True)).items)
        return tuple(each for each in issues if same_name(each.repository, repository))

    async def list_issues(
        self,
        repository: str,
        *,
        state: Literal["open", "closed", "all"] = "all",
        since: datetime | None = None,
        cursor: str | None = None,
    ) -> Page[Issue]:
        at = self._seeing_pulls(_feed(repository, state=state, since=since, sort="updated", direction="desc"))
        reply = await self.client.page(at, tuple[WireIssue, ...], cursor, shared=True)
        return Page(tuple(each.value() for each in reply.value), reply.next, reply.quota)

    async def list_comments(
        self, repository: str, *, since: datetime | None = None, cursor: str | None = None
    ) -> Page[Comment]:
        at = _feed(repository, "comments", since=since, sort="updated", direction="asc")
        reply = await self.client.page(at, tuple[WireActivity, ...], cursor, shared=True)
        return Page(tuple(filter(None, (each.comment() for each in reply.value))), reply.next, reply.quota)

    async def list_events(self, repository: str, *, cursor: str | None = None) -> Page[IssueEvent]:
        reply = await self.client.page(_feed(repository, "events"), tuple[WireActivity, ...], cursor, shared=True)
        events = tuple(filter(None, (each.issue_event() for each in reply.value)))
        cut_off = reply.next is None and ends_at_the_cap(cursor, len(reply.value))
        return Page(events, reply.next, reply.quota, () if cursor else further_pages(reply.last), cut_off)

    async def add_label(self, ref: IssueRef, *labels: str) -> tuple[str, ...]:
        reply = await self.client.write("POST", of_issue(ref, "labels"), {"labels": labels}, tuple[WireLabel, ...])
        return tuple(each.name for each in reply.value)

    async def remove_label(self, ref: IssueRef, label: str) -> tuple[str, ...]:
        try:
            reply = await self.client.write("DELETE", of_issue(ref, "labels", label), None, tuple[WireLabel, ...])
        except NotFound:
            return (await self.issue(ref)).labels  # it was not there, unless the issue itself is missing
        return tuple(each.name for each in reply.value)

    async def add_assignee(self, ref: IssueRef, login: str) -> tuple[str, ...]:
        reply = await self.client.write("POST", of_issue(ref, "assignees"), {"assignees": [login]}, WireIssue)
        return reply.value.value().assignees

    async def remove_assignee(self, ref: IssueRef, login: str) -> tuple[str, ...]:
        reply = await self.client.write("DELETE", of_issue(ref, "assignees"), {"assignees": [login]}, WireIssue)
        return reply.value.value().assignees

    async def add_comment(self, ref: IssueRef, body: str) -> Comment:
        return _written(await self.client.write("POST", of_issue(ref, "comments"), {"body": body}, WireActivity))

    async def edit_comment(self, ref: IssueRef, comment_id: int, body: str) -> Comment:
        at = _comment(ref.repository, comment_id)
        return _written(await self.client.write("PATCH", at, {"body": body}, WireActivity))

    async def close_issue(self, ref: IssueRef, resolution: Resolution, original: int | None = None) -> Issue:
        change: dict[str, str | int] = {"state": "closed", "state_reason": resolution}
        if original:
            change["duplicate_issue_id"] = await self._id_of(IssueRef(ref.repository, original))
        return (await self.client.write("PATCH", of_issue(ref), change, WireIssue)).value.value()

    async def reopen_issue(self, ref: IssueRef) -> Issue:
        change = {"state": "open", "state_reason": "reopened"}
        return (await self.client.write("PATCH", of_issue(ref), change, WireIssue)).value.value()

    async def react_with_eyes(self, ref: IssueRef, comment_id: int | None = None, *, in_review: bool = False) -> bool:
        at = _reactions(ref, comment_id, in_review=in_review)
        return (await self.client.write("POST", at, {"content": "eyes"}, Wire)).status == 201


def _comment(repository: str, comment_id: int, *segments: str, in_review: bool = False, **query: Parameter) -> Endpoint:
    permission, family = ("pull_requests", "pulls") if in_review else ("issues", "issues")
    at = endpoint(repository, permission, family, "comments", comment_id, *segments, **query)
    return at.about(f"Comment {comment_id} in {repository}")


def _reactions(
    ref: IssueRef, comment_id: int | None, *, in_review: bool = False, per_page: int | None = None
) -> Endpoint:
    if comment_id is None:
        return of_issue(ref, "reactions", per_page=per_page)
    return _comment(ref.repository, comment_id, "reactions", in_review=in_review, per_page=per_page)


def _feed(repository: str, *segments: str, **query: Parameter) -> Endpoint:
    return endpoint(repository, "issues", "issues", *segments, per_page=PAGE_SIZE, **query).about(repository)


def _written(reply: Reply[WireActivity]) -> Comment:
    if comment := reply.value.comment():
        return comment
    raise OutcomeUnknown("GitHub's reply did not show the comment; run this again to check.")
