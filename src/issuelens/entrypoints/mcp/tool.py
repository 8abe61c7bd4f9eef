"""A tool that an MCP client calls. Each call may touch only the repository in its `repository` argument."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, Generic

import msgspec
from msgspec import Meta

from issuelens.application.asking.schemas import parsed
from issuelens.application.lens import IssueLens
from issuelens.application.tools.catalogue import A, InRepository
from issuelens.domain.errors import IssueLensError, OutcomeUnknown
from issuelens.domain.grants import Requester
from issuelens.domain.model.envelope import Envelope
from issuelens.domain.refs import IssueRef, parse_repository

# The caller is an agent, so `words` is empty. Changes that need a maintainer's own words are therefore refused.
CLIENT = Requester("user", "mcp")
IssueNumber = Annotated[int, Meta(ge=1, lt=10**9)]


class OnIssue(InRepository, frozen=True):
    issue_number: IssueNumber

    @property
    def issue(self) -> IssueRef:
        return IssueRef(self.repository, self.issue_number)


@dataclass(frozen=True)
class McpTool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    handle: Callable[[IssueLens, A], Awaitable[Envelope]]
    writes: bool = False

    async def call(self, lens: IssueLens, raw: dict[str, Any]) -> Envelope:
        try:
            return await self.handle(lens, self._parsed(raw))
        except IssueLensError as error:
            return Envelope.failure(error)
        except Exception:
            logging.getLogger(__name__).exception("The tool %s failed.", self.name)
            kind = OutcomeUnknown if self.writes else IssueLensError
            return Envelope.failure(kind("IssueLens failed unexpectedly; the server's standard error has the cause."))

    def _parsed(self, raw: dict[str, Any]) -> A:
        arguments = parsed(raw, self.arguments)
        return msgspec.structs.replace(arguments, repository=parse_repository(arguments.repository))
