"""The chat completions wire, which nearly every server speaks."""

import secrets
from collections.abc import Sequence
from typing import Any

import httpx

from issuelens.adapters.model.dialect import Body
from issuelens.adapters.model.dialogue import Ending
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
from issuelens.domain.runs import Usage
from issuelens.domain.verdicts import Schema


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
        for choice in (event.get("choices") or [])[:1]:  # Azure's first event has none
            reason = choice.get("finish_reason") or reason or ("stop" if "message" in choice else None)
            _add(reply, calls, choice.get("delta") or choice.get("message") or {})
            if "delta" in choice:
                on_part(*((reply.calls[-1].name, reply.calls[-1].arguments) if reply.calls else ("", reply.text)))
    if reason is None:
        raise httpx.ReadError("The stream ended before the reply did.")
    reply.usage = usage_of(model, counts, "prompt", "completion")
    if reply.ending == "finished":
        reply.ending = ending_of(reason)
    return reply


def ending_of(finish_reason: str | None) -> Ending:
    if (finish_reason or "").startswith(("content_filter", "refusal")):
        return "filtered"
    return "cut" if finish_reason in ("length", "max_tokens", "model_length") else "finished"


def _add(reply: Reply, calls: dict[Any, Call], delta: Json) -> None:
    content = delta.get("content") or ""
    reply.text += content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    if delta.get("refusal"):
        reply.ending = "filtered"
    for name in ("reasoning_content", "reasoning_details"):  # DeepSeek's text and OpenRouter's list
        if piece := delta.get(name):
            reply.extras[name] = reply.extras[name] + piece if name in reply.extras else piece
    for piece in delta.get("tool_calls") or ():
        # Gemini gives its calls no index, and Ollama gave them all the same one. A new id or name starts a new call.
        index, function = piece.get("index"), piece.get("function") or {}
        call = calls.get(index)
        if call is None or (piece["id"] != call.id if piece.get("id") else call.name and function.get("name")):
            reply.calls.append(call := Call(piece.get("id") or f"call_{secrets.token_hex(8)}"))
            calls[index] = call
        call.name = function.get("name") or call.name
        call.arguments += as_text(function.get("arguments"))
        if "extra_content" in piece:
            call.extras["extra_content"] = piece["extra_content"]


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
