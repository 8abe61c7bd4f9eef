"""What the routes share."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from litestar.background_tasks import BackgroundTask
from litestar.di import NamedDependency
from litestar.params import SkipValidation
from litestar.response import Stream
from opentelemetry import context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from issuelens.adapters.store.retention import drop_expired
from issuelens.application.chat.respond import Reply, Request, respond
from issuelens.application.events.queue.intake import Intake
from issuelens.application.events.queue.worker import Worker
from issuelens.application.telemetry import replying
from issuelens.domain.errors import IssueLensError, Unreachable
from issuelens.domain.events.queue import QueueItem
from issuelens.domain.runs import Event, RunSummary
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.http.access import Access, Connection
from issuelens.entrypoints.http.bodies import Bodies
from issuelens.entrypoints.http.work import RunningRequest, Workload
from issuelens.entrypoints.settings import listed
from issuelens.ports.conversations import Conversations

_log = logging.getLogger(__name__)
_KEEP_ALIVE = b": keep-alive\n\n"
_DISPLAY_BYTES = 2 * 1024 * 1024  # clients give up on a stream at 8 MiB, which must leave room for the answer


class StreamView(Protocol):
    def opening(self) -> bytes: ...

    def closing(self, outcome: Any, /) -> Iterable[bytes]: ...

    def view(self, run: RunSummary, event: Event, /) -> Iterable[bytes]: ...

    def answering(self, so_far: str) -> Iterable[bytes]: ...


class Service:
    def __init__(self, container: Container, access: Access) -> None:
        self.access = access
        self.settings = container.settings()
        lens = container.lens()
        self.lens = lens.with_options(replace(lens.options, confined=True))
        """This and `intake` are replaced once the App's owner is known, so do not hold on to either."""
        memory_repositories = listed(self.settings.issuelens_memory_repositories)
        self.intake = Intake(self.lens, container.jobs(), container.watchlist(), memory_repositories)
        self._worker: AsyncExitStack | None = None
        self._switching = asyncio.Lock()
        self.telemetry = container.telemetry()
        self.drop_expired = partial(drop_expired, container.database(), self.settings.issuelens_retention_days)
        self._github = container.github_client
        self.conversations: Conversations = container.conversations()
        self.bodies = Bodies()
        self.workload = Workload[Reply](self.settings.issuelens_max_requests)
        self.chats: dict[tuple[str, str], RunningRequest[Reply]] = {}
        """The chat turns that this process is running, by owner and id."""

    async def find_repositories(self) -> None:
        """If the operator listed no repositories, serves those of the App's owner, once GitHub has said who that is."""
        if self.lens.options.repositories or not self.settings.github_app_id:
            return
        try:
            owner = await self._github().app_owner()
        except IssueLensError as error:
            _log.warning("Nothing can be written until the GitHub App's owner is known: %s", error)
        else:
            self.lens = self.lens.with_options(
                replace(self.lens.options, repositories=(f"{owner}/*",) if owner else ())
            )
            self.intake = replace(self.intake, lens=self.lens)

    async def require_repositories(self, intake: Intake) -> None:
        if self.settings.github_app_id and not intake.lens.options.repositories:
            raise Unreachable("The GitHub App's owner is not known yet; try again, or set ISSUELENS_REPOSITORIES.")

    async def start_jobs(self) -> None:
        """Starts running queued jobs, until `stop_jobs`.

        The first start creates the queue's tables, so call it before submitting.
        """
        async with self._switching:
            if self._worker is None:
                worker, handle = AsyncExitStack(), partial(self.telemetry.attempt, self._handle)
                await worker.enter_async_context(
                    self.intake.jobs.working(handle, self.settings.issuelens_drain_seconds)
                )
                self._worker = worker

    async def stop_jobs(self) -> None:
        async with self._switching:
            self._worker = self._worker or AsyncExitStack()
            await self._worker.aclose()

    async def _handle(self, job: QueueItem) -> QueueItem:
        await self.find_repositories()
        return await Worker(self.intake, partial(self.require_repositories, self.intake)).handle(job)

    async def respond(self, request: Request, work: RunningRequest[Reply], trace: context.Context) -> Reply:
        await self.find_repositories()
        token = context.attach(trace)
        try:
            return await replying(respond(self.lens, request, watch=work.watch))
        finally:
            context.detach(token)

    async def frames(
        self, work: RunningRequest[Reply], view: StreamView, outcome: asyncio.Future[Any]
    ) -> AsyncIterator[bytes]:
        """The whole stream: the work's events and its answer so far, with keep-alives, and then its outcome."""
        yield view.opening()
        room = _DISPLAY_BYTES
        async for seen in work.events(self.settings.sse_keepalive_interval or None):
            frames = b""
            if seen and room > 0:
                frames = b"".join(view.answering(seen) if isinstance(seen, str) else view.view(*seen))
            room -= len(frames)
            if frames or seen is None or room <= 0:
                yield frames or _KEEP_ALIVE
        yield b"".join(view.closing(outcome.result()))


Served = NamedDependency[SkipValidation[Service]]
"""A route's parameter `service: Served` receives it."""


def trace_of(connection: Connection) -> context.Context:
    """Makes the work's spans children of the caller's `traceparent`."""
    return TraceContextTextMapPropagator().extract(connection.headers)


def event_stream(frames: AsyncIterator[bytes], abandoned: RunningRequest[Reply] | None) -> Stream:
    """`abandoned` is the work to give up if the client leaves."""
    return Stream(
        frames,
        media_type="text/event-stream",
        headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"},
        background=BackgroundTask(abandoned.abandon) if abandoned else None,
    )
