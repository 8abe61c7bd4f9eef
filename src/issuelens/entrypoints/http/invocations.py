"""`POST /invocations`: one stateless task, answered as a stream."""

import asyncio
import uuid
from dataclasses import replace
from functools import partial
from typing import Annotated

from litestar import post
from litestar.response import Stream
from msgspec import Meta, Struct

from issuelens.application.chat.respond import Reply, Request, Trigger, checked_text
from issuelens.application.telemetry import admit
from issuelens.domain.errors import InvalidInput
from issuelens.domain.refs import parse_repository
from issuelens.entrypoints.http import foundry
from issuelens.entrypoints.http.attachments import Encoded, decoded, not_inline
from issuelens.entrypoints.http.bodies import HttpRequest, taking
from issuelens.entrypoints.http.service import Served, event_stream, trace_of
from issuelens.entrypoints.http.session_events import SessionEvents
from issuelens.entrypoints.http.work import RunningRequest


class Blob(Struct, frozen=True, rename="camel"):
    type: Annotated[str, Meta(description="Only `blob` is taken.")] = "blob"
    data: Annotated[str | None, Meta(description="Base64, without a data-URL prefix.")] = None
    mime_type: str = ""
    display_name: Annotated[str, Meta(max_length=255)] | None = None


class Invocation(Struct, frozen=True):
    input: Annotated[str, Meta(description="The task. Required unless `event` is given.")] = ""
    attachments: list[Blob] | None = None
    event: Trigger | None = None


@post(
    "/invocations",
    status_code=200,
    media_type="text/event-stream",
    operation_class=taking(Invocation),
    summary="Run one task and stream its events",
)
async def invoke(request: HttpRequest, service: Served) -> Stream:
    invocation_id = foundry.header_id(request, "x-agent-invocation-id") or str(uuid.uuid4())
    session_id = (
        foundry.checked_id(request.query_params.get("agent_session_id"), "agent_session_id")
        or service.settings.foundry_agent_session_id
        or str(uuid.uuid4())
    )
    foundry.answer_with(request, {"x-agent-invocation-id": invocation_id, "x-agent-session-id": session_id})
    with service.workload.admission():
        async with service.bodies.read(request, Invocation) as body:
            task = _task(body, service.access.user(request))
        work = RunningRequest[Reply]()
        task = replace(task, on_answer=work.answering)
        outcome = asyncio.create_task(work.attempt(partial(service.respond, task, work, trace_of(request))))
        service.workload.start(work, outcome)
        admit(outcome, invocation_id=invocation_id, session_id=session_id)
        service.bodies.hold(task.attachments, outcome)
    return event_stream(service.frames(work, SessionEvents(invocation_id, session_id), outcome), work)


def _task(body: Invocation, user: str) -> Request:
    if body.event:
        parse_repository(body.event.repository)
        if body.attachments:
            raise InvalidInput("An event takes no attachments; send them with `input` instead.")
    elif not body.input.strip():
        raise InvalidInput("The body has no task; send `input` with the task as text, or an `event`.")
    attachments = decoded([_encoded(blob, place) for place, blob in enumerate(body.attachments or (), 1)])
    return Request(checked_text(body.input), user, "invocation", attachments, event=body.event)


def _encoded(blob: Blob, place: int) -> Encoded:
    name = blob.display_name or f"attachment {place}"
    if blob.type != "blob" or blob.data is None:
        raise not_inline(name)
    return Encoded(name, blob.mime_type, blob.data)
