"""Reads the service's event streams, for its clients. It needs only httpx and httpx-sse."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import httpx
from httpx_sse import EventSource, SSEError

from issuelens.domain.errors import InvalidResponse, LimitExceeded, TimedOut, UpstreamFailed

MAX_LINE_BYTES = 1024 * 1024
MAX_STREAM_BYTES = 8 * 1024 * 1024
_MAX_MESSAGES = 256
Data = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    text: str
    invocation_id: str
    session_id: str


def read_events(response: httpx.Response, *, seconds: float = 1800) -> Iterator[tuple[str, Data]]:
    """Each event's name and its JSON object. The client's read timeout limits silence, and `seconds` the whole."""
    kind = {"content-type": response.headers.get("content-type", "")}
    bounded = httpx.Response(200, headers=kind, content=_bounded(response, seconds))
    bounded.encoding = "utf-8-sig"  # as the format prescribes, whatever charset the header names
    try:
        for event in EventSource(bounded).iter_sse():
            if event.data:
                yield event.event, strict_object(event.data)
    except SSEError:
        raise InvalidResponse("The answer is not an event stream; check that the URL is the agent's.") from None


def read_answer(
    response: httpx.Response, *, seconds: float = 1800, on_event: Callable[[Data], None] | None = None
) -> Answer:
    """The answer to an invocation: the root agent's last message, once the stream has ended well."""
    last: Data = {}
    thinking: dict[str, bool] = {}  # by message id
    for name, event in read_events(response, seconds=seconds):
        if name == "done":
            return _answer(last, thinking.get(str(last.get("messageId")), False), event)
        data = event.get("data", {})
        if not isinstance(data, dict):
            raise InvalidResponse("An event's data is not an object; check that the URL is the agent's.")
        if name == "error" or event.get("type") in ("error", "session.error"):
            raise UpstreamFailed(str(event.get("message") or data.get("message") or "The agent failed; see its log."))
        if on_event:
            on_event(event)
        is_root = not (event.get("agentId") or data.get("parentToolCallId"))
        if is_root and str(event.get("type")).startswith("assistant.message"):
            message_id = str(data.get("messageId"))
            thinking[message_id] = thinking.get(message_id, False) or data.get("phase") in ("analysis", "reasoning")
            if len(thinking) > _MAX_MESSAGES:
                raise LimitExceeded(f"The agent sent more than {_MAX_MESSAGES} messages; ask for less at once.")
            last = data if event["type"] == "assistant.message" else last
    raise InvalidResponse("The stream ended before the agent was done; check what it wrote before trying again.")


def _answer(message: Data, is_thought: bool, done: Data) -> Answer:
    text, invocation_id, session_id = message.get("content"), done.get("invocation_id"), done.get("session_id")
    if not (isinstance(invocation_id, str) and isinstance(session_id, str) and invocation_id and session_id):
        raise InvalidResponse("The stream ended without its ids; check that the URL is the agent's.")
    if not (isinstance(text, str) and text.strip()) or message.get("toolRequests") or is_thought:
        raise InvalidResponse("The agent ended without a final answer; check what it wrote before trying again.")
    return Answer(text, invocation_id, session_id)


def _bounded(response: httpx.Response, seconds: float) -> Iterator[bytes]:
    deadline = time.monotonic() + seconds
    total = unfinished = 0
    for chunk in response.iter_bytes():
        total += len(chunk)
        lengths = [len(line) for line in chunk.replace(b"\r", b"\n").split(b"\n")]
        lengths[0] += unfinished
        unfinished = lengths[-1]
        if total > MAX_STREAM_BYTES or max(lengths) > MAX_LINE_BYTES:
            raise LimitExceeded("The stream is over 8 MiB, or has a line over 1 MiB; ask for less at once.")
        if time.monotonic() > deadline:
            raise TimedOut(f"The agent did not finish in {seconds:g} seconds; check what it wrote before trying again.")
        yield chunk


def strict_object(text: str) -> Data:
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
        json.dumps(value, ensure_ascii=False).encode()  # rejects a lone surrogate, which cannot be printed or stored
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InvalidResponse("An event is not one unambiguous JSON object; check that the URL is the agent's.")
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> Data:
    if len(value := dict(pairs)) != len(pairs):
        raise ValueError("a key is repeated")
    return value
