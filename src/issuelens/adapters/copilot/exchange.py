"""One conversation. The SDK's callbacks only queue events, so tools, limits and errors run in the caller's task."""

import asyncio
from base64 import b64encode
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import copilot
import httpx
from copilot import session_events as events
from copilot._jsonrpc import JsonRpcError, ProcessExitedError
from copilot.session import Attachment as SdkAttachment

from issuelens.adapters.copilot.relay import declined, read
from issuelens.adapters.model.completions import ending_of
from issuelens.adapters.model.dialect import Body
from issuelens.adapters.model.dialogue import Dialogue, Ending, parsed
from issuelens.adapters.model.endpoint import Endpoint
from issuelens.adapters.model.providers import Provider
from issuelens.adapters.model.schemas import for_tool
from issuelens.adapters.model.turns import Call, Reply, as_text
from issuelens.domain.errors import IssueLensError, Unreachable
from issuelens.domain.model.attachments import Attachment
from issuelens.domain.runs import Usage
from issuelens.ports.model import Conversation, Tool

T = TypeVar("T")
SDK_ERRORS = (JsonRpcError, ProcessExitedError, RuntimeError, OSError)
_PING_SECONDS = 1  # a runtime that dies sends no event
_CONNECTION_ATTEMPTS = 3  # the runtime would go on for over twenty seconds
_POINTLESS_TO_RETRY = (401, 413)
_EMPTY_REPLY = "No response was returned"  # the model is asked again


@dataclass(frozen=True)
class _ToolCall:
    tool: Tool
    arguments: dict[str, Any] | None
    reply: asyncio.Future[copilot.ToolResult]


class Exchange:
    def __init__(self, conversation: Conversation, provider: Provider, is_alive: Callable[[], Awaitable[bool]]) -> None:
        self._conversation = conversation
        self._provider = provider
        self._is_alive = is_alive
        self._inbox: asyncio.Queue[object] = asyncio.Queue()
        self._dialogue = Dialogue(conversation, provider)
        self._relayed = 0
        self._text = ""
        self._ending: Ending = "finished"
        self._unanswered = 0
        self._failed_connections = 0

    def tools(self) -> list[copilot.Tool]:
        return [
            copilot.Tool(
                tool.name,
                tool.description,
                partial(self._on_tool_call, tool),
                for_tool(tool.parameters),
                overrides_built_in_tool=True,  # a name such as `grep` means ours
                skip_permission=True,
                defer="never",
            )
            for tool in self._conversation.tools
        ]

    def on_event(self, event: events.SessionEvent) -> None:
        self._inbox.put_nowait(event.data)

    async def relay(self, endpoint: Endpoint, body: Body) -> httpx.Response:
        """Sends and counts one of the runtime's requests. Its own count omits those whose reply was cut off."""
        try:
            self._relayed += 1
            if self._relayed > self._conversation.max_calls:
                raise self._conversation.out_of_calls()
            reading = partial(read, self._provider, on_part=self._dialogue.hearing)
            reply, response = await endpoint.post(body, reading, self._conversation.on_failure)
        except IssueLensError as error:
            self._inbox.put_nowait(error)
            return declined()
        self._inbox.put_nowait(reply)
        return response

    async def hold(self, opening: Awaitable[copilot.CopilotSession]) -> None:
        conversation, dialogue = self._conversation, self._dialogue
        session = await self._from_runtime(opening)
        blobs = [_blob(each) for each in conversation.attachments]
        await self._from_runtime(session.send(dialogue.warned(conversation.prompt), attachments=blobs))
        reminded = False
        while not await self._until_it_stops():
            message = await dialogue.objection_to(self._text, self._ending)
            if dialogue.finished:
                return
            if message is None:
                if reminded or dialogue.calls_left <= 0:
                    dialogue.give_up(self._text)
                    return
                reminded, message = True, conversation.reminder
            dialogue.require_call()
            await self._from_runtime(session.send(dialogue.warned(message)))

    async def _until_it_stops(self) -> bool:
        """Whether it stopped at a terminal tool."""
        self._text = ""
        # Requests to Copilot bypass `relay`, so only the runtime's events tell of them.
        unseen = self._provider.kind == "copilot"
        calls: dict[str, Call] = {}
        while True:
            match await self._next():
                case _ToolCall() as call:
                    if await self._run(call):
                        return True
                case events.SessionIdleData():
                    return False
                case Reply() as reply:
                    self._heard(reply.usage, reply.ending)
                case events.AssistantUsageData() as usage if unseen:
                    filtered = usage.content_filter_triggered
                    self._heard(_usage(usage), "filtered" if filtered else ending_of(usage.finish_reason))
                case events.SessionCompactionStartData() if unseen:
                    # The runtime has a full context summarised in the background, and sends no usage event for it.
                    self._dialogue.heard(Usage(self._provider.model))
                case events.AssistantMessageData() as message:
                    self._text = message.content
                    self._unanswered = sum(self._dialogue.knows(each.name) for each in message.tool_requests or ())
                case events.AssistantToolCallDeltaData() as delta if unseen:
                    call_so_far = calls.setdefault(delta.tool_call_id, Call(delta.tool_call_id))
                    call_so_far.name = delta.tool_name or call_so_far.name
                    call_so_far.arguments += delta.input_delta
                    if call_so_far.name:
                        self._dialogue.hearing(call_so_far.name, call_so_far.arguments)
                case events.AssistantTurnStartData() if unseen:
                    self._dialogue.require_call()
                case events.ModelCallFailureData() as failure if unseen:
                    self._conversation.on_failure(failure.status_code)
                    self._give_up_if_hopeless(failure)
                case events.SessionErrorData() as error if _EMPTY_REPLY not in error.message:
                    raise self._provider.failure(error.status_code, error.message)
                case IssueLensError() as error:
                    raise error

    async def _next(self) -> object:
        while self._inbox.empty():
            try:
                async with asyncio.timeout(_PING_SECONDS):
                    return await self._inbox.get()
            except TimeoutError:
                if not await self._is_alive():
                    raise _stopped() from None
        return self._inbox.get_nowait()

    async def _on_tool_call(self, tool: Tool, invocation: copilot.ToolInvocation) -> copilot.ToolResult:
        arguments = parsed(as_text(invocation.arguments))
        self._inbox.put_nowait(call := _ToolCall(tool, arguments, asyncio.get_running_loop().create_future()))
        return await call.reply

    def _heard(self, usage: Usage, ending: Ending) -> None:
        self._failed_connections, self._ending = 0, ending
        self._dialogue.heard(usage, ending)

    async def _run(self, call: _ToolCall) -> bool:
        """Runs a tool, and returns whether that ended the conversation.

        Sending the last outstanding result makes the runtime call the model again, so the limit on calls is checked
        first.
        """
        result = await self._dialogue.run(call.tool.name, call.arguments if self._ending == "finished" else None)
        if self._dialogue.finished:
            return True
        self._unanswered -= 1
        if self._unanswered <= 0:
            self._dialogue.require_call()
            result = self._dialogue.warned(result)
        if not call.reply.cancelled():
            call.reply.set_result(copilot.ToolResult(result))
        return False

    def _give_up_if_hopeless(self, failure: events.ModelCallFailureData) -> None:
        if failure.status_code in _POINTLESS_TO_RETRY:
            raise self._provider.failure(failure.status_code, "")
        if failure.failure_kind is events.ModelCallFailureKind.TRANSPORT:
            self._failed_connections += 1
            if self._failed_connections >= _CONNECTION_ATTEMPTS:
                raise self._provider.unreachable()

    async def _from_runtime(self, reply: Awaitable[T]) -> T:
        """Shielded, because the SDK prints a traceback if a reply arrives for a request that was just cancelled."""
        try:
            return await asyncio.shield(reply)
        except JsonRpcError as error:
            raise self._provider.failure(None, error.message) from None
        except SDK_ERRORS:
            raise _stopped() from None


def _stopped() -> Unreachable:
    return Unreachable("The Copilot runtime stopped in the middle of the run; try again, and it will be restarted.")


def _blob(attachment: Attachment) -> SdkAttachment:
    data = b64encode(attachment.data).decode()
    return {"type": "blob", "data": data, "mimeType": attachment.media_type, "displayName": attachment.name}


def _usage(usage: events.AssistantUsageData) -> Usage:
    """The runtime writes zero for a count that the provider did not give."""
    cached = (usage.cache_read_tokens, usage.cache_write_tokens)
    counts = (usage.input_tokens, usage.output_tokens, *cached, usage.reasoning_tokens)
    return Usage(usage.model, *(count or None for count in counts))
