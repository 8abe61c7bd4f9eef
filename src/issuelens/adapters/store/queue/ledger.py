"""The queue. A job's row is changed, and its DBOS workflow enqueued, in the same transaction."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import asdict, replace
from sqlalchemy import Connection, Row, bindparam, case, func, select

from issuelens.adapters.store.database import Database, StoreUnavailable
from issuelens.adapters.store.queue.tables import jobs
from issuelens.domain.clock import now
from issuelens.domain.events.queue import STALLED, SUPERSEDED, JobState, QueueItem, no_such_job
from issuelens.ports.queue import Handler

if TYPE_CHECKING:
    from issuelens.adapters.store.queue.scheduler import Scheduler

T = TypeVar("T")
_log = logging.getLogger(__name__)
_FIELDS = [jobs.c[name] for name in QueueItem.__struct_fields__]
_THIS = jobs.c.id == bindparam("job")
_HELD = _THIS & (jobs.c.ticket == bindparam("held"))
_SUPERSEDE = (
    jobs.update()
    .where(jobs.c.key == bindparam("in_key"), jobs.c.series == bindparam("in_series"), ~_THIS)
    .where(jobs.c.state != "running", jobs.c.state != "done", jobs.c.run_id == "")
    .values(state="done", reason=SUPERSEDED, task="", ticket=None, not_before=None)
)
_CRASHES = jobs.c.crashes + case((jobs.c.state == "running", 1), else_=0)
_BEGIN = (
    jobs.update()
    .where(_HELD)
    .values(state=case((_CRASHES > 0, "queued"), else_="running"), not_before=None, crashes=_CRASHES)
    .returning(*_FIELDS)
)
_LONGEST_TURN = 120
_SETTLE = jobs.update().where(_HELD)
_CHANGE = jobs.update().where(_THIS)


class DurableQueue:
    def __init__(self, database: Database, concurrency: int = 16, lease_seconds: float = 30) -> None:
        self._database = database
        self._concurrency = concurrency
        self._lease_seconds = lease_seconds
        self._insert = database.insert(jobs).on_conflict_do_nothing().returning(jobs.c.id)
        self._arrived: list[QueueItem] = []
        self._next_batch: asyncio.Task[None] | None = None
        self._storing = asyncio.Lock()
        self._after_a_crash = asyncio.Lock()

    @cached_property
    def _scheduler(self) -> "Scheduler":
        from issuelens.adapters.store.queue.scheduler import Scheduler  # reading the ledger does not pay for DBOS

        return Scheduler(self._database, self._concurrency, self._lease_seconds)

    async def submit(self, jobs: Sequence[QueueItem]) -> None:
        """Stores jobs in batches, so that a burst of webhooks shares one flush to disk."""
        self._arrived += jobs
        self._next_batch = self._next_batch or asyncio.create_task(self._store_batch())
        await asyncio.shield(self._next_batch)

    async def checkpoint(self, job: QueueItem) -> None:
        await self._database.write(lambda db: db.execute(_CHANGE, {"job": job.id, "run_id": job.run_id}).close())

    async def listed(self, states: Collection[JobState] = STALLED, limit: int = 100) -> list[QueueItem]:
        query = select(*_FIELDS).where(jobs.c.state.in_(states)).order_by(jobs.c.created_at.desc()).limit(limit)
        return await self._database.read(lambda db: [_job(row) for row in db.execute(query)])

    async def job(self, job_id: str) -> QueueItem:
        query = select(*_FIELDS).where(jobs.c.id == job_id)
        if job_id.isalnum() and (row := await self._database.read(lambda db: db.execute(query).first())):
            return _job(row)
        raise no_such_job(job_id)

    async def counts(self) -> dict[JobState, int]:
        query = select(jobs.c.state, func.count()).group_by(jobs.c.state)
        return await self._database.read(lambda db: {state: count for state, count in db.execute(query)})  # noqa: C416

    async def retry(self, job_id: str) -> QueueItem:
        return await self._change(job_id, QueueItem.retried)

    async def dismiss(self, job_id: str) -> QueueItem:
        return await self._change(job_id, QueueItem.dismissed)

    @asynccontextmanager
    async def working(self, handler: Handler, drain_seconds: float = 0) -> AsyncIterator[None]:
        async with self._scheduler.consuming(partial(self._run, handler), drain_seconds):
            yield

    async def _store_batch(self) -> None:
        def store(connection: Connection) -> None:
            for job in sorted(batch, key=lambda job: job.key):  # so that all nodes lock rows in one order
                ticket = self._scheduler.new_ticket()
                if connection.execute(self._insert, {**asdict(job), "ticket": ticket}).first():
                    if job.series:
                        connection.execute(_SUPERSEDE, {"job": job.id, "in_key": job.key, "in_series": job.series})
                    self._scheduler.add(connection, job, ticket)

        async with self._storing:
            batch, self._arrived, self._next_batch = self._arrived, [], None
            await self._database.write(store, durable=True)
        self._scheduler.wake()

    async def _change(self, job_id: str, change: Callable[[QueueItem], QueueItem]) -> QueueItem:
        queue = self._scheduler

        def write(connection: Connection) -> QueueItem:
            ticket = queue.new_ticket()
            # Writing first locks the row. If the change is refused, the error rolls this back.
            found = connection.execute(_CHANGE.returning(*_FIELDS), {"job": job_id, "ticket": ticket}).first()
            if found is None:
                raise no_such_job(job_id)
            job = change(_job(found))
            connection.execute(_CHANGE, {"job": job_id, **asdict(job)})
            if job.state == "queued":
                queue.add(connection, job, ticket)
            return job

        if not job_id.isalnum():
            raise no_such_job(job_id)
        return await self._database.write(write)

    async def _run(self, handler: Handler, job_id: str, ticket: str) -> None:
        held = {"job": job_id, "held": ticket}
        row = await self._insist(lambda db: db.execute(_BEGIN, {**held, "updated_at": now()}).first())
        if row is None:
            return
        try:
            job = await (self._alone(handler, _job(row), held) if row.crashes else handler(_job(row)))
        except asyncio.CancelledError:
            with suppress(StoreUnavailable):  # an orderly stop is no crash
                await self._database.write(lambda db: db.execute(_SETTLE, {**held, "state": "queued"}).close())
            raise

        def settle(connection: Connection) -> None:
            following = self._scheduler.new_ticket() if job.state == "deferred" else None
            if connection.execute(_SETTLE, {**held, **asdict(job), "ticket": following}).rowcount and following:
                self._scheduler.add(connection, job, following)

        await self._insist(settle)

    async def _alone(self, handler: Handler, job: QueueItem, held: dict[str, str]) -> QueueItem:
        """Runs jobs that a crash interrupted one at a time, so that a second crash is blamed on the right one."""
        async with AsyncExitStack() as turn:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_TURN):
                    await turn.enter_async_context(self._after_a_crash)
            await self._insist(lambda db: db.execute(_SETTLE, {**held, "state": "running"}).close())
            return await handler(replace(job, state="running"))

    async def _insist(self, work: Callable[[Connection], T]) -> T:
        """Retries a write until the database is back. Without it, a job cannot even be marked as deferred."""
        while True:
            try:
                return await self._database.write(work)
            except StoreUnavailable as error:
                _log.warning("A job waits for the database. %s", error)
                await asyncio.sleep(self._lease_seconds / 3)


def _job(row: Row[Any]) -> QueueItem:
    return QueueItem(**row._mapping)
