"""Durable work, and how far each repository's events are known to have been seen."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from typing import Protocol

from issuelens.domain.events.queue import STALLED, JobState, QueueItem
from issuelens.domain.events.tasks import Watch

Handler = Callable[[QueueItem], Awaitable[QueueItem]]
"""Returns the job as done, deferred or parked. After a crash it gets the same job again."""


class Queue(Protocol):
    async def submit(self, jobs: Sequence[QueueItem]) -> None:
        """Returns once all are stored. One whose id is known is left as it is."""

    async def checkpoint(self, job: QueueItem) -> None:
        """Stores the running job's `run_id`, for whoever gets it after a crash."""

    async def listed(self, states: Collection[JobState] = STALLED, limit: int = 100) -> list[QueueItem]:
        """Newest first."""

    async def job(self, job_id: str) -> QueueItem: ...

    async def counts(self) -> dict[JobState, int]: ...

    async def retry(self, job_id: str) -> QueueItem:
        """Queues a parked or deferred job now."""

    async def dismiss(self, job_id: str) -> QueueItem:
        """Gives up a parked or deferred job. Its event does not bring it back."""

    def working(self, handler: Handler, drain_seconds: float = 0) -> AbstractAsyncContextManager[None]:
        """Runs jobs until the block ends. Those still running `drain_seconds` later are left for the next worker."""


class Watchlist(Protocol):
    async def add(self, watch: Watch) -> None:
        """Starts watching from now on, unless it is watched already."""

    async def remove(self, watch: Watch) -> None: ...

    async def seen_until(self) -> dict[Watch, datetime]: ...

    async def advance(self, watch: Watch, until: datetime) -> None:
        """Records that events up to `until` have been seen. An earlier time is ignored."""
