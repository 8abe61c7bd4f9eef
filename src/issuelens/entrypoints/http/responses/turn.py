"""Runs one chat turn, keeping the store current so that any process can show, stop or continue it."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec
from opentelemetry.context import Context

from issuelens.application.chat.respond import Reply, Request
from issuelens.application.chat.turn import in_order
from issuelens.domain.errors import IssueLensError, Unreachable
from issuelens.domain.model.attachments import Attachment
from issuelens.entrypoints.http.errors import explained
from issuelens.entrypoints.http.responses.output import Document, ended
from issuelens.entrypoints.http.service import Service
from issuelens.entrypoints.http.work import Cancelled, RunningRequest
from issuelens.ports.conversations import ChatTurn

_RENEWAL_SECONDS = 0.5  # also how soon a cancellation from another process is seen
_KEPT_BYTES = 10 * 1024 * 1024  # the limit on attachments that are kept, since each later turn loads them again


class RunningTurn:
    def __init__(self, service: Service, turn: ChatTurn, request: Request, trace: Context) -> None:
        self.work = RunningRequest[Reply]()
        self._service = service
        self._turn = turn
        self._request = request
        self._trace = trace
        self._stored = turn.document["store"]

    async def start(self) -> asyncio.Task[Document]:
        if self._stored:
            await self._service.conversations.begin(self._turn)
        outcome = asyncio.create_task(self._run())
        self._service.workload.start(self.work, outcome)
        self._service.bodies.hold(self._request.attachments, outcome)
        return outcome

    async def _run(self) -> Document:
        key = (self._turn.owner, self._turn.id)
        renewal = asyncio.create_task(self._renew()) if self._stored else None
        self._service.chats[key] = self.work
        try:
            outcome = await self.work.attempt(self._respond)
            return self._turn.document if self._turn.state == "finished" else await self._finish(outcome)
        finally:
            self._service.chats.pop(key, None)
            if renewal:
                renewal.cancel()

    async def _respond(self) -> Reply:
        async with in_order(self._service.lens, self._turn.owner, self._turn.conversation):
            if self._turn.conversation and not self._turn.document["previous_response_id"]:
                conversation_state = await self._service.conversations.state_of(
                    self._turn.owner, self._turn.conversation
                )
                self._turn = msgspec.structs.replace(self._turn, conversation_state=conversation_state)
            reply = await self._service.respond(await self._remembering(), self.work, self._trace)
            await self._finish(reply)
            return reply

    async def _remembering(self) -> Request:
        """Attachments stay with the conversation until a turn brings others."""
        request, turn = self._request, self._turn
        if request.attachments:
            return replace(request, state=msgspec.structs.replace(turn.conversation_state, attached_to=turn.id))
        sent_with = turn.conversation_state.attached_to
        kept = await self._service.conversations.attachments_of(turn.owner, sent_with) if sent_with else []
        return replace(request, state=turn.conversation_state, earlier_attachments=kept)

    async def _finish(self, outcome: Reply | IssueLensError) -> Document:
        document = ended(self._turn.document, outcome, self.work.usages)
        state = outcome.state if isinstance(outcome, Reply) else self._turn.conversation_state
        changes = {
            "conversation_state": msgspec.structs.replace(state, runs=tuple(self.work.runs)),
            # A turn that got no reply is detached from its conversation, so later turns do not build on it.
            "conversation": self._turn.conversation if isinstance(outcome, Reply) else None,
        }
        self._turn = msgspec.structs.replace(self._turn, state="finished", document=document, **changes)
        if self._stored:
            try:
                kept = _to_keep(self._request.attachments if isinstance(outcome, Reply) else ())
                await self._service.conversations.finish(self._turn, list(kept))
            except Exception as error:
                outcome = replace(outcome, error=explained(error)) if isinstance(outcome, Reply) else outcome
                self._turn = msgspec.structs.replace(self._turn, document=ended(document, outcome, self.work.usages))
        return self._turn.document

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(_RENEWAL_SECONDS)
            with suppress(Unreachable):  # the work meets the same failure, and reports it
                if not await self._service.conversations.renew(self._turn.owner, self._turn.id):
                    self.work.stop(Cancelled())


def _to_keep(attachments: Sequence[Attachment]) -> Iterator[Attachment]:
    room = _KEPT_BYTES
    for each in sorted(attachments, key=lambda each: len(each.data)):
        room -= len(each.data)
        yield each if room >= 0 else Attachment(each.name, "text/plain", b"Too large to keep; it must be sent again.")
