"""Labels, and the one that marks an issue as waiting for its reporter."""

from collections.abc import Mapping
from datetime import datetime
from typing import Self

from msgspec.structs import replace

from issuelens.domain.effects.base import NOT_EDITABLE, Receipt, shown_as, worded
from issuelens.domain.effects.issue.base import OnIssue, Removal, picking
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.refs import has_name, matches_any
from issuelens.domain.requester import Requester
from issuelens.domain.tracker.label_names import gates_automation
from issuelens.domain.tracker.suggestions import Change


class AddLabel(OnIssue, frozen=True, tag="add_label"):
    kind = limit = "label"
    summary = worded("label {label}")
    picks = picking(label="{label}")
    editable = shown_as(Label="label")
    label: str

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if state.label_named(self.label) is None:
            return "the repository has no such label"
        if matches_any(state.limits.never_label, self.label):
            return "policy never applies that label"
        return None if requester.named(self.label) else self.objection_if_unasked(state)

    def objection_if_unasked(self, state: IssueState) -> str | None:
        if gates_automation(self.label):
            return f'that label can start automation, so a maintainer must say "add {self.label}"'
        if state.rejected.intersection(self.picks):
            return "a maintainer rejected it for this issue before"
        if state.timeline.events_of("unlabeled", self.label):
            return "it was removed from this issue before"
        return state.overtaken("labeled", state.issue.labels)

    def is_done(self, state: IssueState) -> bool:
        return has_name(state.issue.labels, self.label)

    def change(self, state: IssueState) -> Change | None:
        return Change("add_label", state.label_named(self.label) or self.label) if self.picks else None

    def with_texts(self, texts: Mapping[str, str]) -> Self:
        new = super().with_texts(texts)
        return new if new.label == self.label else replace(new, after=None)

    def inverse(self, receipt: Receipt) -> "RemoveLabel":
        return RemoveLabel(self.issue, self.label, added_at=receipt.at)


class RemoveLabel(Removal, frozen=True, tag="remove_label"):
    kind, limit = "unlabel", "label"
    summary = worded("remove label {label}")
    reverses = picking(label="{label}")
    label: str
    added_at: datetime | None = None
    """When we added it, for an undo. A person's own command has none."""

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        return state.changed_since("labeled", "unlabeled", self.label, self.added_at) if self.added_at else None

    def inverse(self, receipt: Receipt) -> AddLabel | None:
        return None if self.added_at else AddLabel(self.issue, self.label)

    def is_done(self, state: IssueState) -> bool:
        return not has_name(state.issue.labels, self.label)


class StartWaiting(AddLabel, frozen=True, tag="start_waiting"):
    """Adds policy's `follow_up.label`. It comes and goes with the conversation, so its removal is no correction."""

    editable = NOT_EDITABLE
    picks = picking()

    def objection_if_unasked(self, state: IssueState) -> None:
        return None


class EndWaiting(OnIssue, frozen=True, tag="end_waiting"):
    """Takes policy's `follow_up.label` off, whoever set it. It is the one removal that needs no person."""

    kind, limit = "end_waiting", "label"
    summary = worded("remove label {label}")
    editable = NOT_EDITABLE
    label: str

    def rule(self, state: IssueState, requester: Requester) -> None:
        return None

    def is_done(self, state: IssueState) -> bool:
        return not has_name(state.issue.labels, self.label)

    def inverse(self, receipt: Receipt) -> StartWaiting:
        return StartWaiting(self.issue, self.label)
