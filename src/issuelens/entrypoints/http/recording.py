"""Opens the telemetry of each request that may start work, and notes how its connection ends."""

from dataclasses import dataclass

from litestar.datastructures import Headers
from litestar.types import ASGIApp, Message, Receive, ReceiveMessage, Scope, Send
from opentelemetry.trace import get_current_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from issuelens.application.telemetry import Telemetry
from issuelens.domain.telemetry.records import Protocol

_PROTOCOLS: dict[str, Protocol] = {
    "/invocations": "invocations",
    "/responses": "responses",
    "/webhooks/github": "webhook",
}


@dataclass(frozen=True)
class RecordRequests:
    """Middleware."""

    app: ASGIApp
    telemetry: Telemetry

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            await self.app(scope, receive, send)
            return
        protocol = _PROTOCOLS.get(scope["path"].rstrip("/"), "web")
        with self.telemetry.recording(protocol, _trace_id(scope)) as request:
            tally, left = request.tally, False
            tally.transport = "interrupted"

            async def receiving() -> ReceiveMessage:
                nonlocal left
                message = await receive()
                left = left or message["type"] == "http.disconnect"
                return message

            async def sending(message: Message) -> None:
                if message["type"] == "http.response.start":
                    if message["status"] >= 400 and not request.started and protocol != "web":
                        request.reject(message["status"])
                elif not (message.get("more_body") or left or tally.transport == "rejected"):
                    tally.transport = "completed"
                await send(message)

            await self.app(scope, receiving, sending)


def _trace_id(scope: Scope) -> str:
    parent = {"traceparent": Headers.from_scope(scope).get("traceparent", "")}
    trace_id = get_current_span(TraceContextTextMapPropagator().extract(parent)).get_span_context().trace_id
    return f"{trace_id:032x}" if trace_id else ""
