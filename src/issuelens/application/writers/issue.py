"""Labels, assignees, comments and reactions."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace

from issuelens.application.concurrency import together
from issuelens.application.ports import Ports
from issuelens.application.reading.issue import read_issue, read_issue_state
from issuelens.application.reading.people import with_corrections, with_news
from issuelens.application.reading.suggestions import read_suggestions
from issuelens.application.writers.base import Written
from issuelens.application.writers.suggestions import Suggester, ignored_by_github
from issuelens.domain.effects.issue import (
    AddLabel,
    Assign,
    ClearField,
    ClearType,
    CloseIssue,
    DismissSuggestion,
    EditComment,
    EndWaiting,
    IssueEffect,
    OptionEffect,
    PostComment,
    React,
    RemoveLabel,
    ReopenIssue,
    RetractComment,
    SetField,
    SetType,
    Unassign,
)
from issuelens.domain.effects.issue.state import DOUBLE, IssueState
from issuelens.domain.errors import Conflict, Refused
from issuelens.domain.inbox.docket import EDITED
from issuelens.domain.policy import Config, Limits
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import IssueRef, has_name, same_name
from issuelens.domain.stamps import Stamp, stamped
from issuelens.domain.tracker.issues import Comment, Timeline
from issuelens.ports.tracker import Tracker


@dataclass
class IssueEffectWriter:
    tracker: Tracker
    proposal: Proposal
    state: IssueState

    @classmethod
    async def open(cls, ports: Ports, ref: IssueRef, proposal: Proposal, config: Awaitable[Config]) -> Self:
        """Reads the issue while the policy is being read."""
        tracker = ports.tracker
        if all(isinstance(effect, React) for effect in proposal.effects):  # no other rule bears on a reaction
            async with together() as group:
                issue = group.create_task(read_issue(tracker, ref))
                limits = (await config).limits
            return cls(tracker, proposal, IssueState(issue.result(), Timeline((), ()), (), limits, None))
        state = await with_corrections(ports, ref, await _read_state(tracker, ref, proposal, config))
        return cls(tracker, proposal, await with_news(tracker, proposal, state))

    @property
    def suggester(self) -> Suggester:
        return Suggester(self)

    async def read_issue_again(self) -> None:
        ref = self.state.issue.ref
        self.state = replace(self.state, issue=await self.tracker.issue(ref), timeline=await self.tracker.timeline(ref))

    async def already_done(self, effect: IssueEffect) -> dict[str, str] | None:
        return {} if effect.is_done(self.state) else None

    async def check(self, effect: IssueEffect) -> None:
        if stale := self.proposal.staleness(effect.target, self.state.issue):
            raise Conflict(f"{stale} Run it again.")
        # A maintainer's own edit is written despite earlier rejections and newer activity.
        state = replace(self.state, news=Timeline(), rejected=frozenset()) if effect.reason == EDITED else self.state
        if why := effect.objection(state, self.proposal.grant.requester):
            raise Refused(why)
        if isinstance(effect, CloseIssue) and effect.original:
            original = await read_issue(self.tracker, IssueRef(effect.issue.repository, effect.original))
            if why := effect.objection_to_original(original):
                raise Refused(why)

    async def write_together(self, effects: Sequence[IssueEffect], *, by_person: bool) -> Written:
        """Writes several labels, or one other effect. Our reasons are attached unless a person decided it."""
        suggester = self.suggester
        pending = {each.id: found.id for each in effects if by_person and (found := suggester.pending(each))}
        for effect in (each for each in effects if each.id in pending):  # which leaves no suggestion behind
            _confirmed(
                effect, await self.tracker.resolve_suggestion(self.state.issue.ref, pending[effect.id], approve=True)
            )
        if not (rest := [each for each in effects if each.id not in pending]):
            return Written()
        if not by_person and all(map(suggester.can_explain, rest)):
            return await suggester.write_with_reasons(rest)
        labels = [each for each in rest if isinstance(each, AddLabel)]
        return await (self.add_labels(labels) if labels else self.write(rest[0]))

    async def write(self, effect: IssueEffect) -> Written:
        tracker, ref = self.tracker, self.state.issue.ref  # its present name, should the repository have been renamed
        match effect:
            case AddLabel():
                return await self.add_labels([effect])
            case RemoveLabel() | EndWaiting():
                return _confirmed(effect, not has_name(await tracker.remove_label(ref, effect.label), effect.label))
            case Assign():
                return _confirmed(effect, has_name(await tracker.add_assignee(ref, effect.login), effect.login))
            case Unassign():
                return _confirmed(effect, not has_name(await tracker.remove_assignee(ref, effect.login), effect.login))
            case SetType():
                return _confirmed(effect, same_name(await tracker.set_type(ref, effect.option) or "", effect.option))
            case ClearType():
                return _confirmed(effect, await tracker.set_type(ref, None) is None)
            case SetField() | ClearField():
                return await self._write_field(effect)
            case PostComment():
                return _commented(await tracker.add_comment(ref, effect.body))
            case EditComment():
                return _commented(await tracker.edit_comment(ref, effect.comment_id, effect.body))
            case RetractComment():
                ours = effect.comment_in(self.state)
                assert ours, "a comment that is gone counts as already retracted"
                body = stamped(effect.replacement, replace(ours.stamp, undone=True))
                return _commented(await tracker.edit_comment(ref, ours.comment.id, body))
            case CloseIssue():
                closed = await tracker.close_issue(ref, effect.resolution, effect.original)
                return _confirmed(effect, closed.state == "closed")
            case ReopenIssue():
                return _confirmed(effect, (await tracker.reopen_issue(ref)).state == "open")
            case DismissSuggestion():
                return _confirmed(effect, await tracker.resolve_suggestion(ref, effect.suggestion_id, approve=False))
            case React():
                return Written(
                    changed=await tracker.react_with_eyes(ref, effect.comment_id, in_review=effect.in_review)
                )

    async def add_labels(self, effects: Sequence[AddLabel]) -> Written:
        shown = await self.tracker.add_label(self.state.issue.ref, *(each.label for each in effects))
        return _confirmed(effects[0], all(has_name(shown, each.label) for each in effects))

    async def _write_field(self, effect: SetField | ClearField) -> Written:
        issue, field = self.state.issue, self.state.field_named(effect.field)
        assert field, "the effect's rule refuses a field that does not exist"
        if isinstance(effect, SetField):
            values = await self.tracker.set_field(issue.ref, field.id, field.option_named(effect.option) or "")
        else:
            values = await self.tracker.clear_field(issue.ref, field.id)
        self.state = replace(self.state, issue=replace(issue, fields=values))
        return _confirmed(effect, effect.is_done(self.state))

    async def withdraw(self, double: Comment) -> None:
        body = stamped("_This was posted twice by mistake._", Stamp(DOUBLE))
        await self.tracker.edit_comment(self.state.issue.ref, double.id, body)


async def _read_state(tracker: Tracker, ref: IssueRef, proposal: Proposal, config: Awaitable[Config]) -> IssueState:
    """Types, fields and suggestions are read only where they bear on the proposal."""
    options = [each for each in proposal.effects if isinstance(each, OptionEffect)]
    async with together() as group:
        has_field = any(isinstance(each, SetField | ClearField) for each in options)
        values = group.create_task(tracker.field_values(ref)) if has_field else None
        read = group.create_task(read_issue_state(tracker, ref, Limits(), fields=bool(options)))
        policy, dismisses = await config, any(isinstance(each, DismissSuggestion) for each in proposal.effects)
        suggestions = await read_suggestions(tracker, ref) if policy.suggestions or dismisses else None
    state = replace(read.result(), limits=policy.limits, suggestions=suggestions)
    return replace(state, issue=replace(state.issue, fields=values.result())) if values else state


def _confirmed(effect: IssueEffect, shown_in_reply: bool) -> Written:
    if not shown_in_reply:
        raise ignored_by_github(effect)
    return Written()


def _commented(comment: Comment) -> Written:
    return Written({"id": str(comment.id), "url": comment.url})
