"""The base of every write to an issue. Its `rule` is checked when it is proposed, and again before writing."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, Self

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from issuelens.domain.effects.base import NOT_EDITABLE, BaseEffect, Receipt, worded
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.refs import IssueRef
from issuelens.domain.requester import Requester
from issuelens.domain.text.redaction import redact
from issuelens.domain.tracker.issues import Issue
from issuelens.domain.tracker.suggestions import Change, Confidence, find_suggestion

PickKind = Literal["label", "type", "field", "owner", "duplicate", "closing"]
Picks = Sequence[tuple[PickKind, str]]


def picking(**names: str) -> Any:
    """Builds a `picks` or `reverses` property from templates, as in `picking(owner="{login}")`."""
    return property(lambda effect: [(kind, worded(name).fget(effect).casefold()) for kind, name in names.items()])


class Rated(BaseEffect, frozen=True, kw_only=True):
    confidence: Confidence | UnsetType = UNSET
    """Shown with a suggestion. Like the reason, it is no part of the id."""

    def without_explanation(self) -> Self:
        return replace(self, reason="", confidence=UNSET)


class OnIssue(Rated, frozen=True):
    issue: IssueRef

    @property
    def target(self) -> str:
        return self.issue.key

    @property
    def destination(self) -> str:
        return self.issue.repository

    @property
    def picks(self) -> Picks:
        """The choices that it makes, in lower case, for the scorecard."""
        return ()

    @property
    def reverses(self) -> Picks:
        """The choices that it takes back."""
        return ()

    def sanitised(self, secrets: Sequence[str]) -> Self:
        return replace(self, reason=redact(self.reason, secrets))

    def objection(self, state: IssueState, requester: Requester) -> str | None:
        change = self.change(state)
        if change and find_suggestion(state.suggestions, change, "dismissed") and not requester.named(change.name):
            return "a maintainer dismissed that suggestion"
        return state.limits.reason_to_skip(state.issue) or self.rule(state, requester)

    def change(self, state: IssueState) -> Change | None:
        """The same write in the terms of GitHub's suggestions, if those cover it."""
        return None

    def staleness(self, issue: Issue) -> str:
        """Why the write is out of date, or "". Override it where the proposal's own check for changes is not enough."""
        return ""

    @abstractmethod
    def rule(self, state: IssueState, requester: Requester) -> str | None:
        """Why this kind of write is not allowed now, if it is not."""

    @abstractmethod
    def is_done(self, state: IssueState) -> bool: ...


class Removal(OnIssue, frozen=True):
    editable = NOT_EDITABLE
    needs_a_person = True

    def inverse(self, receipt: Receipt) -> OnIssue | None:
        """By default, a removal cannot itself be undone."""
        return None
