"""Gathers the runs of one request into one record. A context variable carries it, so roles need not."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from issuelens.application.exchange import Reply
from issuelens.domain.clock import now
from issuelens.domain.events.queue import QueueItem
from issuelens.domain.runs import Event, RunSummary
from issuelens.domain.telemetry.records import Common, Protocol, Record, RequestRejected, RunStarted
from issuelens.domain.telemetry.view import Tally
from issuelens.ports.telemetry import Sink

_log = logging.getLogger(__name__)
_current: ContextVar["RequestTelemetry | None"] = ContextVar("request_telemetry", default=None)


class RequestTelemetry:
    """Sends nothing unless started or rejected. Its record goes out once the connection and the work have ended."""

    def __init__(self, common: Common, sinks: Sequence[Sink]) -> None:
        self.common = common
        self.tally = Tally(now())
        self.started = False
        self._sinks = sinks
        self._open_parts = 1

    def start(self, **ids: str | None) -> None:
        if not self.started:
            self.started = True
            self.common = replace(self.common, **ids)
            self._send([RunStarted()])

    def reject(self, http_status: int) -> None:
        self.tally.transport = self.tally.execution = "rejected"
        self._send([RequestRejected(http_status=http_status)])

    def wait_for(self, work: asyncio.Future[Any]) -> None:
        self._open_parts += 1
        work.add_done_callback(lambda _: self.end_part())

    def end_part(self) -> None:
        self._open_parts -= 1
        if not self._open_parts and (self.started or self.tally.execution == "rejected"):
            self._send(self.tally.records(now()))

    def _send(self, records: Iterable[Record]) -> None:
        with _harmless():
            for record in records:
                for sink in self._sinks:
                    with _harmless():
                        sink(self.common, record)


@dataclass(frozen=True)
class Telemetry:
    sinks: Sequence[Sink] = ()
    release: str = "unknown"

    @contextmanager
    def recording(self, protocol: Protocol, trace_id: str = "") -> Iterator[RequestTelemetry]:
        trace_id = trace_id or secrets.token_hex(16)
        common = Common(run_id=secrets.token_hex(8), run_trace_id=trace_id, protocol=protocol, release=self.release)
        token = _current.set(request := RequestTelemetry(common, self.sinks))
        try:
            yield request
        finally:
            _current.reset(token)
            request.end_part()

    async def attempt(self, handle: Callable[[QueueItem], Awaitable[QueueItem]], job: QueueItem) -> QueueItem:
        """Records one attempt at a job."""
        if not self.sinks:
            return await handle(job)
        with self.recording("webhook") as request:
            request.start(job_id=job.id, job_kind=job.kind)
            request.tally.transport, request.tally.execution = "completed", "cancelled"
            job = await handle(job)
            request.tally.job_state = job.state
            request.tally.execution = "completed" if job.state == "done" else "failed"
            return job


def watch(run: RunSummary, event: Event) -> None:
    if request := _current.get():
        with _harmless():
            request.start()
            request.tally.see(run, event)


def admit(work: asyncio.Future[Any], **ids: str | None) -> None:
    """Notes that the request was accepted. `work` counts as cancelled until `replying` records its end."""
    if request := _current.get():
        request.start(**ids)
        request.tally.execution = "cancelled"
        request.wait_for(work)


async def replying(work: Awaitable[Reply]) -> Reply:
    """Notes how the request's work ends."""
    if (request := _current.get()) is None:
        return await work
    try:
        reply = await work
    except Exception as error:
        request.tally.fail(error)
        raise
    request.tally.execution, request.tally.replied = "completed", request.tally.replied or now()
    if reply.error:
        request.tally.fail(reply.error)
    return reply


def answer_began() -> None:
    if request := _current.get():
        request.tally.replied = request.tally.replied or now()


def current_run_id() -> str | None:
    request = _current.get()
    return request.common.run_id if request else None


@contextmanager
def _harmless() -> Iterator[None]:
    try:
        yield
    except Exception:
        _log.exception("Some telemetry was lost; the work itself goes on.")
