"""The two protocols that ISSUELENS_MODEL_WIRE chooses between."""

import httpx
from msgspec.structs import replace

from issuelens.adapters.model import completions, responses
from issuelens.adapters.model.endpoint import Failed
from issuelens.adapters.model.providers import Provider, WireName
from issuelens.adapters.model.turns import OnPart, Reply, Wire

WIRES: dict[WireName, Wire] = {"completions": completions, "responses": responses}


async def read_reply(provider: Provider, response: httpx.Response, on_part: OnPart) -> Reply:
    try:
        reply = await WIRES[provider.wire].read(response, on_part)
    except (AttributeError, LookupError, TypeError):
        raise Failed(None, "the reply is not in the form of OpenAI's API") from None
    reply.usage = replace(reply.usage, model=reply.usage.model or provider.model)
    return reply
