"""Suggestions on GitHub's issues, and writes that carry a reason. The feature is a preview."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, cast, get_args

from issuelens.adapters.github.client import GitHubClient
from issuelens.adapters.github.endpoints import PAGE_SIZE, Endpoint, endpoint, of_issue
from issuelens.adapters.github.wire import Wire, WireId, WireIssue, WireLabel, WireUser
from issuelens.domain.errors import Forbidden, InvalidInput, NotFound, Unauthenticated
from issuelens.domain.refs import IssueRef, has_name, same_name
from issuelens.domain.tracker.issues import User
from issuelens.domain.tracker.suggestions import Action, Change, Suggested, SuggestionState

_MAX_LABEL_PAGES = 50


class _Suggestion(Wire):
    id: int
    action: str
    state: str
    created_at: datetime
    updated_at: datetime
    actor_id: int | None = None
    resolved_by: int | None = None
    target_id: int | None = None
    target_value: Any = None


class GitHubSuggestions:
    client: GitHubClient

    async def suggestions(self, ref: IssueRef) -> tuple[Suggested, ...] | None:
        at = of_issue(ref, "suggestions", state="all", per_page=PAGE_SIZE)
        try:
            listed = await self.client.read_all(at, tuple[_Suggestion, ...])
        except (NotFound, Forbidden, Unauthenticated, InvalidInput):
            return None
        known = (it for it in listed if it.action in get_args(Action) and it.state in get_args(SuggestionState))
        return tuple(await asyncio.gather(*(self._suggested(ref.repository, each) for each in known)))

    async def send_changes(self, ref: IssueRef, changes: Sequence[Change], *, suggest: bool) -> tuple[Change, ...]:
        first = changes[0]
        if first.action == "add_label":  # a PATCH would replace the issue's labels, and likewise its assignees
            labels = {"labels": [_explained(each, suggest, name=each.name) for each in changes]}
            shown = (await self.client.write("POST", of_issue(ref, "labels"), labels, tuple[WireLabel, ...])).value
            return tuple(each for each in changes if has_name((label.name for label in shown), each.name))
        method, at = (
            ("POST", of_issue(ref, "assignees")) if first.action == "add_assignee" else ("PATCH", of_issue(ref))
        )
        issue = (await self.client.write(method, at, await self._body(ref, first, suggest), WireIssue)).value.value()
        is_made = {
            "add_assignee": has_name(issue.assignees, first.name),
            "set_type": same_name(issue.type or "", first.name),
            "add_field": any(each.field_id == first.field_id for each in issue.fields),
            "close_issue": issue.state == "closed",
        }
        return (first,) if is_made[first.action] else ()

    async def resolve_suggestion(self, ref: IssueRef, suggestion_id: int, *, approve: bool) -> bool:
        at = of_issue(ref, "suggestions", str(suggestion_id), "approve" if approve else "dismiss")
        state = (await self.client.write("POST", at, None, _Suggestion)).value.state
        return state == ("approved" if approve else "dismissed")

    async def _body(self, ref: IssueRef, change: Change, suggest: bool) -> dict[str, object]:
        if change.action == "add_assignee":
            return {"assignees": [_explained(change, suggest, login=change.name)]}
        if change.action == "set_type":
            return {"type": _explained(change, suggest, value=change.name)}
        if change.action == "add_field":
            return {"issue_field_values": [_explained(change, suggest, field_id=change.field_id, value=change.name)]}
        body: dict[str, object] = {"state": _explained(change, suggest, value="closed"), "state_reason": change.name}
        if change.original:
            body["duplicate_issue_id"] = await self._id_of(IssueRef(ref.repository, change.original))
        return body

    async def _id_of(self, ref: IssueRef) -> int:
        """GitHub identifies a duplicate's original by its id, which is not its number."""
        return (await self.client.read(of_issue(ref), WireId)).id

    async def _suggested(self, repository: str, found: _Suggestion) -> Suggested:
        name = found.target_value if isinstance(found.target_value, str) else await self._name(repository, found)
        field_id = (found.target_id or 0) if found.action == "add_field" else 0
        change = Change(cast("Action", found.action), name, field_id)
        author = await self._user(repository, found.actor_id) if found.action == "close_issue" else None
        is_withdrawn = found.state == "dismissed" and found.actor_id and found.resolved_by == found.actor_id
        state, withdrawn_at = cast("SuggestionState", found.state), found.updated_at if is_withdrawn else None
        return Suggested(found.id, change, state, found.created_at, author, withdrawn_at)

    async def _name(self, repository: str, found: _Suggestion) -> str:
        """GitHub gives a label or a person only by id. One that has been deleted has no name."""
        if found.action == "add_label":
            at = endpoint(repository, "issues", "labels", per_page=PAGE_SIZE)
            labels = await self.client.read_all(at, tuple[WireLabel, ...], max_pages=_MAX_LABEL_PAGES, shared=True)
            return next((each.name for each in labels if each.id == found.target_id), "")
        assignee = await self._user(repository, found.target_id) if found.action == "add_assignee" else None
        return assignee.login if assignee else ""

    async def _user(self, repository: str, account_id: int | None) -> User | None:
        if account_id:
            with suppress(NotFound):
                at = Endpoint(repository, "metadata", f"/user/{account_id}", "An account in a suggestion")
                return (await self.client.read(at, WireUser, shared=True)).value()
        return None


def _explained(change: Change, suggest: bool, **value: object) -> dict[str, object]:
    intent = {"rationale": change.reason, "confidence": change.confidence, "suggest": suggest}
    return value | {name: each for name, each in intent.items() if each}
