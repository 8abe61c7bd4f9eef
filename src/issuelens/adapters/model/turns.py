"""The turns of a conversation, and helpers for both wires (the chat completions and Responses protocols)."""

from base64 import b64encode
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import httpx
import msgspec
from httpx_sse import EventSource

from issuelens.adapters.model.dialect import Body
from issuelens.adapters.model.dialogue import Ending
from issuelens.adapters.model.endpoint import MAX_REPLY_BYTES, Failed, whole
from issuelens.domain.model.attachments import Attachment
from issuelens.domain.model.verdicts import Schema
from issuelens.domain.runs import Usage

Json = dict[str, Any]
OnPart = Callable[[str, str], None]
"""Gets a tool's name and its arguments so far. With no name, it gets the reply's text so far."""


@dataclass
class Message:
    """A message that we send to the model."""

    text: str
    attachments: Sequence[Attachment] = ()


@dataclass
class Call:
    id: str
    name: str = ""
    arguments: str = ""
    extras: Json = field(default_factory=dict)
    """What the provider wants back with the call, such as Gemini's signature of its thoughts."""


@dataclass
class Reply:
    usage: Usage
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    ending: Ending = "finished"
    extras: Json = field(default_factory=dict)
    """The model's reasoning, which some providers want back. Nobody else sees it."""
    by_ollama: bool = False


@dataclass
class Result:
    call: Call
    text: str


Turn = Message | Reply | Result


class Wire(Protocol):
    def request(self, instructions: str, turns: Sequence[Turn], tools: Sequence[Json], output: Schema | None) -> Body:
        """Each tool has a name, a description and parameters. `output` asks for structured output."""

    async def read(self, response: httpx.Response, on_part: OnPart) -> Reply: ...


async def events(response: httpx.Response) -> AsyncIterator[Json]:
    """Each event of a stream, or the one object of a server that does not stream."""
    async for data in _data(response):
        try:
            event = msgspec.json.decode(data, type=Json)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise Failed(None, "the reply is not in the form of OpenAI's API") from None
        if event.get("error") or event.get("type") == "error":
            raise Failed.in_stream(event.get("error") or event)
        yield event


async def _data(response: httpx.Response) -> AsyncIterator[str | bytes]:
    if "text/event-stream" not in response.headers.get("content-type", ""):
        yield await whole(response)
        return
    async for event in EventSource(response).aiter_sse():  # to its very end, so that the connection can be used again
        if response.num_bytes_downloaded > MAX_REPLY_BYTES:
            raise Failed(None, "the reply does not end")
        if event.data:
            yield '{"type": "done"}' if event.data == "[DONE]" else event.data


def data_url(attachment: Attachment) -> str:
    return f"data:{attachment.media_type};base64,{b64encode(attachment.data).decode()}"


def as_text(arguments: Any) -> str:
    """Some servers send a call's arguments as an object."""
    if isinstance(arguments, str):
        return arguments
    return "" if arguments is None else msgspec.json.encode(arguments).decode()


def usage_of(model: Any, counts: Json | None, read: str, written: str) -> Usage:
    """The wires differ only in their words for the tokens that were read and written."""
    counts = counts or {}
    cache, output = counts.get(f"{read}_tokens_details") or {}, counts.get(f"{written}_tokens_details") or {}
    found = [counts.get(f"{read}_tokens"), counts.get(f"{written}_tokens")]
    found += [cache.get("cached_tokens"), cache.get("cache_write_tokens"), output.get("reasoning_tokens")]
    return Usage(str(model or ""), *(each if isinstance(each, int) else None for each in found))
