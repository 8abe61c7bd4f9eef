"""One repository's state, with a method for each thing that a person can do there."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import count
from typing import Any

from msgspec.structs import replace

from issuelens.adapters.in_memory.suggestions import InMemorySuggestions
from issuelens.domain.clock import now
from issuelens.domain.errors import InvalidInput
from issuelens.domain.refs import IssueRef, has_name, issues_named_in, same_name
from issuelens.domain.tracker.fields import TYPE, FieldValue, IssueField, Option
from issuelens.domain.tracker.issues import (
    Comment,
    Edit,
    EventKind,
    Issue,
    IssueEvent,
    Label,
    Reaction,
    Repository,
    User,
)
from issuelens.domain.tracker.pull_requests import PastCommit, PullRequest, PullReview, ReviewComment
from issuelens.domain.tracker.suggestions import Change

_ids = count(1000)


def user(login: str) -> User:
    return User(login, is_bot=login.endswith("[bot]"))


class InMemoryRepository:
    def __init__(self, info: Repository, labels: Iterable[str | Label], maintainers: Iterable[str]) -> None:
        self.info = info
        self.labels = [Label(each) if isinstance(each, str) else each for each in labels]
        self.maintainers = list(maintainers)
        """They can write, and can be assigned."""
        self.triagers: list[str] = []
        """They have the Triage role."""
        self.fields: list[IssueField] = []
        self.suggestions = InMemorySuggestions(self._make)
        self.issues: dict[int, Issue] = {}
        self.comments: dict[int, dict[int, Comment]] = defaultdict(dict)
        self.events: dict[int, list[IssueEvent]] = defaultdict(list)
        self.reactions: dict[tuple[int, int | None], list[Reaction]] = defaultdict(list)
        self.commits: dict[str, dict[str, bytes]] = {}
        self.branches: dict[str, str] = {}
        self.log: dict[str, PastCommit] = {}
        self.pull_requests: dict[int, PullRequest] = {}
        self.reviews: dict[int, list[PullReview]] = defaultdict(list)
        self.review_comments: dict[int, dict[int, ReviewComment]] = defaultdict(dict)
        self.gone: dict[int, IssueRef | None] = {}
        """Where each transferred issue went; None for a deleted one."""
        self.edits: dict[int, Edit] = {}
        self.originals: dict[int, int] = {}
        """The issue that each one closed as a duplicate points to."""
        self._numbers = 0

    def commit(
        self,
        files: Mapping[str, str | bytes | None],
        branch: str | None = None,
        *,
        message: str = "Change files",
        by: str = "developer",
    ) -> str:
        """Adds or replaces files, removes those given as None, and returns the commit's SHA."""
        branch = branch or self.info.default_branch
        parent = self.branches.get(branch) or self.branches.get(self.info.default_branch, "")
        changed = {path: each.encode() if isinstance(each, str) else each for path, each in files.items()}
        sha = hashlib.sha1(repr((parent, changed, message)).encode()).hexdigest()
        tree = {**self.commits.get(parent, {}), **changed}
        self.commits[sha] = {path: content for path, content in tree.items() if content is not None}
        self.log[sha] = PastCommit(
            sha=sha,
            message=message,
            author=user(by),
            at=now(),
            parents=(parent,) if parent else (),
            url=f"{self.info.url}/commit/{sha}",
        )
        self.branches[branch] = sha
        return sha

    def ancestry(self, sha: str) -> list[str]:
        """That commit and those before it, oldest first."""
        chain = [sha]
        while parents := self.log[chain[-1]].parents:
            chain.append(parents[0])
        return chain[::-1]

    def open_pull_request(
        self,
        title: str,
        files: Mapping[str, str | bytes | None] | None = None,
        *,
        body: str = "",
        author: str = "developer",
        head: str | None = None,
        base: str | None = None,
        draft: bool = False,
    ) -> PullRequest:
        """Commits `files` to `head` first. Without them, that branch must exist."""
        number = self._numbers + 1
        base, head = base or self.info.default_branch, head or f"change-{number}"
        if files:
            self.branches.setdefault(head, self.branches[base])
            self.commit(files, head, message=title, by=author)
        issue = self.open_issue(title, body, author=author, is_pull_request=True, url=f"{self.info.url}/pull/{number}")
        self.pull_requests[number] = PullRequest(
            repository=self.info.name,
            number=number,
            title=title,
            body=body,
            author=issue.author,
            draft=draft,
            base_ref=base,
            base_sha=self.branches[base],
            head_ref=head,
            head_sha=self.branches[head],
            head_repository=self.info.name,
            created_at=issue.created_at,
            updated_at=issue.updated_at,
            url=issue.url,
        )
        return self.pull_requests[number]

    def merge(self, number: int, *, by: str = "maintainer") -> PullRequest:
        """Squashes the pull request into its base."""
        pull = self.pull_requests[number]
        before, after = self.commits[pull.base_sha], self.commits[pull.head_sha]
        changed = {path: after.get(path) for path in {**before, **after} if before.get(path) != after.get(path)}
        sha = self.commit(changed, pull.base_ref, message=f"{pull.title} (#{number})", by=pull.author.login)
        at = self.close(number, by=by).updated_at
        self.issues[number] = replace(self.issues[number], merged_at=at)
        self.pull_requests[number] = replace(self.pull_requests[number], merged_at=at, merge_commit_sha=sha)
        return self.pull_requests[number]

    def pull_requests_mentioning(self, ref: IssueRef) -> list[PullRequest]:
        return [pull for pull in self.pull_requests.values() if ref in issues_named_in(pull.body, self.info.name)]

    def review(self, number: int, body: str, *, by: str, state: str = "APPROVED") -> None:
        association = self._association(by)
        self.reviews[number].append(
            PullReview(
                id=next(_ids), author=user(by), association=association, state=state, body=body, submitted_at=now()
            )
        )

    def review_comment(self, number: int, path: str, body: str, *, by: str, line: int = 1) -> ReviewComment:
        association = self._association(by)
        comment = ReviewComment(
            id=next(_ids), author=user(by), association=association, path=path, line=line, body=body, created_at=now()
        )
        self.review_comments[number][comment.id] = comment
        return comment

    def open_issue(self, title: str, body: str = "", *, author: str = "reporter", **fields: Any) -> Issue:
        """`fields` are those of `Issue`."""
        number = fields.setdefault("number", self._numbers + 1)
        self._numbers = max(self._numbers, number)
        fields.setdefault("created_at", now())
        fields.setdefault("updated_at", fields.get("closed_at") or fields["created_at"])
        fields.setdefault("association", self._association(author))
        fields.setdefault("url", f"{self.info.url}/issues/{number}")
        self.issues[number] = Issue(repository=self.info.name, title=title, body=body, author=user(author), **fields)
        return self.issues[number]

    def update(self, number: int, **fields: Any) -> Issue:
        self.issues[number] = replace(self.issues[number], **{"updated_at": now(), **fields})
        if pull := self.pull_requests.get(number):
            shared = ("title", "body", "state", "labels", "updated_at")
            self.pull_requests[number] = replace(pull, **{name: getattr(self.issues[number], name) for name in shared})
        return self.issues[number]

    def edit(self, number: int, body: str, *, by: str) -> Issue:
        self.edits[number] = Edit(user(by), now())
        return self.update(number, body=body)

    def delete(self, number: int) -> None:
        del self.issues[number]
        self.comments.pop(number, None)
        self.events.pop(number, None)
        self.gone[number] = None

    def transfer(self, number: int, to: "InMemoryRepository") -> Issue:
        old = self.issues[number]
        new = to.open_issue(old.title, old.body, author=old.author.login, created_at=old.created_at, updated_at=now())
        for comment in self.comments[number].values():
            to.comment(new.number, comment.body, by=comment.author.login)
        to.record(new.number, "transferred", by=old.author.login)
        self.delete(number)
        self.gone[number] = new.ref
        return to.issues[new.number]

    def comment(self, number: int, body: str, *, by: str, association: str | None = None) -> Comment:
        comment_id, at = next(_ids), now()
        self.comments[number][comment_id] = Comment(
            id=comment_id,
            issue_number=number,
            author=user(by),
            association=association or self._association(by),
            body=body,
            created_at=at,
            updated_at=at,
            url=f"{self.issues[number].url}#issuecomment-{comment_id}",
        )
        self.update(number, comment_count=len(self.comments[number]))
        return self.comments[number][comment_id]

    def edit_comment(self, number: int, comment_id: int, body: str) -> Comment:
        self.comments[number][comment_id] = replace(self.comments[number][comment_id], body=body, updated_at=now())
        return self.comments[number][comment_id]

    def react(self, number: int, content: str, *, by: str, comment_id: int | None = None) -> bool:
        reactions = self.reactions[number, comment_id]
        if Reaction(content, user(by)) in reactions:
            return False
        reactions.append(Reaction(content, user(by)))
        if comment_id and content == "-1":
            comment = self.comments[number][comment_id]
            self.comments[number][comment_id] = replace(comment, thumbs_down=comment.thumbs_down + 1)
        elif not comment_id and content == "+1":
            self.issues[number] = replace(self.issues[number], thumbs_up=self.issues[number].thumbs_up + 1)
        return True

    def label(self, number: int, name: str, *, by: str) -> Issue:
        """Creates a label that does not exist, as GitHub does."""
        if not has_name((label.name for label in self.labels), name):
            self.labels.append(Label(name))
        name = next(label.name for label in self.labels if same_name(label.name, name))
        return self._toggle(number, "labels", name, "labeled", by)

    def unlabel(self, number: int, name: str, *, by: str) -> Issue:
        return self._toggle(number, "labels", name, "unlabeled", by)

    def assign(self, number: int, login: str, *, by: str) -> Issue:
        """Silently ignores someone without access, as GitHub does."""
        if not has_name(self.maintainers, login):
            return self.issues[number]
        return self._toggle(number, "assignees", login, "assigned", by)

    def unassign(self, number: int, login: str, *, by: str) -> Issue:
        return self._toggle(number, "assignees", login, "unassigned", by)

    def add_field(self, name: str, *options: str, members_only: bool = False) -> IssueField:
        """A single-select field. The one named Type holds the issue types."""
        field_id = 0 if name == TYPE else next(_ids)
        self.fields.append(IssueField(name, tuple(map(Option, options)), field_id, members_only=members_only))
        return self.fields[-1]

    def can_push(self, login: str) -> bool:
        return not has_name(self.triagers, login)

    def set_type(self, number: int, name: str | None, *, by: str) -> Issue:
        """Silently ignores someone without push access, as GitHub does."""
        old, new = self.issues[number].type, name and self._option(TYPE, name)[1]
        if old == new or not self.can_push(by):
            return self.issues[number]
        kind: EventKind = "issue_type_changed" if old and new else "issue_type_added" if new else "issue_type_removed"
        self.record(number, kind, new or "", by=by)
        self.events[number][-1] = replace(self.events[number][-1], previous=old or "")
        return self.update(number, type=new)

    def set_field(self, number: int, field: str, option: str | None, *, by: str) -> Issue:
        old = self.issues[number].fields
        new = tuple(each for each in old if not same_name(each.field, field))
        if option:
            field_id, option = self._option(field, option)
            self.record(number, "issue_field_added" if new == old else "issue_field_changed", by=by)
            new += (FieldValue(field_id, field, option),)
        elif new != old:
            self.record(number, "issue_field_removed", by=by)
        return self.update(number, fields=new)

    def field_numbered(self, field_id: int) -> str:
        return next((each.name for each in self.fields if each.id == field_id), "")

    def _make(self, number: int, change: Change, by: str) -> None:
        if change.action == "add_field":
            self.set_field(number, self.field_numbered(change.field_id), change.name, by=by)
        elif change.action == "close_issue":
            self.close(number, change.name, by=by, original=change.original)
        else:
            make = {"add_label": self.label, "add_assignee": self.assign, "set_type": self.set_type}[change.action]
            make(number, change.name, by=by)

    def _option(self, name: str, option: str) -> tuple[int, str]:
        for field in self.fields:
            if same_name(field.name, name) and (found := field.option_named(option)):
                return field.id, found
        raise InvalidInput(f"{option} is not an option of {name or 'that field'}; choose one that is.", http_status=422)

    def close(
        self, number: int, reason: str = "completed", *, by: str, commit: str = "", original: int | None = None
    ) -> Issue:
        if original:
            self.originals[number] = original
        self.record(number, "closed", by=by, commit=commit)
        return self.update(number, state="closed", state_reason=reason, closed_at=now())

    def reopen(self, number: int, *, by: str) -> Issue:
        self.originals.pop(number, None)
        self.record(number, "reopened", by=by)
        return self.update(number, state="open", state_reason="reopened", closed_at=None)

    def record(
        self, number: int, kind: EventKind, subject: str = "", *, by: str, at: datetime | None = None, commit: str = ""
    ) -> None:
        event = IssueEvent(
            id=next(_ids),
            issue_number=number,
            kind=kind,
            actor=user(by),
            at=at or now(),
            subject=subject,
            commit=commit,
        )
        self.events[number].append(event)

    def _toggle(self, number: int, field: str, name: str, kind: EventKind, by: str) -> Issue:
        names = getattr(self.issues[number], field)
        adding = kind in ("labeled", "assigned")
        if has_name(names, name) == adding:
            return self.issues[number]
        self.record(number, kind, name, by=by)
        names = (*names, name) if adding else tuple(each for each in names if not same_name(each, name))
        return self.update(number, **{field: names})

    def _association(self, login: str) -> str:
        return "MEMBER" if has_name(self.maintainers, login) else "NONE"
