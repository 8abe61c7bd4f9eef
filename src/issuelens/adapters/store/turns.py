"""Leases on targets, and the pace of writes, shared through the database."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from sqlalchemy import Column, Connection, Double, Table, Text, bindparam, select

from issuelens.adapters.store.columns import metadata
from issuelens.adapters.store.database import Database, StoreUnavailable
from issuelens.domain.effects.pace import HOUR, Booking, Pace
from issuelens.domain.errors import Conflict, OutcomeUnknown, TimedOut

leases = Table(
    "leases",
    metadata,
    Column("target", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)
paces = Table("paces", metadata, Column("name", Text, primary_key=True), Column("booked_until", Double, nullable=False))
"""One row for each write of the last hour, and for each that is booked."""
_PACE_LOCK = 0x155E1E27
_BOOK, _BOOKED = paces.insert(), select(paces.c.booked_until)
_FORGET = paces.delete().where(paces.c.booked_until < bindparam("before"))
_MINE = (leases.c.target == bindparam("key")) & (leases.c.holder == bindparam("me"))
_RENEW = leases.update().where(_MINE).values(expires_at=bindparam("until"))
_RELEASE = leases.delete().where(_MINE)
_LONGEST_WAIT = 300
_POLL = 0.05
_RENEWALS = 6
_SAFE_SHARE = 2 / 3
"""Writes may use this share of a lease. The rest lets a request in flight arrive before the next holder reads."""


@dataclass
class _Lease:
    database: Database
    target: str
    holder: str
    seconds: float
    _safe_until: float = 0
    _fence: asyncio.Timeout | None = None

    @asynccontextmanager
    async def fenced(self) -> AsyncIterator[None]:
        await self._renew()
        self._fence = fence = asyncio.timeout_at(self._safe_until)
        try:
            async with fence:
                yield
        except TimeoutError:
            if fence.expired():
                raise OutcomeUnknown(f"This process stalled while writing to {self.target}; run it again.") from None
            raise
        finally:
            self._fence = None

    async def keep_alive(self) -> None:
        with suppress(Conflict):  # the next write reports it
            while True:
                await asyncio.sleep(self.seconds / _RENEWALS)
                with suppress(StoreUnavailable):
                    await self._renew()

    async def _renew(self) -> None:
        asked = asyncio.get_running_loop().time()
        values = {"key": self.target, "me": self.holder, "until": time.time() + self.seconds}
        if not await self.database.write(lambda db: db.execute(_RENEW, values).rowcount):
            raise Conflict(f"Another process took over {self.target} while this one was paused; run it again.")
        self._safe_until = asked + self.seconds * _SAFE_SHARE
        if self._fence and not self._fence.expired():
            self._fence.reschedule(self._safe_until)


class SqlTurns:
    def __init__(self, database: Database, lease_seconds: float = 30) -> None:
        self._database = database
        self._lease_seconds = lease_seconds
        expired = leases.c.expires_at < bindparam("now")
        self._take = database.upsert(leases, "holder", "expires_at", where=expired).returning(leases.c.holder)

    @asynccontextmanager
    async def lease(self, target: str) -> AsyncIterator[_Lease]:
        lease = _Lease(self._database, target, secrets.token_hex(8), self._lease_seconds)
        heartbeat = None
        try:
            give_up = time.monotonic() + _LONGEST_WAIT
            while not await self._try_to_take(lease):
                if time.monotonic() > give_up:
                    raise TimedOut(f"Another process has been writing to {target} for five minutes; try again later.")
                await asyncio.sleep(_POLL)
            heartbeat = asyncio.create_task(lease.keep_alive())
            yield lease
        finally:
            if heartbeat:
                heartbeat.cancel()
            await self._database.write(lambda db: db.execute(_RELEASE, {"key": target, "me": lease.holder}))

    async def reserve_writes(self, pace: Pace, count: int) -> Booking:
        def reserve(connection: Connection) -> Booking:
            self._database.lock(connection, _PACE_LOCK)
            connection.execute(_FORGET, {"before": time.time() - HOUR})
            booked, now = connection.scalars(_BOOKED).all(), time.time()
            booking = pace.book(booked, now, count)
            if booking.is_made:
                rows = [{"name": secrets.token_hex(8), "booked_until": now + wait} for wait in booking.waits]
                connection.execute(_BOOK, rows)
            return booking

        return await self._database.write(reserve)

    async def _try_to_take(self, lease: _Lease) -> bool:
        now = time.time()
        values = {"target": lease.target, "holder": lease.holder, "expires_at": now + lease.seconds, "now": now}
        return await self._database.write(lambda db: db.execute(self._take, values).first() is not None)
