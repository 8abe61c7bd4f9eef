"""What a repository's history says about an issue."""

from msgspec import Struct

from issuelens.domain.tracker.issues import Issue

SURE_ENOUGH_TO_WRITE = 0.80
EARNED_FROM = 0.75
"""The share of its sure guesses that history must have got right on a repository's recent past."""
FEWEST_ASSIGNMENTS = 10
STRONG_FROM = 0.1
"""The score from which a match is strong, until a repository has learned its own.

It is low because a score is the chance of a recorded duplicate, and people record few of those they meet.
"""


class Similar(Struct, frozen=True):
    issue: Issue
    score: float
    """The chance that people would record the two as duplicates."""
    reasons: tuple[str, ...] = ()
    strong: bool = False
    """Close enough to show to the reporter with no model's opinion."""
    duplicate_of: int | None = None
    """The issue that people already recorded as its original."""


class Record(Struct, frozen=True):
    """How sure guesses would have fared on the repository's recent issues."""

    right: int
    out_of: int
    needed: int = 0
    """The fewest cases that it takes before history may write unattended."""

    @property
    def shortfall(self) -> str:
        """Why this record is not good enough for unattended writes, or "" if it is."""
        if self.out_of < self.needed:
            return "history has too short a record here"
        if self.right < EARNED_FROM * self.out_of:
            return f"only {self.right} of {self.out_of} such guesses were right here lately"
        return ""


class Suggestion(Struct, frozen=True, gc=False):
    name: str
    probability: float
    reason: str
    calibrated: bool = False
    """Whether there was enough history for `probability` to mean what it says."""
    likely: bool = True
    """Part of the best guess, rather than only a candidate."""
    record: Record | None = None
    """How such guesses fared lately.

    Each label has its own record. All owners share one, in which an issue that nobody took counts as wrong.
    """

    @property
    def confident(self) -> bool:
        return self.calibrated and self.probability >= SURE_ENOUGH_TO_WRITE

    @property
    def held_back(self) -> str:
        """Why a confident guess is only suggested, or nothing."""
        return self.record.shortfall if self.confident and self.record else ""

    @property
    def sure(self) -> bool:
        """Fit to be written with no model's opinion."""
        return self.confident and not self.held_back


class Advice(Struct, frozen=True):
    """Each list is best first."""

    similar: tuple[Similar, ...] = ()
    labels: tuple[Suggestion, ...] = ()
    owners: tuple[Suggestion, ...] = ()
    searched: int = 0
    """How many issues it was drawn from."""
