"""Assignees."""

from collections.abc import Mapping
from datetime import datetime
from typing import Self

from msgspec.structs import replace

from issuelens.domain.effects.base import Receipt, shown_as, worded
from issuelens.domain.effects.issue.base import OnIssue, Removal, picking
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.refs import has_name
from issuelens.domain.requester import Requester
from issuelens.domain.tracker.suggestions import Change


class Assign(OnIssue, frozen=True, tag="assign"):
    kind = limit = "assign"
    summary = worded("assign {login}")
    picks = picking(owner="{login}")
    editable = shown_as(Assignee="login")
    login: str

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if state.limits.bars_assignee(self.login):
            return "policy never assigns them"
        if requester.named(self.login):
            return None
        if state.timeline.events_of("unassigned", self.login):
            return "they were unassigned from this issue before"
        if state.rejected.intersection(self.picks):
            return "a maintainer rejected them for this issue before"
        return state.overtaken("assigned", state.issue.assignees)

    def is_done(self, state: IssueState) -> bool:
        return has_name(state.issue.assignees, self.login)

    def change(self, state: IssueState) -> Change:
        return Change("add_assignee", self.login)

    def with_texts(self, texts: Mapping[str, str]) -> Self:
        return replace(self, login=super().with_texts(texts).login.removeprefix("@"))

    def inverse(self, receipt: Receipt) -> "Unassign":
        return Unassign(self.issue, self.login, added_at=receipt.at)


class Unassign(Removal, frozen=True, tag="unassign"):
    kind, limit = "unassign", "assign"
    summary = worded("unassign {login}")
    reverses = picking(owner="{login}")
    login: str
    added_at: datetime | None = None

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        return state.changed_since("assigned", "unassigned", self.login, self.added_at) if self.added_at else None

    def inverse(self, receipt: Receipt) -> Assign | None:
        return None if self.added_at else Assign(self.issue, self.login)

    def is_done(self, state: IssueState) -> bool:
        return not has_name(state.issue.assignees, self.login)
