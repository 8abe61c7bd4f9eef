"""Labels, assignees, comments and reactions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace

from issuelens.application.ports import Ports
from issuelens.application.reading.issue import read_issue, read_issue_state
from issuelens.application.reading.people import with_corrections, with_news
from issuelens.application.writers.base import Written
from issuelens.domain.effects.issue import (
    AddLabel,
    Assign,
    CloseIssue,
    EditComment,
    EndWaiting,
    IssueEffect,
    PostComment,
    React,
    RemoveLabel,
    ReopenIssue,
    RetractComment,
    Unassign,
)
from issuelens.domain.errors import Conflict, Forbidden, Refused
from issuelens.domain.inbox.docket import EDITED
from issuelens.domain.issue_rules import DOUBLE, IssueState
from issuelens.domain.policy import Limits
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import IssueRef, has_name
from issuelens.domain.stamps import Stamp, stamped
from issuelens.domain.tracker.issues import Comment, Timeline
from issuelens.ports.tracker import Tracker


@dataclass
class IssueEffectWriter:
    tracker: Tracker
    proposal: Proposal
    state: IssueState

    @classmethod
    async def open(cls, ports: Ports, ref: IssueRef, proposal: Proposal, limits: Limits) -> Self:
        tracker = ports.tracker
        if all(isinstance(effect, React) for effect in proposal.effects):  # no other rule bears on a reaction
            return cls(
                tracker, proposal, IssueState(await read_issue(tracker, ref), Timeline((), ()), (), limits, None)
            )
        state = await with_corrections(ports, ref, await read_issue_state(tracker, ref, limits))
        return cls(tracker, proposal, await with_news(tracker, proposal, state))

    async def already_done(self, effect: IssueEffect) -> dict[str, str] | None:
        return {} if effect.is_done(self.state) else None

    async def check(self, effect: IssueEffect) -> None:
        if stale := self.proposal.staleness(effect.target, self.state.issue):
            raise Conflict(f"{stale} Run it again.")
        # A maintainer's own version is not ours to withhold.
        state = replace(self.state, news=Timeline(), rejected=frozenset()) if effect.reason == EDITED else self.state
        if why := effect.objection(state, self.proposal.grant.requester):
            raise Refused(why)
        if isinstance(effect, CloseIssue) and effect.original:
            original = await read_issue(self.tracker, IssueRef(effect.issue.repository, effect.original))
            if why := effect.objection_to_original(original):
                raise Refused(why)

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
            case React():
                return Written(
                    changed=await tracker.react_with_eyes(ref, effect.comment_id, in_review=effect.in_review)
                )

    async def add_labels(self, effects: Sequence[AddLabel]) -> Written:
        shown = await self.tracker.add_label(self.state.issue.ref, *(each.label for each in effects))
        return _confirmed(effects[0], all(has_name(shown, each.label) for each in effects))

    async def withdraw(self, double: Comment) -> None:
        body = stamped("_This was posted twice by mistake._", Stamp(DOUBLE))
        await self.tracker.edit_comment(self.state.issue.ref, double.id, body)


def _confirmed(effect: IssueEffect, shown_in_reply: bool) -> Written:
    if not shown_in_reply:
        raise Forbidden(f"GitHub ignored the request to {effect.summary}; check that both they and we have access.")
    return Written()


def _commented(comment: Comment) -> Written:
    return Written({"id": str(comment.id), "url": comment.url})
