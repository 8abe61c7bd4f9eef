"""Jobs that last as long as the process."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager

from msgspec.structs import replace

from issuelens.domain.clock import now
from issuelens.domain.events.queue import STALLED, SUPERSEDED, JobState, QueueItem, no_such_job
from issuelens.ports.queue import Handler

_POLL_SECONDS = 0.01


class InMemoryQueue:
    def __init__(self) -> None:
        self.jobs: dict[str, QueueItem] = {}
        self._running: dict[str, asyncio.Task[None]] = {}

    async def submit(self, jobs: Sequence[QueueItem]) -> None:
        for job in jobs:
            if job.id not in self.jobs:
                self.jobs |= {old.id: old.done(SUPERSEDED) for old in self.jobs.values() if _replaces(job, old)}
                self.jobs[job.id] = job

    async def checkpoint(self, job: QueueItem) -> None:
        self.jobs[job.id] = replace(self.jobs[job.id], run_id=job.run_id)

    async def listed(self, states: Collection[JobState] = STALLED, limit: int = 100) -> list[QueueItem]:
        return [job for job in reversed(self.jobs.values()) if job.state in states][:limit]

    async def job(self, job_id: str) -> QueueItem:
        return self._change(job_id, lambda job: job)

    async def counts(self) -> dict[JobState, int]:
        return dict(Counter(job.state for job in self.jobs.values()))

    async def retry(self, job_id: str) -> QueueItem:
        return self._change(job_id, QueueItem.retried)

    async def dismiss(self, job_id: str) -> QueueItem:
        return self._change(job_id, QueueItem.dismissed)

    async def run_due(self, handler: Handler) -> None:
        """Until nothing is left but what is parked, or deferred to later."""
        while self._start_due(handler):
            await asyncio.gather(*self._running.values())

    @asynccontextmanager
    async def working(self, handler: Handler, drain_seconds: float = 0) -> AsyncIterator[None]:
        async def poll() -> None:
            while True:
                self._start_due(handler)
                await asyncio.sleep(_POLL_SECONDS)

        polling = asyncio.create_task(poll())
        try:
            yield
        finally:
            polling.cancel()
            if running := list(self._running.values()):
                await asyncio.wait(running, timeout=drain_seconds)
                for task in running:
                    task.cancel()
                await asyncio.wait(running)

    def _change(self, job_id: str, change: Callable[[QueueItem], QueueItem]) -> QueueItem:
        if job_id not in self.jobs:
            raise no_such_job(job_id)
        self.jobs[job_id] = change(self.jobs[job_id])
        return self.jobs[job_id]

    def _start_due(self, handler: Handler) -> bool:
        for job in self.jobs.values():
            is_due = job.state not in ("parked", "done") and (job.not_before or job.created_at) <= now()
            if is_due and job.key not in self._running:
                self.jobs[job.id] = replace(job, state="running", not_before=None)
                self._running[job.key] = asyncio.create_task(self._run(handler, self.jobs[job.id]))
        return bool(self._running)

    async def _run(self, handler: Handler, job: QueueItem) -> None:
        try:
            self.jobs[job.id] = await handler(job)
        finally:
            del self._running[job.key]


def _replaces(new: QueueItem, old: QueueItem) -> bool:
    is_waiting = old.state in ("queued", *STALLED) and not old.run_id
    return is_waiting and bool(new.series) and (old.key, old.series) == (new.key, new.series)
