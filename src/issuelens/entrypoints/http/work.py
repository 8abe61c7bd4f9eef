"""Runs each request's work in its own task, so that a dropped connection cannot stop it in the middle of a write."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from issuelens.application.telemetry import answer_began
from issuelens.domain.errors import IssueLensError, RateLimited, Unreachable
from issuelens.domain.runs import Event, Intended, ModelCalled, Receipted, RunSummary, Settled, Usage
from issuelens.entrypoints.http.errors import explained

T = TypeVar("T")
Seen = tuple[RunSummary, Event] | str
"""A run's event, or the answer so far."""
_SECONDS_FOR_A_WRITE = 5


class Cancelled(IssueLensError):
    def __init__(self) -> None:
        super().__init__("The request was cancelled; `issuelens runs` shows what it had written by then.")


class RunningRequest(Generic[T]):
    """Watches the runs of one request."""

    def __init__(self) -> None:
        self.usages: list[Usage] = []
        self.runs: list[str] = []
        self._events: asyncio.Queue[Seen | None] = asyncio.Queue()
        self._writing: set[str] = set()
        self._has_written = False
        self._stopped_by: IssueLensError | None = None
        self._stoppable: asyncio.Future[T] | None = None

    async def attempt(self, work: Callable[[], Awaitable[T]]) -> T | IssueLensError:
        """Returns the result of `work`, or the error that ended it. `stop` cancels only this part of a request."""
        if self._stopped_by:
            return self._stopped_by
        self._stoppable = asyncio.ensure_future(work())
        try:
            return await self._stoppable
        except asyncio.CancelledError:
            if self._stopped_by is None:
                raise
            return self._stopped_by
        except Exception as error:
            return explained(error)

    def watch(self, run: RunSummary, event: Event) -> None:
        self._events.put_nowait((run, event))
        if run.id not in self.runs:
            self.runs.append(run.id)
        match event:
            case ModelCalled(usage=usage):
                self.usages.append(usage)
            case Intended():
                self._has_written = True
                self._writing.add(run.id)
            case Receipted() | Settled() if run.id in self._writing:
                self._writing.remove(run.id)
                if self._stopped_by and not self._writing:
                    self.interrupt()

    def answering(self, so_far: str) -> None:
        answer_began()
        self._events.put_nowait(so_far)

    async def events(self, quiet_seconds: float | None) -> AsyncIterator[Seen | None]:
        """Yields events until `close`, and None after each `quiet_seconds` without one."""
        while True:
            try:
                async with asyncio.timeout(quiet_seconds):
                    event = await self._events.get()
            except TimeoutError:
                yield None
                continue
            if event is None:
                return
            yield event

    def close(self) -> None:
        self._events.put_nowait(None)

    def stop(self, why: IssueLensError) -> None:
        """Cancels the work, but first lets a write in progress finish, so that its outcome is known."""
        if self._stopped_by is None:
            self._stopped_by = why
            if not self._writing:
                self.interrupt()

    async def abandon(self) -> None:
        """The client has gone. Work that has begun to write is finished, rather than left half done."""
        if not self._has_written:
            self.stop(Cancelled())

    def interrupt(self) -> None:
        if self._stoppable:
            self._stoppable.cancel()
            self._stoppable = None


class Workload(Generic[T]):
    """All the work of one process."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._arriving = 0
        self._running: dict[asyncio.Future[object], RunningRequest[T]] = {}
        self._draining = False

    @contextmanager
    def admission(self) -> Iterator[None]:
        """Counts a request while it is still being read, so that an overload is refused before the body is read."""
        if self._draining:
            raise RateLimited("The service is shutting down; try again shortly.", retry_after=5)
        if self._arriving + len(self._running) >= self._capacity:
            raise RateLimited(f"The service is busy with {self._capacity} requests; try again shortly.", retry_after=2)
        self._arriving += 1
        try:
            yield
        finally:
            self._arriving -= 1

    def start(self, work: RunningRequest[T], whole: Awaitable[object]) -> None:
        task = asyncio.ensure_future(whole)
        self._running[task] = work
        task.add_done_callback(lambda done: self._running.pop(done).close())

    async def drain(self, seconds: float) -> None:
        """Admits no more, lets the rest finish, and after `seconds` stops it."""
        self._draining = True
        await self._idle(seconds)
        for work in self._running.values():
            work.stop(Unreachable("The service shut down before the work was done; send the request again."))
        await self._idle(_SECONDS_FOR_A_WRITE)
        for work in self._running.values():
            work.interrupt()
        await self._idle(_SECONDS_FOR_A_WRITE)

    async def _idle(self, seconds: float) -> None:
        deadline = asyncio.get_running_loop().time() + seconds
        while (self._running or self._arriving) and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(0.02)
