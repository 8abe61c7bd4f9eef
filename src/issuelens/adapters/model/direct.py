"""The `Model` port, straight to an OpenAI-compatible server. It needs no runtime and no download."""

import asyncio
from collections.abc import Sequence
from functools import partial

from issuelens.adapters.model.attachments import with_attachments
from issuelens.adapters.model.dialect import Body, output_tokens
from issuelens.adapters.model.dialogue import Dialogue, parsed
from issuelens.adapters.model.endpoint import CannotCallTools, Endpoint
from issuelens.adapters.model.providers import Provider
from issuelens.adapters.model.schemas import for_output, for_tool
from issuelens.adapters.model.turns import Message, Reply, Result, Turn, as_text, data_url
from issuelens.adapters.model.wires import WIRES, read_reply
from issuelens.domain.errors import LimitExceeded
from issuelens.domain.prompts import size, trim
from issuelens.ports.model import Conversation

_BYTES_PER_TOKEN = 3  # of code and JSON
_LEAST_RESULT_BYTES = 2000
_LEFT_OUT = "[This result was left out to make room. Call the tool again if you still need it.]"
_SHORTENED = "\n[This result was shortened to fit. Ask for a smaller part.]"
_AS_JSON = "You have no tools here. Reply with nothing but your answer, as one JSON object in this shape:"


class DirectModel:
    def __init__(self, provider: Provider, context_tokens: int = 128_000) -> None:
        self.provider = provider
        self.context_tokens = context_tokens
        self._wire = WIRES[provider.wire]
        self._endpoint = Endpoint(provider, context_tokens)
        self._has_called_a_tool = False

    def accepts(self, media_type: str) -> bool:
        return self.provider.accepts(media_type)

    def prepare(self) -> None:
        self._endpoint.client()

    async def warm(self) -> None:
        await asyncio.shield(self._endpoint.client())

    async def converse(self, conversation: Conversation) -> None:
        await with_attachments(self._converse, conversation, self.context_tokens)

    async def close(self) -> None:
        await self._endpoint.close()

    async def _converse(self, conversation: Conversation) -> None:
        dialogue = Dialogue(conversation, self.provider)
        turns: list[Turn] = [Message(dialogue.warned(conversation.prompt), conversation.attachments)]
        reminded = structured = False
        while not dialogue.finished:
            dialogue.require_call()
            structured = structured or not self._endpoint.dialect.calls_tools
            try:
                reply = await self._call(dialogue, turns, structured)
            except CannotCallTools:
                continue
            dialogue.heard(reply.usage, reply.ending)
            if reply.calls and reply.ending == "finished":
                self._has_called_a_tool = True
                turns += [reply, *await _results(dialogue, reply)]
                continue
            message = await dialogue.objection_to(reply.text, reply.ending)
            if message is None:
                # Some servers accept tools but never show them to the model. After two replies without a call, ask for
                # JSON instead.
                tries_schema = reminded and not (structured or self._has_called_a_tool)
                if dialogue.calls_left <= 0 or (reminded and not tries_schema):
                    return dialogue.give_up(reply.text)
                reminded, structured = True, structured or tries_schema
                message = "Give your answer as JSON." if structured else conversation.reminder
            # Some providers refuse an empty message, and others two of ours in a row.
            said = "…" if reply.ending == "cut" else reply.text.strip() or "…"
            turns += [Reply(reply.usage, said), Message(dialogue.warned(message))]
        if structured:
            conversation.on_without_tools()
        return None

    async def _call(self, dialogue: Dialogue, turns: Sequence[Turn], structured: bool) -> Reply:
        conversation = dialogue.conversation
        _make_room(turns, conversation.instructions, self.context_tokens)
        body = {"model": self.provider.model, **self._request(dialogue, turns, structured)}
        read = partial(read_reply, self.provider, on_part=dialogue.hearing)
        reply = await self._endpoint.post(body, read, conversation.on_failure)
        if reply.by_ollama:
            pictures = sum(len(data_url(each)) for each in conversation.attachments)
            await self._require_room_at_ollama(size(as_text(body)) - pictures)
        return reply

    async def _require_room_at_ollama(self, sent_bytes: int) -> None:
        """Ollama cuts a prompt that is too long without an error, so its answer could ignore the policy."""
        context = await self._endpoint.ollama_context()
        if context and context < min(self.context_tokens, sent_bytes // _BYTES_PER_TOKEN):
            raise LimitExceeded(
                f"Ollama gives this model a context of {context:,} tokens, which is too small for the prompt; "
                f"start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or set ISSUELENS_MODEL_CONTEXT_TOKENS={context}."
            )

    def _request(self, dialogue: Dialogue, turns: Sequence[Turn], structured: bool) -> Body:
        conversation = dialogue.conversation
        if not (structured and dialogue.terminal):
            tools = [
                {"name": each.name, "description": each.description, "parameters": for_tool(each.parameters)}
                for each in conversation.tools
            ]
            return self._wire.request(conversation.instructions, turns, tools, None)
        # A server enforces the schema but does not show it. It goes last, so that a cached prompt still matches.
        schema, (first, *rest) = for_output(dialogue.terminal.parameters, output_tokens(self.context_tokens)), turns
        assert isinstance(first, Message)
        first = Message(f"{first.text}\n\n{_AS_JSON}\n{as_text(for_tool(schema))}", first.attachments)
        return self._wire.request(conversation.instructions, [first, *rest], [], schema)


async def _results(dialogue: Dialogue, reply: Reply) -> list[Result]:
    results = []
    for call in reply.calls:
        arguments = parsed(call.arguments)
        call.arguments = as_text(arguments or {})  # servers refuse a history that holds broken JSON
        results.append(Result(call, await dialogue.run(call.name, arguments)))
        if dialogue.finished:
            break
    results[-1].text = dialogue.warned(results[-1].text)
    return results


def _make_room(turns: Sequence[Turn], instructions: str, context_tokens: int) -> None:
    """Keeps the newest tool results that fit. The prompt, with its policy and request, is never touched."""
    room = (context_tokens - output_tokens(context_tokens)) * _BYTES_PER_TOKEN - size(instructions)
    room -= sum(size(each.text) for each in turns if not isinstance(each, Result))
    room -= sum(size(call.arguments) for each in turns if isinstance(each, Reply) for call in each.calls)
    is_new = True
    for turn in reversed(turns):
        is_new = is_new and isinstance(turn, Result)
        if isinstance(turn, Result):
            if size(turn.text) > (share := max(room, _LEAST_RESULT_BYTES if is_new else len(_LEFT_OUT))):
                result, gap, warning = turn.text.partition("\n\n")
                turn.text = trim(result, share) + _SHORTENED + gap + warning if is_new else _LEFT_OUT
            room -= size(turn.text)
