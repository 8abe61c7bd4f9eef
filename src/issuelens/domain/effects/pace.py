"""When a write may be sent, within GitHub's limits of 80 a minute and 500 an hour."""

from collections.abc import Sequence

from msgspec import Struct

HOUR = 3600 + 5
_MINUTE = 60 + 2
"""The hour and the minute have a margin, since a request reaches GitHub a little after its booked time."""
_BURST, _IN_A_MINUTE, _IN_AN_HOUR = 40, 80, 500
_KEPT_FOR_PEOPLE = 100
"""Writes an hour kept for commands and approvals, so that a flood of issues cannot delay them."""
LONGEST_QUEUE = 120
"""In seconds. Nothing is booked further ahead."""


class Booking(Struct, frozen=True):
    waits: tuple[float, ...]
    """The seconds until each write."""
    is_made: bool
    """Whether the times are reserved. If not, ask again after the first wait."""


class Pace(Struct, frozen=True):
    per_minute: float
    """The steady rate after the first burst. Above 60, for Enterprise servers, the other limits rise in proportion."""
    goes_first: bool
    """True for a person's request, which may reserve future times. Unattended work can only start now or ask again."""

    def book(self, booked: Sequence[float], now: float, count: int) -> Booking:
        """Finds times for `count` writes in a row, so that one proposal is finished before the next begins."""
        scale, interval = max(self.per_minute / 60, 1), 60 / self.per_minute
        hourly = int((_IN_AN_HOUR - (0 if self.goes_first else _KEPT_FOR_PEOPLE)) * scale)
        times = sorted(booked)
        at = max([now, *times[-1:], _frees_up(times, max(hourly - count + 1, 1), HOUR)])
        for _ in range(count):
            at = max(at, _frees_up(times, int(_IN_A_MINUTE * scale), _MINUTE))
            if at < _frees_up(times, _BURST, 60 * interval):
                at = max(at, times[-1] + interval)
            times.append(at)
        waits = tuple(each - now for each in times[len(booked) :])
        return Booking(waits, waits[0] <= (LONGEST_QUEUE if self.goes_first else 0))


def _frees_up(times: Sequence[float], limit: int, seconds: float) -> float:
    """The earliest time at which fewer than `limit` writes lie within the preceding `seconds`."""
    return times[-limit] + seconds if len(times) >= limit else 0
