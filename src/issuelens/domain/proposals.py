"""The hand-off between `propose` and `apply`, stored as versioned JSON."""

from datetime import datetime
from typing import Any, Literal, TypeVar

from msgspec import Struct, ValidationError, convert

from issuelens.domain.effects import Effect
from issuelens.domain.effects.issue import OnIssue
from issuelens.domain.grants import Grant
from issuelens.domain.tracker.issues import Issue, Timeline

UNDO = "undo"
"""The role that reverses a run."""
ACKNOWLEDGE = "acknowledge"
"""The role that reacts with 👀 to show that work has begun. That is only useful at once."""
CLOSING = "closing"
"""The role that proposes to close an issue."""
R = TypeVar("R")


class Refusal(Struct, frozen=True):
    what: str
    why: str

    def __str__(self) -> str:
        return f"{self.what}: {self.why}"


class Seen(Struct, frozen=True):
    """How far an issue's timeline had been read. Ids only grow, and need no two clocks to agree."""

    comment: int
    event: int

    @classmethod
    def of(cls, timeline: Timeline) -> "Seen":
        return cls(*(max((each.id for each in items), default=0) for items in (timeline.comments, timeline.events)))

    def news_in(self, timeline: Timeline) -> Timeline:
        comments = tuple(each for each in timeline.comments if each.id > self.comment)
        return Timeline(comments, tuple(each for each in timeline.events if each.id > self.event))


class Proposal(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    run_id: str
    role: str
    repository: str
    """The repository whose policy governs it. Empty when the job is about none."""
    subject: str
    grant: Grant
    effects: tuple[Effect, ...] = ()
    guesses: tuple[Effect, ...] = ()
    """What is only suggested, and does not wait in the inbox. Nothing but `@issuelens apply` writes these."""
    sources: tuple[str, ...] = ()
    """The repositories that the evidence came from."""
    fingerprints: dict[str, str] = {}
    """Each target as it was read. One that has changed since makes its effects stale."""
    seen: Seen | None = None
    """If set, effects are dropped when they conflict with what maintainers did on the issue after this point."""
    answer: str = ""
    """Markdown for whoever asked."""
    report: dict[str, Any] = {}
    """The role's findings for programs."""
    refusals: tuple[Refusal, ...] = ()
    notes: tuple[str, ...] = ()
    """What the evidence lacked, and other things that the requester should know."""
    incomplete: bool = False
    """Part of the work could not be done. The answer or the notes say which."""

    def report_as(self, shape: type[R]) -> R | None:
        """None if the run has no report, or another role's."""
        try:
            return convert(self.report, shape, str_keys=True)
        except ValidationError:
            return None

    @property
    def is_empty(self) -> bool:
        return not (self.effects or self.guesses)

    def staleness(self, target: str, issue: Issue) -> str:
        """Why its effects on the issue are out of date, or nothing."""
        if self.seen and issue.locked:
            return f"{issue.ref} was locked since this was proposed."
        if self.fingerprints.get(target) in (None, issue.fingerprint, issue.activity):
            own = (
                each.staleness(issue) for each in self.effects if isinstance(each, OnIssue) and each.target == target
            )
            return next(filter(None, own), "")
        return f"{issue.ref} {'was closed' if issue.state == 'closed' else 'has changed'} since this was proposed."

    def is_reusable(self, target: str, issue: Issue, made_at: datetime) -> bool:
        """Whether it can stand in for a new run. Unlike `staleness`, any activity on the issue rules that out."""
        return not self.staleness(target, issue) and issue.updated_at <= made_at


class Review(Struct, frozen=True):
    """A maintainer's decision on held effects, by id."""

    by: str
    approved: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    withdrawn: dict[str, str] = {}
    """Those that will not be written, with the reason. Unlike a rejection, this does not say that they were wrong."""
