"""An issue's type and its single-select fields."""

from abc import abstractmethod
from datetime import datetime

from msgspec import UNSET
from msgspec.structs import replace

from issuelens.domain.effects.base import Receipt, shown_as, worded
from issuelens.domain.effects.issue.base import OnIssue, Removal, picking
from issuelens.domain.effects.issue.state import CLOCK_SKEW, IssueState
from issuelens.domain.refs import has_name, same_name
from issuelens.domain.requester import Requester
from issuelens.domain.tracker.fields import TYPE
from issuelens.domain.tracker.suggestions import Change


class SetOption(OnIssue, frozen=True):
    """Fills an empty type or single-select field."""

    summary = worded("set {field_name} to {option}")
    editable = shown_as(Value="option")
    option: str
    replaces: str = ""
    """The option that a person asked to change. With none, only an empty field is set."""

    @property
    @abstractmethod
    def field_name(self) -> str: ...

    @abstractmethod
    def was_taken_off(self, state: IssueState) -> bool: ...

    @abstractmethod
    def clearing(self, set_at: datetime) -> "ClearOption": ...

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if not (field := state.field_named(self.field_name)):
            return f"the repository has no {self.field_name} for issues, or we may not read it"
        if not field.option_named(self.option):
            return f"{field.name} is one of {', '.join(each.name for each in field.options)}"
        if not same_name(held := state.option_of(field.name), self.replaces):
            return f"its {field.name} is {held or 'empty'} now"
        if self.replaces:
            return "only a person may replace a value that is set" if requester.origin == "event" else None
        if requester.named(self.option):
            return None
        if state.rejected.intersection(self.picks):
            return "a maintainer rejected it for this issue before"
        return "it was removed from this issue before" if self.was_taken_off(state) else None

    def is_done(self, state: IssueState) -> bool:
        return same_name(state.option_of(self.field_name), self.option)

    def change(self, state: IssueState) -> Change | None:
        field = state.field_named(self.field_name)
        if self.replaces or not (field and (option := field.option_named(self.option))):
            return None
        return Change("set_type" if field.name == TYPE else "add_field", option, field.id)

    def inverse(self, receipt: Receipt) -> "SetOption | ClearOption":
        if self.replaces:
            return replace(self, option=self.replaces, replaces=self.option, reason="", after=None, for_review=UNSET)
        return self.clearing(receipt.at)


class SetType(SetOption, frozen=True, tag="set_type"):
    kind = limit = "type"
    picks = picking(type="{option}")
    field_name = TYPE

    def was_taken_off(self, state: IssueState) -> bool:
        return has_name((event.previous for event in state.timeline.events), self.option)

    def clearing(self, set_at: datetime) -> "ClearType":
        return ClearType(self.issue, self.option, set_at)


class SetField(SetOption, frozen=True, kw_only=True, tag="set_field"):
    kind = limit = "field"
    field_name = worded("{field}")
    picks = picking(field="{field}: {option}")
    field: str

    def was_taken_off(self, state: IssueState) -> bool:
        """The timeline does not say which field was cleared, so any counts."""
        return bool(state.timeline.events_of("issue_field_removed"))

    def clearing(self, set_at: datetime) -> "ClearField":
        return ClearField(self.issue, self.option, set_at, field=self.field)


class ClearOption(Removal, frozen=True):
    summary = worded("clear {field_name} {option}")
    option: str
    set_at: datetime | None = None
    """When we set it, for an undo. A person's own command has none."""

    @property
    @abstractmethod
    def field_name(self) -> str: ...

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if not state.field_named(self.field_name):
            return f"the repository has no {self.field_name} for issues, or we may not read it"
        return None if same_name(state.option_of(self.field_name), self.option) else "a person has changed it since"

    def is_done(self, state: IssueState) -> bool:
        return state.field_named(self.field_name) is not None and not state.option_of(self.field_name)


class ClearType(ClearOption, frozen=True, tag="clear_type"):
    kind, limit = "clear_type", "type"
    reverses = picking(type="{option}")
    field_name = TYPE

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        taken_off = (event.at for event in state.timeline.events if same_name(event.previous, self.option))
        put_back = self.set_at is not None and any(at >= self.set_at - CLOCK_SKEW for at in taken_off)
        return "a person has changed it since" if put_back else super().rule(state, requester)


class ClearField(ClearOption, frozen=True, kw_only=True, tag="clear_field"):
    kind, limit = "clear_field", "field"
    field_name = worded("{field}")
    reverses = picking(field="{field}: {option}")
    field: str
