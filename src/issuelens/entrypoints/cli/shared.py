"""What the commands have in common: flags and arguments."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

from cyclopts import Parameter, validators

from issuelens.application.lens import IssueLens
from issuelens.domain.errors import InvalidInput
from issuelens.domain.grants import Requester
from issuelens.domain.refs import IssueRef, parse_issue, parse_repository
from issuelens.entrypoints.cli import UsageError
from issuelens.entrypoints.cli.offline import opened_offline
from issuelens.entrypoints.container import Container, opened
from issuelens.entrypoints.settings import load_settings

T = TypeVar("T")
NOT_NEGATIVE = validators.Number(gte=0)
Apply = Annotated[bool, Parameter(help="Make the changes. Without this, you see only a preview.")]
EnvFile = Annotated[Path | None, Parameter(help="Read settings from this file. The environment takes precedence.")]
IssueArgument = Annotated[str, Parameter(help="The issue, as owner/repo#N or its URL.")]
RepositoryArgument = Annotated[str, Parameter(help="The repository, as owner/repo or its URL.")]
NoModel = Annotated[bool, Parameter(help="Do not call a model, even if one is set up.")]
Instructions = Annotated[str, Parameter(help="Your own instructions. They take precedence over those in the policy.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Common:
    json: Annotated[bool, Parameter(help="Print the result as JSON.")] = False
    env_file: EnvFile = None

    def container(self, *, no_model: bool = False) -> Container:
        container = Container(settings=load_settings(self.env_file))
        container.replies_file.override(container.home.provided.joinpath.call("github-replies.db"))
        if no_model:
            container.model.override(None)
        return container

    @asynccontextmanager
    async def wired(self, *, no_model: bool = False) -> AsyncIterator[Container]:
        container = self.container(no_model=no_model)
        async with container.cleanup():
            yield container

    def lens(self, *, no_model: bool = False, offline: Sequence[str] = ()) -> AbstractAsyncContextManager[IssueLens]:
        """`offline` names the imported repositories that stand in for GitHub."""
        container = self.container(no_model=no_model)
        return opened_offline(container, offline) if offline else opened(container)


DEFAULTS = Common()


def argument(parse: Callable[[str], T], text: str) -> T:
    try:
        return parse(text)
    except InvalidInput as error:
        raise UsageError(str(error)) from None


def parse_target(text: str) -> tuple[str, IssueRef | None]:
    """A repository, or one of its issues."""
    try:
        return parse_repository(text), None
    except InvalidInput:
        issue = parse_issue(text)
        return issue.repository, issue


def at_the_terminal(words: str = "") -> Requester:
    return Requester("cli", words=words)
