"""How fast each task forgets. Who does the work changes sooner than what a label means, and leaves fewer examples."""

from typing import Literal

from msgspec import Struct

Task = Literal["labels", "assignees"]


class Tuning(Struct, frozen=True, kw_only=True):
    drift_days: float
    """In so many days, the part of an example that fades comes to count about a third as much."""
    recent_examples: tuple[int, ...]
    """The spans over which each name's rate is taken."""
    rehearsed: int
    """The newest examples, from which probabilities are learned."""
    recalibrate_after: int
    """New examples, or a tenth of all if that is fewer. Calibrating is the slowest part of a fit."""
    ridge: float
    """How much noise the regression expects. More makes each example count for less."""
    penalties: tuple[float, float]
    """On the features, and on their products."""


TUNING: dict[Task, Tuning] = {
    "labels": Tuning(
        drift_days=180, recent_examples=(30, 300), rehearsed=2000, recalibrate_after=250, ridge=0.7, penalties=(0.3, 2)
    ),
    "assignees": Tuning(
        drift_days=90,
        recent_examples=(10, 60, 300),
        rehearsed=400,
        recalibrate_after=25,
        ridge=1.5,
        penalties=(0.3, 10),
    ),
}
