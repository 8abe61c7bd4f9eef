"""An issue that carries the waiting label: whether its reporter has answered, and what is due if not."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.policy import FollowUp
from issuelens.domain.refs import has_name, same_name
from issuelens.domain.stamps import Stamp
from issuelens.domain.tracker.issues import GHOST, Comment, is_known_maintainer

REMINDER = "reminder"
REMINDER_TEXT = (
    "A gentle reminder: this issue is waiting for the details that were asked for above. You can reply here, or edit "
    "the issue. Without them, a maintainer may close it."
)


class Wait(Struct, frozen=True):
    state: IssueState
    label: str
    labelled_at: datetime
    edited_at: datetime | None = None
    """When the reporter edited the issue since, if that has been looked up."""

    @property
    def since(self) -> datetime:
        """A maintainer's later comment may be a further question, so it restarts the clock."""
        said = (each.created_at for each in self._comments if is_known_maintainer(each.author, each.association))
        return max([self.labelled_at, *said])

    @property
    def answered_at(self) -> datetime | None:
        return next((each.updated_at for each in self._comments if self.is_a_reply(each)), self.edited_at)

    @property
    def bystanders(self) -> list[str]:
        """Those from outside who have commented since. One of them may have answered in the reporter's place."""
        others = (each for each in self._comments if not is_known_maintainer(each.author, each.association))
        return list(dict.fromkeys(each.author.login for each in others))

    @property
    def reminder_stamp(self) -> Stamp:
        """The same throughout one wait, so that it gets one reminder."""
        return Stamp(REMINDER, basis=f"{self.labelled_at.timestamp():.0f}")

    def is_reporter(self, login: str) -> bool:
        return login != GHOST.login and same_name(login, self.state.issue.author.login)

    def is_a_reply(self, comment: Comment) -> bool:
        # A person may label first and ask afterwards, so anything after the label counts.
        return self.is_reporter(comment.author.login) and comment.updated_at >= self.labelled_at

    def due(self, policy: FollowUp, at: datetime) -> Literal["triage", "reminder", "closing"] | None:
        if self.answered_at:
            return "triage"
        waited = at - self.since
        if waited >= timedelta(days=policy.propose_closing_after_days):
            return "closing"
        was_reminded = any(each.comment.created_at >= self.labelled_at for each in self.state.ours(REMINDER))
        return "reminder" if waited >= timedelta(days=policy.remind_after_days) and not was_reminded else None

    @property
    def _comments(self) -> list[Comment]:
        """What people have said since the label was set."""
        ours = {each.comment.id for each in self.state.ours()}
        by_people = (each for each in self.state.timeline.comments if not (each.id in ours or each.author.is_robot))
        return [each for each in by_people if each.created_at >= self.labelled_at or self.is_a_reply(each)]


def wait_in(state: IssueState, policy: FollowUp) -> Wait | None:
    """None unless the loop is on, and the issue is open and has its label."""
    issue, label = state.issue, policy.label
    if not (label and issue.state == "open" and has_name(issue.labels, label)):
        return None
    events = state.timeline.events_of("labeled", label)
    return Wait(state, label, events[-1].at if events else issue.created_at)
