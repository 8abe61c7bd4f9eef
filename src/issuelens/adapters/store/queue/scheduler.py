"""DBOS: one workflow for each attempt at a job, one at a time for each key, on any node that is alive."""

import asyncio
import logging
import math
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from typing import Any

from dbos import DBOS, DBOSClient, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import Connection, select

from issuelens.adapters.store.database import Database, StoreUnavailable
from issuelens.adapters.store.queue.tables import nodes
from issuelens.domain.clock import now
from issuelens.domain.events.queue import QueueItem

Attempt = Callable[[str, str], Coroutine[Any, Any, None]]
_log = logging.getLogger(__name__)
# Stored with each workflow: changing one of these strands the jobs in flight, and blocks their keys.
_APPLICATION, _VERSION, _WORKFLOW = "issuelens", "1", "attempt"
_QUEUE, _QUEUE_FOR_PEOPLE = "jobs", "requests"
_POLL_SECONDS = 0.1
_DELETED_AT_ONCE = 500
_LOOK_SECONDS, _BUSY_SHARE, _LONGEST_WAIT_SECONDS = 0.02, 0.5, 1


class Scheduler:
    def __init__(self, database: Database, concurrency: int, lease_seconds: float) -> None:
        self._database = database
        self._concurrency = concurrency
        self._lease_seconds = lease_seconds
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=_APPLICATION,
            lazy=True,
        )
        self._node = ""
        self._is_consuming = False
        self._running: set[asyncio.Task[Any]] = set()
        self._started: set[asyncio.Task[Any]] = set()
        """The tasks in `_running` that have passed `_wait_for_a_lull`."""
        self._starting = asyncio.Lock()
        self._ended: list[str] = []
        self._ended_earlier: list[str] = []

    @staticmethod
    def new_ticket() -> str:
        """Starts with the time: where DBOS's own clock is coarse, it takes workflows in the order of their ids."""
        return f"{time.time_ns()}-{secrets.token_hex(4)}"

    def add(self, connection: Connection, job: QueueItem, ticket: str) -> None:
        options = EnqueueOptions(
            workflow_name=_WORKFLOW,
            queue_name=_QUEUE_FOR_PEOPLE if job.goes_first else _QUEUE,
            app_version=_VERSION,
            workflow_id=ticket,
            queue_partition_key=job.key,
        )
        if job.not_before:
            options["delay_seconds"] = max((job.not_before - now()).total_seconds(), 0)
        self._client.enqueue_in_transaction(connection, options, job.id, ticket)

    def wake(self) -> None:
        """Makes an idle node look for jobs now. A busy node waits for its next poll, and so claims them in batches."""
        if self._is_consuming and not self._running:
            DBOS.wake_queue(_QUEUE)
            DBOS.wake_queue(_QUEUE_FOR_PEOPLE)

    @asynccontextmanager
    async def consuming(self, attempt: Attempt, drain_seconds: float) -> AsyncIterator[None]:
        """Runs jobs during the block. DBOS is global, so a process can be in only one such block at a time."""
        self._node = secrets.token_hex(8)
        await self._beat()
        loop = asyncio.get_running_loop()

        def workflow(job_id: str, ticket: str) -> None:
            asyncio.run_coroutine_threadsafe(self._attempt(attempt, job_id, ticket), loop).result()

        # Separate tasks, because DBOS blocks while the database is down, and that must not hold up the heartbeat.
        chores = [asyncio.create_task(self._regularly(chore)) for chore in (self._beat, self._tidy)]
        try:
            await asyncio.to_thread(self._launch, workflow)
            self._is_consuming = True
            yield
        finally:
            self._is_consuming = False
            # Before any attempt is cancelled, so that DBOS records no end for it, and another node takes it over.
            patience = math.ceil(drain_seconds) if self._running else 0
            await asyncio.to_thread(DBOS.destroy, destroy_registry=True, workflow_completion_timeout_sec=patience)
            for task in (unfinished := [*chores, *self._running]):
                task.cancel()
            await asyncio.wait(unfinished)
            with suppress(StoreUnavailable):  # its heartbeat runs out instead
                await self._database.write(lambda db: db.execute(nodes.delete().where(nodes.c.id == self._node)))

    def _launch(self, workflow: Callable[[str, str], None]) -> None:
        config = DBOSConfig(
            name=_APPLICATION,
            application_version=_VERSION,
            executor_id=self._node,
            system_database_url=self._database.engine.url.render_as_string(),
            system_database_engine=self._database.engine,
            serializer=DBOSPortableJSONSerializer(),
            use_listen_notify=False,
            enable_otlp=False,
            log_level="WARNING",
        )
        DBOS(config=config)
        DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=None)(workflow)  # the ledger counts, and parks
        DBOS.launch()
        for queue in (_QUEUE, _QUEUE_FOR_PEOPLE):
            DBOS.register_queue(
                queue, partition_concurrency=1, worker_concurrency=self._concurrency, polling_interval_sec=_POLL_SECONDS
            )
        self._take_over()

    async def _attempt(self, attempt: Attempt, job_id: str, ticket: str) -> None:
        task = asyncio.current_task()
        assert task
        self._running.add(task)
        try:
            async with self._starting:
                await self._wait_for_a_lull()
                self._started.add(task)
            await attempt(job_id, ticket)
            self._ended.append(ticket)
        finally:
            self._running.remove(task)
            self._started.discard(task)

    async def _wait_for_a_lull(self) -> None:
        """Delays a new job while the CPU is busy. It would finish no sooner, and would slow the replies to webhooks."""
        give_up = time.monotonic() + _LONGEST_WAIT_SECONDS
        while self._started and (began := time.monotonic()) < give_up:
            used = time.process_time()
            await asyncio.wait(self._started, timeout=_LOOK_SECONDS)
            # A late return counts as busy too, since other processes may be what takes the core.
            busy = max(time.process_time() - used, time.monotonic() - began - _LOOK_SECONDS)
            if busy < _LOOK_SECONDS * _BUSY_SHARE:
                return

    async def _regularly(self, chore: Callable[[], Awaitable[None]]) -> None:
        while True:
            await asyncio.sleep(self._lease_seconds / 3)
            try:
                await chore()
            except StoreUnavailable as error:
                _log.warning("The queue's upkeep is waiting for the database. %s", error)
            except Exception:
                _log.exception("The queue's upkeep failed, and will be tried again.")

    async def _tidy(self) -> None:
        if self._is_consuming:
            await asyncio.to_thread(self._take_over)
            await asyncio.to_thread(self._delete_ended, self._ended_earlier)
            self._ended_earlier, self._ended = self._ended, []

    async def _beat(self) -> None:
        alive = {"alive_until": now() + timedelta(seconds=self._lease_seconds)}
        upsert = self._database.upsert(nodes, "alive_until")

        def beat(connection: Connection) -> None:
            connection.execute(upsert, {"id": self._node, **alive})
            connection.execute(nodes.delete().where(nodes.c.alive_until < now() - timedelta(days=1)))

        await self._database.write(beat)

    def _take_over(self) -> None:
        """Recovers the jobs of dead nodes. Nodes are listed last, so that one that has just started counts as alive."""
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        alive = self._database.transact(
            lambda db: set(db.scalars(select(nodes.c.id).where(nodes.c.alive_until > now())))
        )
        if dead := {each.executor_id for each in pending if each.executor_id} - alive - {self._node}:
            _log.warning("Took over %d jobs of stopped nodes.", len(DBOS.recover_workflows(list(dead))))

    def _delete_ended(self, ours: list[str]) -> None:
        """Deletes finished workflows, since our own table records the jobs.

        `ours` covers those whose end DBOS failed to record, as on a full disk, and which would block their key.
        """
        others = DBOS.list_workflows(status="SUCCESS", limit=_DELETED_AT_ONCE, load_input=False, load_output=False)
        tickets = list({*ours, *(each.workflow_id for each in others)})
        for start in range(0, len(tickets), _DELETED_AT_ONCE):
            DBOS.delete_workflows(tickets[start : start + _DELETED_AT_ONCE])
