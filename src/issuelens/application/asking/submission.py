"""The `submit` tool, through which a model gives its verdict."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Generic, TypeVar

import msgspec

from issuelens.application.asking.schemas import inline_schema
from issuelens.domain.errors import InvalidInput, InvalidResponse
from issuelens.domain.model.envelope import Envelope
from issuelens.domain.model.verdicts import Names, conform, is_answer, with_names
from issuelens.ports.model import Tool

V = TypeVar("V")
Check = Callable[[V], Awaitable[str | None]]
REMINDER = "Give your answer by calling the `submit` tool."
_CORRECTIONS = 2
_DESCRIPTION = "Gives your answer and ends the work. Send at least one field, even if it is empty."


class Submission(Generic[V]):
    def __init__(self, verdict: type[V], check: Check[V] | None = None) -> None:
        shape: type = verdict
        self._schema = inline_schema(shape)
        self._verdict = verdict
        self._check = check
        self._accepted: list[V] = []
        self._problems: list[str] = []

    def tool(self, names: Mapping[str, Names] | None = None) -> Tool:
        self._schema = with_names(self._schema, names or {})
        return Tool("submit", _DESCRIPTION, self._schema, self._submit, terminal=True)

    def verdict(self) -> V:
        if self._accepted:
            return self._accepted[0]
        last_try = f" (its last try: {self._problems[-1][:200]})" if self._problems else ""
        raise InvalidResponse(f"The model never submitted a valid verdict{last_try}; try another model.")

    async def _submit(self, arguments: dict[str, Any]) -> Envelope:
        if (problem := await self._take(arguments)) is None:
            return Envelope.of("accepted")
        self._problems.append(problem)
        if len(self._problems) > _CORRECTIONS:
            raise InvalidResponse(f"The model's verdict was invalid three times ({problem[:200]}); try another model.")
        return Envelope.failure(InvalidInput(f"{problem} Correct this and submit again."))

    async def _take(self, arguments: dict[str, Any]) -> str | None:
        """What is wrong with it, if anything."""
        if not is_answer(arguments, self._schema):
            return f"It has none of the fields {', '.join(self._schema['properties'])}."
        try:
            verdict = msgspec.convert(conform(arguments, self._schema), self._verdict, strict=False)
        except msgspec.ValidationError as error:
            return str(error)
        if (problem := await self._check(verdict) if self._check else None) is None:
            self._accepted.append(verdict)
        return problem
