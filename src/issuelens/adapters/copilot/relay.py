"""Carries the runtime's requests to a provider other than Copilot.

The runtime adds sampling and reasoning parameters by the model's name, which many models refuse, and it has no setting
against that. So it hands each request to us. We send what the direct adapter would, and it never sees a credential.
"""

import json
from collections.abc import AsyncIterator, Awaitable, Callable

import httpx
import msgspec
from copilot.copilot_request_handler import CopilotRequestContext, CopilotRequestHandler

from issuelens.adapters.model.dialect import Body
from issuelens.adapters.model.dialogue import parsed
from issuelens.adapters.model.providers import Provider
from issuelens.adapters.model.responses import replayable
from issuelens.adapters.model.turns import Json, OnPart, Reply, as_text
from issuelens.adapters.model.wires import read_reply

_KEPT = ("model", "instructions", "messages", "input", "tools", "stream", "stream_options")


class Relay(CopilotRequestHandler):
    def __init__(self) -> None:
        self.sessions: dict[str | None, Callable[[Body], Awaitable[httpx.Response]]] = {}

    async def send_request(self, request: httpx.Request, ctx: CopilotRequestContext) -> httpx.Response:
        if (send := self.sessions.get(ctx.session_id)) is None:
            return declined()
        body = {name: value for name, value in msgspec.json.decode(request.content).items() if name in _KEPT}
        if "input" in body:
            body |= {"input": replayable(body["input"]), "store": False}
        return await send(body)


async def read(provider: Provider, response: httpx.Response, on_part: OnPart) -> tuple[Reply, httpx.Response]:
    """The reply as we understand it, and a copy for the runtime in which the JSON of each call is mended."""
    headers = {"content-type": response.headers.get("content-type", "application/json")}
    chunks = []

    async def copied() -> AsyncIterator[bytes]:
        async for chunk in response.aiter_bytes():
            chunks.append(chunk)
            yield chunk

    reply = await read_reply(provider, httpx.Response(200, headers=headers, content=copied()), on_part)
    content = b"".join(chunks)
    if reply.calls and reply.ending == "finished" and "json" in headers["content-type"]:
        content = msgspec.json.encode(json.loads(content, object_hook=_mended))
    return reply, httpx.Response(200, headers=headers, content=content)


def _mended(node: Json) -> Json:
    arguments = parsed(as_text(node["arguments"])) if {"name", "arguments"} <= node.keys() else None
    return node if arguments is None else node | {"arguments": as_text(arguments)}


def declined() -> httpx.Response:
    """A status that the runtime does not try again."""
    return httpx.Response(400, json={"error": {"message": "The conversation is over."}})
