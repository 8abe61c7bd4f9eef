"""A share that was counted, and how far the count can be trusted."""

import math
from collections.abc import Iterable

from msgspec import Struct

from issuelens.domain.text.wording import percent

FEWEST_CASES = 10
"""No rate is given from fewer."""
_Z = 1.96
"""For a range that holds the true share 19 times in 20."""


class Rate(Struct, frozen=True):
    matched: int = 0
    out_of: int = 0

    @property
    def is_telling(self) -> bool:
        return self.out_of >= FEWEST_CASES

    @property
    def likely_range(self) -> tuple[float, float]:
        """Wilson's interval, which stays honest near 0% and 100%. From too few cases, it could be anything."""
        if not self.is_telling:
            return 0.0, 1.0
        whole = self.out_of + _Z**2
        centre = (self.matched + _Z**2 / 2) / whole
        margin = _Z * math.sqrt(self.matched * (self.out_of - self.matched) / self.out_of + _Z**2 / 4) / whole
        return max(centre - margin, 0.0), min(centre + margin, 1.0)

    @property
    def in_percent(self) -> str:
        if not self.is_telling:
            return "too few for a rate"
        low, high = map(percent, self.likely_range)
        return f"{percent(self.matched / self.out_of)}, likely {low} to {high}"

    def __str__(self) -> str:
        return f"{self.matched:,} of {self.out_of:,} ({self.in_percent})"


def rate_of(outcomes: Iterable[bool]) -> Rate:
    counted = list(outcomes)
    return Rate(sum(counted), len(counted))
