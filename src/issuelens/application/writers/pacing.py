"""Spaces out one proposal's writes, to stay within GitHub's limits on writes."""

import asyncio
import math
from collections.abc import Callable
from typing import Literal

from issuelens.domain.effects.pace import LONGEST_QUEUE, Pace
from issuelens.domain.errors import RateLimited, Refused
from issuelens.ports.store import Leases

Patience = Literal["drop", "defer", "wait"]
"""What to do with a write that would have to wait long. Only a queued job can be deferred."""
_SECONDS_WORTH_TELLING = 10


class Pacer:
    def __init__(self, leases: Leases, patience: Patience, tell: Callable[[str], None]) -> None:
        self._leases = leases
        self._patience = patience
        self._tell = tell
        self._turns: list[float] = []
        self._waited = 0.0
        self._deferral: RateLimited | None = None

    async def wait(self, pace: Pace, expected: int) -> bool:
        """Waits until a write may be sent, and returns whether it waited. `expected` counts it and those after it."""
        clock, before = asyncio.get_running_loop().time, self._waited
        while not self._turns:
            if self._deferral:
                raise self._deferral
            booking = await self._leases.reserve_writes(pace, expected)
            seconds = booking.waits[0]
            if booking.is_made:
                self._turns = [clock() + each if each else 0 for each in booking.waits]
            elif self._patience == "drop":
                raise Refused("it would have had to wait for other writes")
            elif self._patience == "defer" and self._waited + seconds > LONGEST_QUEUE:
                self._deferral = RateLimited("It waits its turn within GitHub's limit on writes.", retry_after=seconds)
            else:
                await self._sleep(seconds)
        await self._sleep(self._turns.pop(0) - clock())
        return self._waited > before

    async def _sleep(self, seconds: float) -> None:
        if seconds > _SECONDS_WORTH_TELLING:
            self._tell(f"Waiting {math.ceil(seconds):,} seconds, to stay within GitHub's limit on writes.")
        if seconds > 0:
            self._waited += seconds
            await asyncio.sleep(seconds)
