"""What a repository's history says about an issue."""

from msgspec import Struct

from issuelens.domain.tracker.issues import Issue

SURE_ENOUGH_TO_WRITE = 0.80
STRONG_FROM = 0.2
"""A low bar only in appearance: people record few of the duplicates that they meet."""


class Similar(Struct, frozen=True):
    issue: Issue
    score: float
    """The chance that people would record the two as duplicates."""
    reasons: tuple[str, ...] = ()
    strong: bool = False
    """Close enough to show to the reporter with no model's opinion."""
    duplicate_of: int | None = None
    """The issue that people already recorded as its original."""


class Suggestion(Struct, frozen=True):
    name: str
    probability: float
    reason: str
    calibrated: bool = False
    """Whether there was enough history for `probability` to mean what it says."""
    likely: bool = True
    """Part of the best guess, rather than only a candidate."""

    @property
    def sure(self) -> bool:
        return self.calibrated and self.probability >= SURE_ENOUGH_TO_WRITE


class Advice(Struct, frozen=True):
    """Each list is best first."""

    similar: tuple[Similar, ...] = ()
    labels: tuple[Suggestion, ...] = ()
    owners: tuple[Suggestion, ...] = ()
    searched: int = 0
    """How many issues it was drawn from."""
