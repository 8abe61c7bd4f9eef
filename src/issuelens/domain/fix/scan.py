"""Which issue, if any, is safe to hand to the fixer."""

from collections.abc import Collection, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

Category = Literal[
    "actionable",
    "needs-human-verification",
    "known-blocker",
    "requires-redesign",
    "needs-info",
    "already-fixed",
    "too-large",
    "external-dependency",
    "duplicate",
    "feature-request",
]


class Sorting(Struct, frozen=True):
    number: int
    category: Category
    confidence: Literal["low", "medium", "high"]
    reason: Annotated[str, Meta(max_length=600)]


class ScanVerdict(Struct, frozen=True):
    issues: Annotated[tuple[Sorting, ...], Meta(description="Each issue once, the best one to fix first.")]


class ScanReport(Struct, frozen=True):
    """What the scan hands to the fixer."""

    issues: tuple[Sorting, ...] = ()
    skipped: dict[int, str] = {}
    picked: int | None = None


def listed_once(verdict: ScanVerdict, shown: Collection[int]) -> tuple[Sorting, ...]:
    """The model's first answer for each issue that it was shown."""
    first: dict[int, Sorting] = {}
    for sorting in verdict.issues:
        if sorting.number in shown:
            first.setdefault(sorting.number, sorting)
    return tuple(first.values())


def pick(issues: Sequence[Sorting]) -> int | None:
    return next((each.number for each in issues if (each.category, each.confidence) == ("actionable", "high")), None)
