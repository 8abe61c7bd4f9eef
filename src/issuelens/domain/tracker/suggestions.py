"""GitHub's own suggestions: changes that wait on an issue until a maintainer approves or dismisses them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from issuelens.domain.refs import same_name
from issuelens.domain.tracker.issues import User

Action = Literal["add_label", "add_assignee", "set_type", "add_field", "close_issue"]
Confidence = Literal["low", "medium", "high"]
SuggestionState = Literal["pending", "applied", "approved", "dismissed", "replaced", "invalidated"]
MAX_REASON_CHARACTERS = 280


class Change(Struct, frozen=True):
    """A write that GitHub can hold as a suggestion, or record a reason for."""

    action: Action
    name: str
    """The label, the login, the type, the field's option, or the reason for closing."""
    field_id: int = 0
    original: int | None = None
    """The number of the issue that a duplicate points to."""
    reason: str = ""
    confidence: Confidence | None = None

    def is_same_as(self, other: "Change") -> bool:
        """Any two closings count as one, since an issue is closed only once."""
        same_value = self.action == "close_issue" or same_name(self.name, other.name)
        return same_value and (self.action, self.field_id) == (other.action, other.field_id)


class Suggested(Struct, frozen=True):
    id: int
    change: Change
    state: SuggestionState = "pending"
    made_at: datetime | None = None
    author: User | None = None
    """Known only for a closing, since it costs a request."""
    withdrawn_at: datetime | None = None
    """When its own author dismissed it."""


def find_suggestion(
    among: Iterable[Suggested] | None, change: Change | None, state: SuggestionState
) -> Suggested | None:
    found = (each for each in among or () if each.state == state and change and each.change.is_same_as(change))
    return next(found, None)


def confidence_of(probability: float) -> Confidence:
    return "high" if probability >= 0.8 else "medium" if probability >= 0.6 else "low"
