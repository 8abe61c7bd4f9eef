"""The routes under `/responses`."""

import asyncio
import secrets
from contextlib import suppress
from typing import Annotated, Any, Literal

from litestar import Response, Router, delete, get, post
from litestar.params import FromPath, FromQuery, QueryParameter

from issuelens.application.chat.respond import Request, checked_text
from issuelens.application.telemetry import admit
from issuelens.domain.chat.conversation import ConversationState
from issuelens.domain.errors import Conflict, InvalidInput, IssueLensError
from issuelens.entrypoints.http import foundry
from issuelens.entrypoints.http.bodies import HttpRequest, taking
from issuelens.entrypoints.http.responses.input import NewResponse
from issuelens.entrypoints.http.responses.output import Document, ResponseEvents, begun, ended
from issuelens.entrypoints.http.responses.turn import RunningTurn
from issuelens.entrypoints.http.service import Served, Service, event_stream, trace_of
from issuelens.entrypoints.http.work import Cancelled
from issuelens.ports.conversations import ChatTurn

_SECONDS_TO_STOP = 10


@post(status_code=200, operation_class=taking(NewResponse), summary="Take one chat turn, streamed or not")
async def create(request: HttpRequest, service: Served) -> Response[Any]:
    with service.workload.admission():
        async with service.bodies.read(request, NewResponse) as body:
            turn = await _new_turn(request, service, body)
            asked = Request(
                text=checked_text(body.text()),
                user=turn.owner,
                channel="chat",
                attachments=body.attachments(),
                history=body.history(),
                state=turn.conversation_state,
                instructions=body.standing_instructions(),
                conversation=f"{turn.owner}/{turn.thread}",
                call_id=request.headers.get("x-agent-foundry-call-id", ""),
                on_answer=(lambda text: running.work.answering(text)) if body.stream else None,
            )
            running: RunningTurn = RunningTurn(service, turn, asked, trace_of(request))
            outcome = await running.start()
            session_id = turn.document["agent_session_id"]
            admit(outcome, response_id=turn.id, conversation_id=turn.conversation, session_id=session_id)
    work, stream, background = running.work, body.stream, body.background
    del body  # its base64 would otherwise be held for as long as the work takes
    if stream:
        frames = service.frames(work, ResponseEvents(turn.document), outcome)
        return event_stream(frames, None if background else work)
    if background:
        return Response(turn.document)
    departure = asyncio.ensure_future(request.receive())  # after the body, only a disconnection can arrive
    await asyncio.wait((outcome, departure), return_when=asyncio.FIRST_COMPLETED)
    departure.cancel()
    await work.abandon()
    return Response(await asyncio.shield(outcome))


@get("/{response_id:str}", summary="Fetch a response")
async def fetch(
    request: HttpRequest, service: Served, response_id: FromPath[str], stream: FromQuery[bool] = False
) -> Document:
    if stream:
        raise InvalidInput("A stream cannot be resumed; fetch the response without `stream` until it has ended.")
    return _shown(request, await _stored(request, service, response_id))


@delete("/{response_id:str}", status_code=200, summary="Delete a response, stopping it if it is running")
async def remove(request: HttpRequest, service: Served, response_id: FromPath[str]) -> Document:
    turn = await _stored(request, service, response_id)
    await service.conversations.delete(turn.owner, turn.id)
    _stop_here(service, turn)
    return {"id": turn.id, "object": "response", "deleted": True}


@post("/{response_id:str}/cancel", status_code=200, summary="Stop a response that is running")
async def cancel(request: HttpRequest, service: Served, response_id: FromPath[str]) -> Document:
    turn = await _stored(request, service, response_id)
    if (status := _shown(request, turn)["status"]) in ("completed", "failed"):
        raise InvalidInput(f"The response has already {status}; `issuelens undo` reverses what a run changed.")
    await service.conversations.ask_to_stop(turn.owner, turn.id)
    _stop_here(service, turn)
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_STOP):
            while (turn := await service.conversations.get(turn.owner, turn.id)).state == "running":
                await asyncio.sleep(0.05)
    return _shown(request, turn)


@get("/{response_id:str}/input_items", summary="List a response's input")
async def input_items(
    request: HttpRequest,
    service: Served,
    response_id: FromPath[str],
    limit: Annotated[int, QueryParameter(ge=1, le=100)] = 20,
    order: FromQuery[Literal["asc", "desc"]] = "desc",
    after: FromQuery[str | None] = None,
) -> Document:
    items = (await _stored(request, service, response_id)).items[:: 1 if order == "asc" else -1]
    ids = [item["id"] for item in items]
    if after and after not in ids:
        raise InvalidInput("`after` is not an item of this response; give the `last_id` of the page before.")
    start = ids.index(after) + 1 if after else 0
    page = items[start : start + limit]
    ends = {"first_id": page[0]["id"] if page else None, "last_id": page[-1]["id"] if page else None}
    return {"object": "list", "data": page, **ends, "has_more": start + limit < len(items)}


async def _new_turn(request: HttpRequest, service: Service, body: NewResponse) -> ChatTurn:
    if body.background and body.store is False:
        raise InvalidInput("A background response must be stored to be fetched; leave out `store`.")
    conversation = foundry.checked_id(body.conversation_id, "conversation")
    previous_id = foundry.checked_id(body.previous_response_id, "previous_response_id")
    response_id = (
        foundry.header_id(request, "x-agent-response-id")
        or foundry.checked_id(body.response_id, "response_id")
        or foundry.new_id("caresp", previous_id or conversation)
    )
    session_id = (
        foundry.checked_id(body.agent_session_id, "agent_session_id")
        or service.settings.foundry_agent_session_id
        or secrets.token_hex(32)[:63]
    )
    foundry.answer_with(request, {"x-agent-session-id": session_id})
    previous = await _stored(request, service, previous_id) if previous_id else None
    if previous and previous.state == "running":
        raise Conflict(f"Response {previous.id} is still running; wait for it to end, or cancel it.")
    return ChatTurn(
        owner=service.access.user(request),
        id=response_id,
        thread=conversation or (previous.thread if previous else response_id),
        conversation=conversation,
        document=begun(body, response_id, session_id),
        items=body.items(response_id),
        conversation_state=previous.conversation_state if previous else ConversationState(),
    )


async def _stored(request: HttpRequest, service: Service, response_id: str) -> ChatTurn:
    foundry.checked_id(response_id, "response_id")
    return await service.conversations.get(service.access.user(request), response_id)


def _shown(request: HttpRequest, turn: ChatTurn) -> Document:
    foundry.answer_with(request, {"x-agent-session-id": turn.document["agent_session_id"]})
    if turn.state != "lost":
        return turn.document
    lost = IssueLensError("The process that ran this response died; check `issuelens runs`, then ask again.")
    return {**ended(turn.document, lost), "usage": None}


def _stop_here(service: Service, turn: ChatTurn) -> None:
    """Stops the turn if this process runs it. Any other process sees the request to stop in the database."""
    if work := service.chats.get((turn.owner, turn.id)):
        work.stop(Cancelled())


router = Router("/responses", route_handlers=[create, fetch, remove, cancel, input_items])
