"""How a read tool is declared, the parameters that several share, and what every call goes through."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Generic, TypedDict, TypeVar

import msgspec
from msgspec import Meta, Struct

from issuelens.application.asking.schemas import inline_schema, parsed
from issuelens.application.context import Context
from issuelens.domain.errors import InvalidInput, IssueLensError, LimitExceeded, Refused
from issuelens.domain.model.envelope import Envelope
from issuelens.domain.proposals import Refusal
from issuelens.domain.refs import parse_repository
from issuelens.ports.model import Tool

MAX_RESULT_BYTES = 100_000
Number = Annotated[int, Meta(ge=1)]
GitRef = Annotated[str, Meta(min_length=1, max_length=200)]
Query = Annotated[str, Meta(min_length=1, max_length=512)]
Since = Annotated[datetime, Meta(tz=True)]


class InRepository(Struct, frozen=True, forbid_unknown_fields=True):
    repository: Annotated[str, Meta(description="owner/repo")]


A = TypeVar("A", bound=InRepository)


@dataclass(frozen=True)
class ReadTool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    read: Callable[[Context, A], Awaitable[Any]]

    @property
    def schema(self) -> dict[str, Any]:
        shape: type = self.arguments
        return inline_schema(shape)

    def bound_to(self, context: Context) -> Tool:
        async def call(arguments: dict[str, Any]) -> Envelope:
            try:
                return Envelope.of(await self._call(context, arguments))
            except IssueLensError as error:
                if isinstance(error, Refused):
                    context.decline([Refusal(f"tool {self.name}", str(error))])
                return Envelope.failure(error, context.options.secrets)

        return Tool(self.name, self.description, self.schema, call)

    async def _call(self, context: Context, raw: dict[str, Any]) -> Any:
        arguments = parsed(raw, self.arguments)
        repository = await context.open(parse_repository(arguments.repository))
        result = await self.read(context, msgspec.structs.replace(arguments, repository=repository.name))
        if len(msgspec.json.encode(result)) > MAX_RESULT_BYTES:
            raise LimitExceeded(f"The result is over {MAX_RESULT_BYTES:,} bytes; ask for a smaller page.")
        return context.redacted_values(msgspec.to_builtins(result))


class Paging(TypedDict):
    per_page: int
    page: int


class Paged(InRepository, frozen=True, kw_only=True):
    per_page: Annotated[int, Meta(ge=1, le=100)] = 30
    page: Annotated[int, Meta(ge=1, le=100)] = 1

    @property
    def paging(self) -> Paging:
        return {"per_page": self.per_page, "page": self.page}


class PagedFiles(Paged, frozen=True, kw_only=True):
    page: Annotated[int, Meta(ge=1, le=3000)] = 1


def own_ref(ref: str) -> str:
    """GitHub reads `owner:branch` as a branch of a fork, which no grant covers."""
    if re.search(r"[\s:\\]|\.\.", ref):
        raise InvalidInput("Give the name of a branch, a tag or a commit of this repository.")
    return ref


def read_tool(name: str, description: str) -> Callable[[Callable[[Context, A], Awaitable[Any]]], ReadTool[A]]:
    """Makes a tool of a function. The type of its parameter `arguments` is the tool's schema."""
    return lambda read: ReadTool(name, description, read.__annotations__["arguments"], read)
