"""The Responses protocol, which OpenAI's and Foundry's reasoning models need for tools. The provider stores nothing."""

from collections.abc import Iterable, Sequence

import httpx

from issuelens.adapters.model.dialect import Body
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
from issuelens.domain.model.attachments import Attachment
from issuelens.domain.model.verdicts import Schema

_DELTAS = ("response.function_call_arguments.delta", "response.output_text.delta")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


def request(instructions: str, turns: Sequence[Turn], tools: Sequence[Json], output: Schema | None) -> Body:
    """Turns strict mode off: it is this protocol's default, and allows no optional field in a schema."""
    return {
        "instructions": instructions,
        "input": replayable(item for turn in turns for item in _items(turn)),
        "tools": [{"type": "function", "strict": False, **each} for each in tools] or None,
        "text": output and {"format": {"type": "json_schema", "name": "answer", "strict": False, "schema": output}},
        "stream": True,
        "store": False,
    }


def replayable(items: Iterable[Json]) -> list[Json]:
    """Prepares earlier items for resending.

    The provider stored none, so their ids are dropped, as is reasoning without its content.
    """
    return [
        item if item.get("type") == "reasoning" else {name: value for name, value in item.items() if name != "id"}
        for item in items
        if item.get("type") != "reasoning" or item.get("encrypted_content")
    ]


async def read(response: httpx.Response, on_part: OnPart) -> Reply:
    last, items, name, so_far = None, [], "", ""
    async for event in events(response):
        if event.get("type") == "response.output_item.added":
            name, so_far = event.get("item", {}).get("name") or "", ""
        elif event.get("type") in _DELTAS:
            on_part(name, so_far := so_far + event["delta"])
        elif event.get("type") == "response.output_item.done":
            items.append(event["item"])
        elif event.get("type") in _LAST_EVENTS or "output" in event:
            last = event.get("response", event)
        elif "type" not in event:
            raise Failed(None, "the reply is not in the form of the Responses API")
    if last is None:
        raise httpx.ReadError("The stream ended before the reply did.")
    if last.get("error"):
        raise Failed.in_stream(last["error"])
    reply = Reply(usage_of(last.get("model"), last.get("usage"), "input", "output"))
    if last.get("status") == "incomplete":
        reply.ending = "filtered" if (last.get("incomplete_details") or {}).get("reason") == "content_filter" else "cut"
    for item in last.get("output") or items:
        _add(reply, item)
    return reply


def _add(reply: Reply, item: Json) -> None:
    match item.get("type"):
        case "function_call":
            reply.calls.append(Call(item["call_id"], item["name"], as_text(item.get("arguments"))))
        case "reasoning":
            reply.extras.setdefault("reasoning", []).append(item)
        case "message":
            reply.text += "".join(part.get("text", "") for part in item["content"])
            if any(part.get("type") == "refusal" for part in item["content"]):
                reply.ending = "refused"


def _items(turn: Turn) -> list[Json]:
    match turn:
        case Result(call, text):
            return [{"type": "function_call_output", "call_id": call.id, "output": text}]
        case Message(text, attachments):
            content = [{"type": "input_text", "text": text}, *map(_media, attachments)]
            return [{"type": "message", "role": "user", "content": content}]
    said = [{"type": "message", "role": "assistant", "content": turn.text}] if turn.text else []
    calls = [
        {"type": "function_call", "call_id": each.id, "name": each.name, "arguments": each.arguments}
        for each in turn.calls
    ]
    return [*turn.extras.get("reasoning", ()), *said, *calls]


def _media(attachment: Attachment) -> Json:
    if attachment.media_type == "application/pdf":
        return {"type": "input_file", "filename": attachment.name, "file_data": data_url(attachment)}
    return {"type": "input_image", "image_url": data_url(attachment), "detail": "auto"}
