"""The chat completions protocol, which nearly every server supports."""

import secrets
from collections.abc import Sequence
from typing import Any

import httpx

from issuelens.adapters.model.dialect import Body
from issuelens.adapters.model.dialogue import Ending, parsed
from issuelens.adapters.model.endpoint import Failed
from issuelens.adapters.model.turns import (
    Call,
    Json,
    Message,
    OnPart,
    Reply,
    Result,
    Turn,
    as_text,
    data_url,
    events,
    usage_of,
)
from issuelens.domain.model.verdicts import Schema
from issuelens.domain.runs import Usage

_ENDINGS: dict[str, Ending] = {
    "content_filter": "filtered",
    "safety": "filtered",
    "refusal": "refused",
    "function_call_filter": "garbled",
    "length": "cut",
    "max_tokens": "cut",
    "model_length": "cut",
}


def request(instructions: str, turns: Sequence[Turn], tools: Sequence[Json], output: Schema | None) -> Body:
    return {
        "messages": [{"role": "system", "content": instructions}, *map(_message, turns)],
        "tools": [{"type": "function", "function": each} for each in tools] or None,
        "response_format": output and {"type": "json_schema", "json_schema": {"name": "answer", "schema": output}},
        "stream": True,
        "stream_options": {"include_usage": True},
    }


async def read(response: httpx.Response, on_part: OnPart) -> Reply:
    reply, calls = Reply(Usage("")), dict[Any, Call]()
    model = counts = reason = None
    async for event in events(response):
        if event.get("type") == "done":  # not every server gives a reason for stopping
            reason = reason or "stop"
        elif not event.keys() & {"choices", "usage", "type"}:  # Anthropic's pings have only a type
            raise Failed(None, "the reply is not a chat completion")
        model, counts = event.get("model") or model, event.get("usage") or counts
        reply.by_ollama |= event.get("system_fingerprint") == "fp_ollama"
        for choice in (event.get("choices") or [])[:1]:  # Azure's first event has none
            reason = choice.get("finish_reason") or reason or ("stop" if "message" in choice else None)
            _add(reply, calls, choice.get("delta") or choice.get("message") or {})
            if "delta" in choice:
                on_part(*((reply.calls[-1].name, reply.calls[-1].arguments) if reply.calls else ("", reply.text)))
    if reason is None:
        raise httpx.ReadError("The stream ended before the reply did.")
    if reason == "error":  # OpenRouter, when its provider fails in the middle of a reply
        raise Failed(502, "the reply ended in an error")
    reply.usage = usage_of(model, counts, "prompt", "completion")
    if reply.ending == "finished":
        reply.ending = ending_of(reason)
    return reply


def ending_of(finish_reason: str | None) -> Ending:
    """Gemini adds a detail after a colon."""
    return _ENDINGS.get((finish_reason or "").partition(":")[0].lower(), "finished")


def _add(reply: Reply, calls: dict[Any, Call], delta: Json) -> None:
    content = delta.get("content") or ""
    reply.text += content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    if delta.get("refusal"):
        reply.ending = "refused"
    for name in ("reasoning_content", "reasoning_details"):  # DeepSeek's text and OpenRouter's list
        if piece := delta.get(name):
            reply.extras[name] = reply.extras[name] + piece if name in reply.extras else piece
    for piece in delta.get("tool_calls") or ():
        index, function = piece.get("index"), piece.get("function") or {}
        call = calls.get(index)
        if call is None or _starts_another(call, piece.get("id"), function):
            reply.calls.append(call := Call(piece.get("id") or f"call_{secrets.token_hex(8)}"))
            calls[index] = call
        call.name = function.get("name") or call.name
        call.arguments += as_text(function.get("arguments"))
        if "extra_content" in piece:
            call.extras["extra_content"] = piece["extra_content"]


def _starts_another(call: Call, piece_id: str | None, function: Json) -> bool:
    """Some servers give two calls the same index, or none. Others repeat the name, or make a new id, in each piece."""
    name = function.get("name")
    if piece_id == call.id or not (piece_id or name):
        return False
    if name and call.name and (piece_id or name != call.name):
        return True
    return bool(call.arguments and function.get("arguments")) and parsed(call.arguments, mend=False) is not None


def _message(turn: Turn) -> Json:
    match turn:
        case Result(call, text):
            return {"role": "tool", "tool_call_id": call.id, "content": text}
        case Message(text, attachments):
            images = [{"type": "image_url", "image_url": {"url": data_url(each)}} for each in attachments]
            return {"role": "user", "content": [{"type": "text", "text": text}, *images] if images else text}
        case Reply(calls=[]):
            return {"role": "assistant", "content": turn.text}
    calls = [
        {"id": each.id, "type": "function", "function": {"name": each.name, "arguments": each.arguments}, **each.extras}
        for each in turn.calls
    ]
    return {"role": "assistant", "content": turn.text.strip() or None, "tool_calls": calls, **turn.extras}
