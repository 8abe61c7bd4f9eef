"""Effects on one issue. Roles ask their rules in order to propose, and the executor asks again before each write."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Literal, Self

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from issuelens.domain.effects.base import NOT_EDITABLE, BaseEffect, Receipt, permanent, shown_as
from issuelens.domain.history.duplicates import was_fixed
from issuelens.domain.issue_rules import CLOCK_SKEW, MAX_COMMENT_CHARACTERS, IssueState
from issuelens.domain.refs import IssueRef, has_name, issues_named_in, matches_any, same_name
from issuelens.domain.requester import Requester
from issuelens.domain.stamps import OurComment, Stamp, stamped, text_digest
from issuelens.domain.text.redaction import redact
from issuelens.domain.text.sanitiser import sanitise
from issuelens.domain.tracker.fields import TYPE
from issuelens.domain.tracker.issues import Issue, Resolution
from issuelens.domain.tracker.label_names import gates_automation
from issuelens.domain.tracker.suggestions import Change, Confidence, find_suggestion

PickKind = Literal["label", "type", "field", "owner", "duplicate", "closing"]
Picks = Sequence[tuple[PickKind, str]]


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
        """For a kind that goes out of date sooner than the proposal's fingerprint of the issue."""
        return ""

    @abstractmethod
    def rule(self, state: IssueState, requester: Requester) -> str | None:
        """Why this kind of write is not allowed now, if it is not."""

    @abstractmethod
    def is_done(self, state: IssueState) -> bool: ...


class AddLabel(OnIssue, frozen=True, tag="add_label"):
    kind = limit = "label"
    editable = shown_as(Label="label")
    label: str

    @property
    def summary(self) -> str:
        return f"label {self.label}"

    @property
    def picks(self) -> Picks:
        return [("label", self.label.casefold())]

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if state.label_named(self.label) is None:
            return "the repository has no such label"
        if matches_any(state.limits.never_label, self.label):
            return "policy never applies that label"
        if requester.named(self.label):
            return None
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


class Removal(OnIssue, frozen=True):
    editable = NOT_EDITABLE
    needs_a_person = True

    def inverse(self, receipt: Receipt) -> OnIssue | None:
        """What an undo removed is not put back."""
        return None


class RemoveLabel(Removal, frozen=True, tag="remove_label"):
    kind, limit = "unlabel", "label"
    label: str
    added_at: datetime | None = None
    """When we added it, for an undo. A person's own command has none."""

    @property
    def summary(self) -> str:
        return f"remove label {self.label}"

    @property
    def reverses(self) -> Picks:
        return [("label", self.label.casefold())]

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        return state.changed_since("labeled", "unlabeled", self.label, self.added_at) if self.added_at else None

    def inverse(self, receipt: Receipt) -> AddLabel | None:
        return None if self.added_at else AddLabel(self.issue, self.label)

    def is_done(self, state: IssueState) -> bool:
        return not has_name(state.issue.labels, self.label)


class StartWaiting(AddLabel, frozen=True, tag="start_waiting"):
    """Adds policy's `follow_up.label`. It comes and goes with the conversation, so its removal is no correction."""

    editable = NOT_EDITABLE

    @property
    def picks(self) -> Picks:
        return ()

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if state.label_named(self.label) is None:
            return "the repository has no such label"
        return "policy never applies that label" if matches_any(state.limits.never_label, self.label) else None


class EndWaiting(OnIssue, frozen=True, tag="end_waiting"):
    """Takes policy's `follow_up.label` off, whoever set it. It is the one removal that needs no person."""

    kind, limit = "end_waiting", "label"
    editable = NOT_EDITABLE
    label: str

    @property
    def summary(self) -> str:
        return f"remove label {self.label}"

    def rule(self, state: IssueState, requester: Requester) -> None:
        return None

    def is_done(self, state: IssueState) -> bool:
        return not has_name(state.issue.labels, self.label)

    def inverse(self, receipt: Receipt) -> StartWaiting:
        return StartWaiting(self.issue, self.label)


class Assign(OnIssue, frozen=True, tag="assign"):
    kind = limit = "assign"
    editable = shown_as(Assignee="login")
    login: str

    @property
    def summary(self) -> str:
        return f"assign {self.login}"

    @property
    def picks(self) -> Picks:
        return [("owner", self.login.casefold())]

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
    login: str
    added_at: datetime | None = None

    @property
    def summary(self) -> str:
        return f"unassign {self.login}"

    @property
    def reverses(self) -> Picks:
        return [("owner", self.login.casefold())]

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        return state.changed_since("assigned", "unassigned", self.login, self.added_at) if self.added_at else None

    def inverse(self, receipt: Receipt) -> Assign | None:
        return None if self.added_at else Assign(self.issue, self.login)

    def is_done(self, state: IssueState) -> bool:
        return not has_name(state.issue.assignees, self.login)


class SetOption(OnIssue, frozen=True):
    """Fills an empty type or single-select field."""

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

    @property
    def summary(self) -> str:
        return f"set {self.field_name} to {self.option}"

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if not (field := state.field_named(self.field_name)):
            return f"the repository has no {self.field_name} for issues, or we may not read it"
        if not field.option_named(self.option):
            return f"{field.name} is one of {', '.join(each.name for each in field.options)}"
        if not same_name(held := state.option_of(field.name), self.replaces):
            return f"its {field.name} is {held or 'empty'} now"
        if self.replaces:
            return "only a person changes one that is set" if requester.origin == "event" else None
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
    field_name = TYPE

    @property
    def picks(self) -> Picks:
        return [("type", self.option.casefold())]

    def was_taken_off(self, state: IssueState) -> bool:
        return has_name((event.previous for event in state.timeline.events), self.option)

    def clearing(self, set_at: datetime) -> "ClearType":
        return ClearType(self.issue, self.option, set_at)


class SetField(SetOption, frozen=True, kw_only=True, tag="set_field"):
    kind = limit = "field"
    field: str

    @property
    def field_name(self) -> str:
        return self.field

    @property
    def picks(self) -> Picks:
        return [("field", f"{self.field}: {self.option}".casefold())]

    def was_taken_off(self, state: IssueState) -> bool:
        """The timeline does not say which field was cleared, so any counts."""
        return bool(state.timeline.events_of("issue_field_removed"))

    def clearing(self, set_at: datetime) -> "ClearField":
        return ClearField(self.issue, self.option, set_at, field=self.field)


class ClearOption(Removal, frozen=True):
    option: str
    set_at: datetime | None = None
    """When we set it, for an undo. A person's own command has none."""

    @property
    @abstractmethod
    def field_name(self) -> str: ...

    @property
    def summary(self) -> str:
        return f"clear {self.field_name} {self.option}"

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if not state.field_named(self.field_name):
            return f"the repository has no {self.field_name} for issues, or we may not read it"
        return None if same_name(state.option_of(self.field_name), self.option) else "a person has changed it since"

    def is_done(self, state: IssueState) -> bool:
        return state.field_named(self.field_name) is not None and not state.option_of(self.field_name)


class ClearType(ClearOption, frozen=True, tag="clear_type"):
    kind, limit = "clear_type", "type"
    field_name = TYPE

    @property
    def reverses(self) -> Picks:
        return [("type", self.option.casefold())]

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        taken_off = (event.at for event in state.timeline.events if same_name(event.previous, self.option))
        put_back = self.set_at is not None and any(at >= self.set_at - CLOCK_SKEW for at in taken_off)
        return "a person has changed it since" if put_back else super().rule(state, requester)


class ClearField(ClearOption, frozen=True, kw_only=True, tag="clear_field"):
    kind, limit = "clear_field", "field"
    field: str

    @property
    def field_name(self) -> str:
        return self.field

    @property
    def reverses(self) -> Picks:
        return [("field", f"{self.field}: {self.option}".casefold())]


class WriteComment(OnIssue, frozen=True):
    kind = limit = "comment"
    editable = shown_as(Comment="text")
    text: str
    stamp: Stamp

    @property
    def preview(self) -> str:
        return self.text

    @property
    def body(self) -> str:
        return stamped(self.text, self.stamp)

    @property
    def picks(self) -> Picks:
        return [("duplicate", original) for original in self.stamp.originals]

    def sanitised(self, secrets: Sequence[str]) -> Self:
        return replace(super().sanitised(secrets), text=sanitise(self.text, self.issue.repository, secrets))

    def linking_only_to(self, hosts: Collection[str]) -> Self:
        return replace(self, text=sanitise(self.text, self.issue.repository, hosts=hosts))

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if len(self.body) > MAX_COMMENT_CHARACTERS:
            return f"it is longer than GitHub's {MAX_COMMENT_CHARACTERS:,} characters"
        if state.news.comments and requester.origin != "command":
            return f"{state.news.comments[0].author.login} has answered since"
        return None

    def with_texts(self, texts: Mapping[str, str]) -> Self:
        new = super().with_texts(texts)
        before, after = ({ref.key for ref in issues_named_in(each.text, self.destination)} for each in (self, new))
        originals = tuple(each for each in self.stamp.originals if each not in before - after)
        return replace(new, stamp=replace(self.stamp, originals=originals))


class PostComment(WriteComment, frozen=True, tag="post_comment"):
    doubles = True

    @property
    def summary(self) -> str:
        return "comment"

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if state.rejected.intersection(self.picks):
            return "a maintainer rejected the duplicate that it names"
        if state.had_deleted(self.stamp.kind) and not self.stamp.command:
            return "a person deleted our earlier comment"
        return super().rule(state, requester)

    def is_done(self, state: IssueState) -> bool:
        return any(self._says_the_same(each.stamp) for each in state.ours(self.stamp.kind))

    def inverse(self, receipt: Receipt) -> "RetractComment":
        comment_id = int(receipt.result["id"]) if "id" in receipt.result else None
        return RetractComment(self.issue, text_digest(self.text), comment_id=comment_id)

    def _says_the_same(self, old: Stamp) -> bool:
        """Two racing runs word one reply differently, so what it answers counts as well as its text."""
        new = self.stamp
        if new.command:
            return same_name(old.command, new.command)
        same_occasion = bool(new.basis) and old.basis == new.basis and set(new.originals) <= set(old.originals)
        return same_occasion or old.digest == text_digest(self.text)


class EditComment(WriteComment, frozen=True, tag="edit_comment"):
    comment_id: int
    previous_text: str

    @property
    def summary(self) -> str:
        return "update our comment"

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if not ((ours := state.our_comment(self.comment_id)) and ours.is_ours_to_edit):
            return "a person has edited, rejected or deleted that comment"
        return super().rule(state, requester)

    def is_done(self, state: IssueState) -> bool:
        ours = state.our_comment(self.comment_id)
        return ours is not None and ours.stamp.digest == text_digest(self.text)

    def inverse(self, receipt: Receipt) -> "RetractComment":
        return RetractComment(self.issue, text_digest(self.text), self.previous_text, self.comment_id)


class RetractComment(Removal, frozen=True, tag="retract_comment"):
    """An edit, not a deletion: the stamp that stays behind keeps the comment from coming back."""

    kind, limit = "retract", "comment"
    digest: str
    replacement: str = "_Withdrawn by a maintainer._"
    comment_id: int | None = None
    """None when GitHub's reply was lost. The comment is then found by its digest."""

    @property
    def summary(self) -> str:
        return "withdraw our comment"

    @property
    def reverses(self) -> Picks:
        return [("duplicate", "")]

    def comment_in(self, state: IssueState) -> OurComment | None:
        if self.comment_id is None:
            return next((each for each in reversed(state.ours()) if each.stamp.digest == self.digest), None)
        return state.our_comment(self.comment_id)

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if (ours := self.comment_in(state)) and ours.edited_by_person:
            return "a person has edited that comment since"
        return "a later run has updated it; undo that first" if ours and ours.stamp.digest != self.digest else None

    def is_done(self, state: IssueState) -> bool:
        ours = self.comment_in(state)
        return ours is None or (ours.stamp.undone and ours.stamp.digest != self.digest)


class CloseIssue(OnIssue, frozen=True, tag="close_issue"):
    kind = limit = "close"
    editable = NOT_EDITABLE
    needs_a_person = True
    resolution: Resolution
    original: int | None = None
    """The issue of the same repository that a duplicate points to."""
    activity: str = ""
    """The issue's, when we proposed this. It is empty when the closing is a person's own idea."""

    @property
    def summary(self) -> str:
        how = f"a duplicate of #{self.original}" if self.original else self.resolution.replace("_", " ")
        return f"close as {how}"

    @property
    def picks(self) -> Picks:
        chosen: list[tuple[PickKind, str]] = [("closing", self.resolution)]
        if self.original:
            chosen.append(("duplicate", IssueRef(self.issue.repository, self.original).key))
        return chosen if self.activity else ()

    def staleness(self, issue: Issue) -> str:
        if issue.state == "closed":  # with the same reason it may be this very closing, whose comment is still to come
            return "" if issue.state_reason == self.resolution else f"{issue.ref} was closed since this was proposed."
        is_quiet = self.activity in ("", issue.activity)
        return "" if is_quiet else f"{issue.ref} has had new activity since this was proposed."

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if state.issue.is_pull_request:
            return "it is a pull request"
        if state.issue.state == "closed":
            return "someone else has closed it"
        if self.original == self.issue.number:
            return "an issue cannot be a duplicate of itself"
        if self.activity and self._was_overruled(state):
            return "a person has reopened it before"
        return "a maintainer rejected closing it before" if state.rejected.intersection(self.picks) else None

    def _was_overruled(self, state: IssueState) -> bool:
        """Reopening after a fix that did not hold says nothing about whether it is a duplicate."""
        timeline = state.timeline
        if self.resolution != "duplicate":
            return state.issue.state_reason == "reopened" or bool(timeline.events_of("reopened"))
        closings = [each for each in timeline.events if each.kind == "closed"]
        return any(state.is_us(each.actor) for each in closings) or bool(closings and not was_fixed(timeline))

    def objection_to_original(self, original: Issue) -> str | None:
        if original.is_pull_request:
            return f"#{original.number} is a pull request"
        if original.state == "closed" and original.state_reason == "duplicate":
            return f"#{original.number} is itself closed as a duplicate"
        return f"#{original.number} has been closed since" if self.activity and original.state == "closed" else None

    def is_done(self, state: IssueState) -> bool:
        return _is_closed_by_us(state) and state.issue.state_reason == self.resolution

    def change(self, state: IssueState) -> Change | None:
        """A closing that is a person's own idea needs no suggestion, and no dismissal stands in its way."""
        return Change("close_issue", self.resolution, original=self.original) if self.activity else None

    def inverse(self, receipt: Receipt) -> "ReopenIssue":
        return ReopenIssue(self.issue, closed_at=receipt.at)


class ReopenIssue(Removal, frozen=True, tag="reopen_issue"):
    kind, limit = "reopen", "close"
    closed_at: datetime

    @property
    def summary(self) -> str:
        return "reopen"

    @property
    def reverses(self) -> Picks:
        return [("closing", ""), ("duplicate", "")]

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        reopened = any(each.at >= self.closed_at - CLOCK_SKEW for each in state.timeline.events_of("reopened"))
        return "a person has closed it since" if reopened or not _is_closed_by_us(state) else None

    def is_done(self, state: IssueState) -> bool:
        return state.issue.state == "open"


def _is_closed_by_us(state: IssueState) -> bool:
    closings = state.timeline.events_of("closed")
    return state.issue.state == "closed" and bool(closings) and state.is_us(closings[-1].actor)


def closing_with_comment(close: CloseIssue, text: str, *, command: str = "") -> tuple[CloseIssue, PostComment]:
    """The comment comes second, so that it never announces a closing that did not happen."""
    originals = tuple(name for kind, name in close.picks if kind == "duplicate")
    stamp = Stamp("closing", command=command, originals=originals)
    return close, PostComment(close.issue, text, stamp, after="close")


class DismissSuggestion(Removal, frozen=True, tag="dismiss_suggestion"):
    kind, limit = "dismiss", "comment"
    suggestion_id: int
    what: str

    @property
    def summary(self) -> str:
        return f"dismiss our suggestion to {self.what}"

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if state.suggestions is None:
            return "GitHub no longer lists the issue's suggestions"
        return "a maintainer has approved it" if self._state_in(state) == "approved" else None

    def is_done(self, state: IssueState) -> bool:
        return state.suggestions is not None and self._state_in(state) not in ("pending", "approved")

    def _state_in(self, state: IssueState) -> str:
        return next((each.state for each in state.suggestions or () if each.id == self.suggestion_id), "")


class React(OnIssue, frozen=True, tag="react"):
    """The eyes reaction: on the comment if there is one, else on the issue or pull request."""

    kind = limit = "react"
    editable = NOT_EDITABLE
    inverse = permanent
    comment_id: int | None = None
    in_review: bool = False
    """Whether the comment is on a line of a pull request."""

    @property
    def summary(self) -> str:
        return "react with eyes"

    def rule(self, state: IssueState, requester: Requester) -> None:
        return None

    def is_done(self, state: IssueState) -> bool:
        return False  # GitHub takes a repeated reaction as none, so it is never read first


OptionEffect = SetType | SetField | ClearType | ClearField
IssueEffect = (
    AddLabel
    | RemoveLabel
    | OptionEffect
    | StartWaiting
    | EndWaiting
    | Assign
    | Unassign
    | PostComment
    | EditComment
    | RetractComment
    | CloseIssue
    | ReopenIssue
    | DismissSuggestion
    | React
)
