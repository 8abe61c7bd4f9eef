"""How a read tool is declared, and what every call of one goes through."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct

from issuelens.application.context import Context
from issuelens.application.schemas import inline_schema, parsed
from issuelens.domain.envelope import Envelope
from issuelens.domain.errors import IssueLensError, LimitExceeded, Refused
from issuelens.domain.proposals import Refusal
from issuelens.domain.refs import parse_repository
from issuelens.ports.model import Tool

MAX_RESULT_BYTES = 100_000


class InRepository(Struct, frozen=True, forbid_unknown_fields=True):
    repository: Annotated[str, Meta(description="owner/repo")]


A = TypeVar("A", bound=InRepository)


@dataclass(frozen=True)
class ReadTool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    read: Callable[[Context, A], Awaitable[Any]]

    def bound_to(self, context: Context) -> Tool:
        async def call(arguments: dict[str, Any]) -> Envelope:
            try:
                return Envelope.of(await self._call(context, arguments))
            except IssueLensError as error:
                if isinstance(error, Refused):
                    context.decline([Refusal(f"tool {self.name}", str(error))])
                return Envelope.failure(error, context.options.secrets)

        return Tool(self.name, self.description, inline_schema(self.arguments), call)

    async def _call(self, context: Context, raw: dict[str, Any]) -> Any:
        arguments = parsed(raw, self.arguments)
        repository = await context.open(parse_repository(arguments.repository))
        result = await self.read(context, msgspec.structs.replace(arguments, repository=repository.name))
        if len(msgspec.json.encode(result)) > MAX_RESULT_BYTES:
            raise LimitExceeded(f"The result is over {MAX_RESULT_BYTES:,} bytes; ask for a smaller page.")
        return context.redacted_values(msgspec.to_builtins(result))
