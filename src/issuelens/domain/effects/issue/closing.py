"""Closing an issue, and reopening one that we closed."""

from collections.abc import Collection
from datetime import datetime

from issuelens.domain.effects.base import NOT_EDITABLE, Receipt, worded
from issuelens.domain.effects.issue.base import OnIssue, PickKind, Picks, Removal, picking
from issuelens.domain.effects.issue.comments import PostComment
from issuelens.domain.effects.issue.state import CLOCK_SKEW, IssueState
from issuelens.domain.history.duplicates import was_fixed
from issuelens.domain.refs import IssueRef
from issuelens.domain.requester import Requester
from issuelens.domain.stamps import Stamp
from issuelens.domain.tracker.issues import Issue, Resolution
from issuelens.domain.tracker.suggestions import Change


class CloseIssue(OnIssue, frozen=True, tag="close_issue"):
    kind = limit = "close"
    editable = NOT_EDITABLE
    needs_a_person = True
    resolution: Resolution
    original: int | None = None
    """The issue of the same repository that a duplicate points to."""
    activity: str = ""
    """`Issue.activity` at the time we proposed the closing. Empty if a person commanded it."""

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
        return "a maintainer rejected closing it before" if self.was_rejected(state.rejected) else None

    def was_rejected(self, rejected: Collection[tuple[str, str]]) -> bool:
        """Whether a maintainer rejected closing this issue before. If so, we do not propose it for another reason."""
        return bool(self.activity) and any(pick[0] == "closing" or pick in self.picks for pick in rejected)

    def _was_overruled(self, state: IssueState) -> bool:
        """Whether a person reopened the issue. For a duplicate, reopening because a fix failed does not count."""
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
        """None if a person commanded the closing: it needs no suggestion, and a dismissed one must not block it."""
        return Change("close_issue", self.resolution, original=self.original) if self.activity else None

    def inverse(self, receipt: Receipt) -> "ReopenIssue":
        return ReopenIssue(self.issue, closed_at=receipt.at)


class ReopenIssue(Removal, frozen=True, tag="reopen_issue"):
    kind, limit = "reopen", "close"
    summary = worded("reopen")
    reverses = picking(closing="", duplicate="")
    closed_at: datetime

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
