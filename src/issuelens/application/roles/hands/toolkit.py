"""The four tools that the model sees, over whichever hands a job has."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from issuelens.application.asking.schemas import inline_schema, parsed
from issuelens.application.context import Context
from issuelens.application.roles.hands.hand import Hand, I, Input
from issuelens.domain.errors import InvalidInput, IssueLensError, NotFound, Refused, TimedOut
from issuelens.domain.model.envelope import Envelope
from issuelens.domain.prompts import trim
from issuelens.domain.proposals import Refusal
from issuelens.domain.runs import Event, Executed, Note
from issuelens.ports.model import Tool

_PAGE = 50
_EVENT_BYTES = 1500


class _Execute(Input, frozen=True):
    name: str
    input_json: Annotated[str | dict[str, Any], Meta(description="The hand's input: a JSON object.")] = "{}"


class _Slice(Input, frozen=True):
    start: int = 0
    end: Annotated[int, Meta(description="Not included; -1 reads to the end.")] = -1


class _NewNote(Input, frozen=True):
    note: Annotated[str, Meta(min_length=1, max_length=4000)]


class Toolkit:
    def __init__(self, context: Context, hands: Iterable[Hand], max_bytes: int, past: Iterable[Event] = ()) -> None:
        self._context = context
        self._hands = {hand.name: hand for hand in sorted(hands, key=lambda hand: hand.name)}
        self._max_bytes = max_bytes
        self._journal = [event for event in past if isinstance(event, Executed | Note)]

    @property
    def notes(self) -> str:
        return "\n".join(f"- {event.text}" for event in reversed(self._journal) if isinstance(event, Note))

    def tools(self) -> list[Tool]:
        usages = "".join(f"\n{hand.name} {hand.usage}" for hand in self._hands.values())
        return [
            self._tool("list_tools", "Names the hands.", Input, self._list),
            self._tool(
                "execute", f"Uses a hand. Only files last from one use to the next.{usages}", _Execute, self._use
            ),
            self._tool("get_events", f"Reads up to {_PAGE} entries of your log.", _Slice, self._events),
            self._tool("emit_note", "Adds a note to your log, which outlives a crash.", _NewNote, self._note),
        ]

    async def wake(self, events: Sequence[Event]) -> None:
        """Resumes a run that stopped: copies its log, and repeats its changes in the new workspace."""
        self._journal += (carried := [event for event in events if isinstance(event, Executed | Note)])
        await self._context.run.save(*carried)
        for event in carried:
            if isinstance(event, Executed) and event.changed_state and event.hand in self._hands:
                await self._attempt(event.hand, event.input)

    def _tool(self, name: str, description: str, shape: type[I], use: Callable[[I], Awaitable[Any]]) -> Tool:
        async def call(arguments: dict[str, Any]) -> Envelope:
            try:
                return Envelope.of(await use(parsed(arguments, shape)))
            except IssueLensError as error:
                if isinstance(error, Refused):
                    self._context.decline([Refusal(f"tool {name}", str(error))])
                return Envelope.failure(type(error)(f"ERROR: {self._shown(str(error))}"))

        plain: type = shape
        return Tool(name, description, inline_schema(plain), call)

    async def _list(self, _: Input) -> list[str]:
        return list(self._hands)

    async def _use(self, call: _Execute) -> str:
        if call.name not in self._hands:
            raise NotFound(f"unknown tool '{call.name[:80]}'")
        try:
            raw = (
                msgspec.json.decode(call.input_json, type=dict) if isinstance(call.input_json, str) else call.input_json
            )
        except msgspec.DecodeError:
            raise InvalidInput("'input_json' must be a JSON object.") from None
        result = await self._attempt(call.name, raw)
        output = self._shown(result if isinstance(result, str) else f"ERROR: {result}")
        changed = self._hands[call.name].changes_state and not isinstance(result, InvalidInput | Refused | TimedOut)
        await self._log(Executed(call.name, self._context.redacted_values(raw), output, changed))
        if isinstance(result, IssueLensError):
            raise result
        return output

    async def _attempt(self, hand: str, raw: dict[str, Any]) -> str | IssueLensError:
        try:
            return await self._hands[hand].use(raw)
        except IssueLensError as error:
            return error

    async def _events(self, wanted: _Slice) -> list[dict[str, Any]]:
        indexes = range(len(self._journal))[wanted.start : None if wanted.end == -1 else wanted.end]
        return [{"index": index, **_entry(self._journal[index])} for index in indexes[:_PAGE]]

    async def _note(self, new: _NewNote) -> dict[str, int]:
        await self._log(Note(self._context.redacted(new.note)))
        return {"index": len(self._journal) - 1}

    async def _log(self, event: Executed | Note) -> None:
        self._journal.append(event)
        await self._context.run.save(event)

    def _shown(self, text: str) -> str:
        # The sandbox has already cut its output to size; the margin keeps that from being cut again.
        return trim(self._context.redacted(text), self._max_bytes + 200)


def _entry(event: Executed | Note) -> dict[str, str]:
    if isinstance(event, Note):
        return {"type": "note", "note": event.text}
    given = trim(msgspec.json.encode(event.input).decode(), _EVENT_BYTES)
    return {"type": "executed", "hand": event.hand, "input": given, "output": trim(event.output, _EVENT_BYTES)}
