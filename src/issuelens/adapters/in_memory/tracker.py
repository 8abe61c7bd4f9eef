"""A tracker that behaves like GitHub, in memory."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from issuelens.adapters.in_memory.code import InMemoryCode
from issuelens.adapters.in_memory.repository import InMemoryRepository, user
from issuelens.domain.errors import Conflict, Forbidden, NotFound, Unauthenticated
from issuelens.domain.refs import IssueRef, has_name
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
from issuelens.domain.tracker.suggestions import Change, Suggested
from issuelens.ports.tracker import Page, numbered_page

T = TypeVar("T")
State = Literal["open", "closed", "all"]
_PAGE_SIZE = 100


class InMemoryTracker(InMemoryCode):
    def __init__(self, login: str | None = "issuelens[bot]") -> None:
        self.login = login
        self.repositories: dict[str, InMemoryRepository] = {}
        self.former_names: dict[str, InMemoryRepository] = {}
        self.writes: list[tuple[str, IssueRef, str]] = []
        """Each write made through the port: its method, its issue and its argument."""

    def add_repository(
        self,
        name: str,
        *,
        labels: Iterable[str | Label] = (),
        maintainers: Iterable[str] = (),
        files: Mapping[str, str | bytes] | None = None,
        visibility: Literal["public", "private", "internal"] = "public",
    ) -> InMemoryRepository:
        info = Repository(
            "github.example", len(self.repositories) + 1, name, visibility, url=f"https://github.example/{name}"
        )
        repository = self.repositories[name.lower()] = InMemoryRepository(info, labels, maintainers)
        repository.commit(files or {"README.md": f"# {name}\n"})
        return repository

    def rename(self, name: str, new_name: str) -> None:
        """The old name goes on leading to the repository."""
        repository = self.repositories[new_name.lower()] = self.repositories.pop(name.lower())
        self.former_names[name.lower()] = repository
        repository.info = replace(repository.info, name=new_name, url=f"https://github.example/{new_name}")
        repository.issues = {key: replace(each, repository=new_name) for key, each in repository.issues.items()}
        repository.pull_requests = {
            key: replace(each, repository=new_name, head_repository=new_name)
            for key, each in repository.pull_requests.items()
        }

    def __getitem__(self, name: str) -> InMemoryRepository:
        if found := self.repositories.get(name.lower()) or self.former_names.get(name.lower()):
            return found
        raise NotFound(f"{name} does not exist or is private; check its name and your access.", http_status=404)

    async def identity(self) -> User | None:
        return user(self.login) if self.login else None

    async def repository(self, name: str) -> Repository:
        return self[name].info

    async def issue(self, ref: IssueRef) -> Issue:
        ref = self.locate(ref)
        return self._holding(ref).issues[ref.number]

    async def timeline(self, ref: IssueRef) -> Timeline:
        ref = self.locate(ref)
        repository = self._holding(ref)
        merges = tuple(pull.merged_at for pull in repository.pull_requests_mentioning(ref) if pull.merged_at)
        return Timeline(tuple(repository.comments[ref.number].values()), tuple(repository.events[ref.number]), merges)

    async def last_edit(self, ref: IssueRef) -> Edit | None:
        return self._holding(ref).edits.get(ref.number)

    async def comment(self, ref: IssueRef, comment_id: int) -> Comment:
        ref = self.locate(ref)
        return self._holding(ref, comment_id).comments[ref.number][comment_id]

    async def commented_on(self, repository: str, comment_id: int, *, in_review: bool = False) -> IssueRef:
        found = self[repository]
        for number, thread in (found.review_comments if in_review else found.comments).items():
            if comment_id in thread:
                return IssueRef(found.info.name, number)
        raise NotFound(f"{repository} has no comment {comment_id}; check its id.", http_status=404)

    async def labels(self, repository: str) -> tuple[Label, ...]:
        return tuple(self[repository].labels)

    async def fields(self, repository: str) -> tuple[IssueField, ...]:
        return tuple(self[repository].fields)

    async def field_values(self, ref: IssueRef) -> tuple[FieldValue, ...]:
        return (await self.issue(ref)).fields

    async def suggestions(self, ref: IssueRef) -> tuple[Suggested, ...] | None:
        suggestions = self[ref.repository].suggestions
        return tuple(suggestions.on_issue[ref.number]) if suggestions.enabled else None

    async def reactions(self, ref: IssueRef, comment_id: int | None = None) -> tuple[Reaction, ...]:
        ref = self.locate(ref)
        return tuple(self._holding(ref, comment_id).reactions[ref.number, comment_id])

    async def is_assignable(self, repository: str, login: str) -> bool:
        return has_name(self[repository].maintainers, login)

    async def can_write(self, repository: str, login: str) -> bool:
        return has_name(self[repository].maintainers, login)

    async def can_triage(self, repository: str, login: str) -> bool:
        return has_name([*self[repository].maintainers, *self[repository].triagers], login)

    async def search_issues(
        self, repository: str, words: str, *, per_page: int = 30, page: int = 1
    ) -> tuple[Issue, ...]:
        issues = (each for each in reversed(self[repository].issues.values()) if not each.is_pull_request)
        found = [each for each in issues if all(word in each.text.lower() for word in words.lower().split())]
        return numbered_page(found, per_page, page)

    async def list_issues(
        self,
        repository: str,
        *,
        state: State = "all",
        since: datetime | None = None,
        cursor: str | None = None,
    ) -> Page[Issue]:
        start = 0
        if cursor:
            start, state, since = msgspec.json.decode(cursor, type=tuple[int, State, datetime | None])
        issues = [each for each in self[repository].issues.values() if state in ("all", each.state)]
        issues = [each for each in issues if not since or each.updated_at >= since]
        issues.sort(key=lambda each: (each.updated_at, each.number), reverse=True)
        return _page(issues, start, state, since)

    async def list_comments(
        self, repository: str, *, since: datetime | None = None, cursor: str | None = None
    ) -> Page[Comment]:
        start, since = msgspec.json.decode(cursor, type=tuple[int, datetime | None]) if cursor else (0, since)
        comments = (each for thread in self[repository].comments.values() for each in thread.values())
        recent = [each for each in comments if not since or each.updated_at >= since]
        return _page(sorted(recent, key=lambda each: each.updated_at), start, since)

    async def list_events(self, repository: str, *, cursor: str | None = None) -> Page[IssueEvent]:
        events = (each for timeline in self[repository].events.values() for each in timeline)
        return _page(sorted(events, key=lambda each: -each.id), msgspec.json.decode(cursor or "[0]")[0])

    async def add_label(self, ref: IssueRef, *labels: str) -> tuple[str, ...]:
        repository = self._holding(ref)
        for label in labels:
            repository.label(ref.number, label, by=self._writing("add_label", ref, label))
        return repository.issues[ref.number].labels

    async def remove_label(self, ref: IssueRef, label: str) -> tuple[str, ...]:
        return self._holding(ref).unlabel(ref.number, label, by=self._writing("remove_label", ref, label)).labels

    async def add_assignee(self, ref: IssueRef, login: str) -> tuple[str, ...]:
        return self._holding(ref).assign(ref.number, login, by=self._writing("add_assignee", ref, login)).assignees

    async def remove_assignee(self, ref: IssueRef, login: str) -> tuple[str, ...]:
        return self._holding(ref).unassign(ref.number, login, by=self._writing("remove_assignee", ref, login)).assignees

    async def set_type(self, ref: IssueRef, name: str | None) -> str | None:
        return self._holding(ref).set_type(ref.number, name, by=self._writing("set_type", ref, name or "")).type

    async def set_field(self, ref: IssueRef, field_id: int, option: str) -> tuple[FieldValue, ...]:
        field = self._holding(ref).field_numbered(field_id)
        return (
            self._holding(ref).set_field(ref.number, field, option, by=self._writing("set_field", ref, option)).fields
        )

    async def clear_field(self, ref: IssueRef, field_id: int) -> tuple[FieldValue, ...]:
        field = self._holding(ref).field_numbered(field_id)
        return self._holding(ref).set_field(ref.number, field, None, by=self._writing("clear_field", ref, field)).fields

    async def send_changes(self, ref: IssueRef, changes: Sequence[Change], *, suggest: bool) -> tuple[Change, ...]:
        repository, made = self._holding(ref), []
        if changes[0].action == "add_field":
            repository.update(ref.number, fields=())
        for change in changes:
            by = self._writing("suggest" if suggest else change.action, ref, change.name)
            made += [change] * repository.suggestions.receive(ref.number, change, suggest=suggest, by=by)
        return tuple(made)

    async def resolve_suggestion(self, ref: IssueRef, suggestion_id: int, *, approve: bool) -> bool:
        by = self._writing("approve" if approve else "dismiss", ref, str(suggestion_id))
        self._holding(ref).suggestions.resolve(ref.number, suggestion_id, approve=approve, by=by)
        return True

    async def add_comment(self, ref: IssueRef, body: str) -> Comment:
        if (await self.issue(ref)).locked:
            raise Forbidden(f"{ref} is locked; unlock it first.", http_status=403)
        return self._holding(ref).comment(ref.number, body, by=self._writing("add_comment", ref, body))

    async def edit_comment(self, ref: IssueRef, comment_id: int, body: str) -> Comment:
        repository = self._holding(ref, comment_id)
        self._writing("edit_comment", ref, body)
        return repository.edit_comment(ref.number, comment_id, body)

    async def close_issue(self, ref: IssueRef, resolution: Resolution, original: int | None = None) -> Issue:
        repository = self._holding(ref)
        if original:
            self._holding(IssueRef(ref.repository, original))
        by, issue = self._writing("close_issue", ref, resolution), repository.issues[ref.number]
        return issue if issue.state == "closed" else repository.close(ref.number, resolution, by=by, original=original)

    async def reopen_issue(self, ref: IssueRef) -> Issue:
        repository = self._holding(ref)
        by, issue = self._writing("reopen_issue", ref, ""), repository.issues[ref.number]
        return issue if issue.state == "open" else repository.reopen(ref.number, by=by)

    async def react_with_eyes(self, ref: IssueRef, comment_id: int | None = None, *, in_review: bool = False) -> bool:
        repository = self._holding(ref, None if in_review else comment_id)
        if in_review and comment_id not in repository.review_comments[ref.number]:
            raise NotFound(f"{ref} has no review comment {comment_id}; check its id.", http_status=404)
        return repository.react(ref.number, "eyes", by=self._writing("react", ref, "eyes"), comment_id=comment_id)

    def locate(self, ref: IssueRef) -> IssueRef:
        """Where the issue is now."""
        repository = self[ref.repository]
        moved = repository.gone.get(ref.number)
        return self.locate(moved) if moved else IssueRef(repository.info.name, ref.number)

    def _holding(self, ref: IssueRef, comment_id: int | None = None) -> InMemoryRepository:
        repository = self[ref.repository]
        if self.locate(ref).key != ref.key:
            raise Conflict(f"{ref} has moved; run this again with its new name.")
        if ref.number in repository.gone:
            raise NotFound(f"{ref} was deleted; choose another issue.", http_status=410)
        if ref.number not in repository.issues:
            raise NotFound(f"{ref} does not exist; check its number.", http_status=404)
        if comment_id and comment_id not in repository.comments[ref.number]:
            raise NotFound(f"{ref} has no comment {comment_id}; check its id.", http_status=404)
        return repository

    def _writing(self, method: str, ref: IssueRef, argument: str) -> str:
        if self.login is None:
            raise Unauthenticated("Writing needs credentials; set GH_TOKEN or configure the GitHub App.")
        self.writes.append((method, ref, argument))
        return self.login


def _page(items: Sequence[T], start: int, *query: Any) -> Page[T]:
    end = start + _PAGE_SIZE
    return Page(tuple(items[start:end]), msgspec.json.encode([end, *query]).decode() if end < len(items) else None)
