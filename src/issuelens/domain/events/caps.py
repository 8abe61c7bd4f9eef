"""How much work events may cause in a day."""

from datetime import datetime, timedelta

from msgspec import Struct

from issuelens.domain.clock import now
from issuelens.domain.errors import RateLimited

DAY = timedelta(days=1)


class CapReached(RateLimited):
    pass


class Spent(Struct, frozen=True):
    """In the last 24 hours."""

    amount: int
    since: datetime | None
    """When the oldest part of it was spent."""


class Cap(Struct, frozen=True):
    limit: int
    """Zero is no cap."""
    setting: str

    def check(self, who: str, unit: str, spent: Spent) -> None:
        if spent.since and 0 < self.limit <= spent.amount:
            raise CapReached(
                f"{who} has reached the cap of {self.limit:,} {unit} a day; wait, or raise {self.setting}.",
                retry_after=(spent.since + DAY - now()).total_seconds(),
            )


class Caps(Struct, frozen=True):
    runs: Cap
    tokens: Cap
