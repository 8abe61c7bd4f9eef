"""An issue as the rules for writing to it see it. Each kind of write has its rule beside this file."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec import Struct, field

from issuelens.domain.clock import now
from issuelens.domain.policy import Limits
from issuelens.domain.refs import has_name, same_name
from issuelens.domain.stamps import OurComment, our_comments
from issuelens.domain.text.digests import digest
from issuelens.domain.tracker.fields import TYPE, IssueField
from issuelens.domain.tracker.issues import Comment, EventKind, Issue, Label, Timeline, User
from issuelens.domain.tracker.suggestions import Suggested

MAX_COMMENT_CHARACTERS = 65_536
DELETED = "deleted"
"""`IssueState.rejected` holds (DELETED, kind) when a person has deleted our comment of that kind."""
DOUBLE = "double"
"""The stamp of a comment that we withdrew because it had been posted twice."""
CLOCK_SKEW = timedelta(minutes=1)
"""How far our clock and GitHub's may differ."""


class IssueState(Struct, frozen=True):
    """An issue and all that bears on writing to it."""

    issue: Issue
    timeline: Timeline
    labels: tuple[Label, ...]
    limits: Limits
    identity: User | None
    rejected: frozenset[tuple[str, str]] = frozenset()
    """What maintainers rejected in review, as the scorecard's kinds and names, and what they deleted."""
    news: Timeline = Timeline()
    """The labels, assignments and answers that came from others after the proposal was made."""
    read_at: datetime = field(default_factory=now)
    fields: tuple[IssueField, ...] = ()
    """The repository's issue types and single-select fields. Only `read_issue_state(fields=True)` reads them."""
    suggestions: tuple[Suggested, ...] | None = None
    """GitHub's, in every state. None unless policy asks for them and the repository has the feature."""

    def ours(self, kind: str | None = None) -> list[OurComment]:
        return our_comments(self.timeline, self.identity, kind)

    def what_people_said(self) -> str:
        """A digest that changes only when a person adds or edits something."""
        ours = {each.comment.id for each in self.ours()}
        said = (each.body for each in self.timeline.comments if each.id not in ours and not each.author.is_bot)
        return digest(self.issue.title, self.issue.body, *said)

    def is_us(self, user: User) -> bool:
        return self.identity is not None and same_name(user.login, self.identity.login)

    def label_named(self, name: str) -> str | None:
        return next((label.name for label in self.labels if same_name(label.name, name)), None)

    def field_named(self, name: str) -> IssueField | None:
        return next((field for field in self.fields if same_name(field.name, name)), None)

    def option_of(self, field: str) -> str:
        """The issue's type, or its option in another field. Empty if it has none."""
        if same_name(field, TYPE):
            return self.issue.type or ""
        known = self.field_named(field)
        return next((each.option or "" for each in self.issue.fields if known and each.field_id == known.id), "")

    def had_deleted(self, kind: str) -> bool:
        """Whether a person deleted our comment of that kind, and none has been asked for since."""
        return (DELETED, kind) in self.rejected and not self.ours(kind)

    def overtaken(self, kind: EventKind, names: Iterable[str]) -> str | None:
        """Says who has put one of these labels or assignees on the issue since the proposal."""
        events = (each for each in self.news.events if each.kind == kind and has_name(names, each.subject))
        if (event := next(events, None)) is None:
            return None
        if kind == "labeled":
            return f"{event.actor.login} has labelled it {event.subject} since"
        deed = "taken it on" if same_name(event.actor.login, event.subject) else f"assigned {event.subject}"
        return f"{event.actor.login} has {deed} since"

    def doubles(self) -> list[Comment]:
        """Our comments that repeat an earlier one, stamp and all."""
        ours = [each for each in self.ours() if each.stamp.kind != DOUBLE and each.is_ours_to_edit]
        first = {each.stamp: each for each in reversed(ours)}
        return [each.comment for each in ours if each is not first[each.stamp]]

    def our_comment(self, comment_id: int) -> OurComment | None:
        return next((each for each in self.ours() if each.comment.id == comment_id), None)

    def changed_since(self, added: EventKind, removed: EventKind, name: str, added_at: datetime | None) -> str | None:
        """Why undo must leave this label or assignee alone, or None if it is still as we set it."""
        additions, removals = self.timeline.events_of(added, name), self.timeline.events_of(removed, name)
        # With a personal token a maintainer shares our login, so only a removal in between gives their change away.
        put_back = added_at is not None and any(event.at >= added_at - CLOCK_SKEW for event in removals)
        by_another = bool(additions) and not self.is_us(additions[-1].actor)
        return "a person has changed it since" if put_back or by_another else None
