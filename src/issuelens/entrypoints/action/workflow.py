"""What the runner says about this run and its event. The types leave out every title and body."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Self, TypeVar

import msgspec
from msgspec import Struct

from issuelens.adapters.github.client import GitHubClient
from issuelens.adapters.github.credentials import FixedToken
from issuelens.adapters.github.transport import Transport
from issuelens.domain.errors import InvalidInput, Misconfigured, Refused

T = TypeVar("T")


class Workflow(Struct, frozen=True, kw_only=True, rename=lambda name: f"GITHUB_{name.upper()}"):
    """Each field is the variable GITHUB_<NAME>."""

    api_url: str
    server_url: str
    repository: str
    repository_id: int
    ref: str
    sha: str
    event_name: str
    event_path: str
    actor: str
    triggering_actor: str
    workflow_ref: str
    workflow_sha: str
    run_id: int
    run_attempt: int

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> Self:
        try:
            return msgspec.convert(dict(environment), cls, strict=False)
        except msgspec.ValidationError as error:
            raise Misconfigured(f"This is not a GitHub Actions job ({error}); use the `issuelens` command.") from None

    @property
    def is_manual(self) -> bool:
        return self.event_name == "workflow_dispatch"

    def event(self, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(Path(self.event_path).read_bytes(), type=shape)
        except msgspec.DecodeError as error:
            raise InvalidInput(f"The {self.event_name} event is not as GitHub sends it ({error}).") from None

    def require_default_branch(self) -> None:
        """Refuses other branches, because their copy of the workflow has not been reviewed."""
        if self.ref != f"refs/heads/{self.event(Event).repository.default_branch}":
            raise Refused("This run is not on the default branch; start it there.")

    @asynccontextmanager
    async def github(self, token: str) -> AsyncIterator[GitHubClient]:
        transport = Transport(self.api_url)
        client = GitHubClient(transport, FixedToken(transport, token), self.server_url)
        try:
            yield client
        finally:
            await client.close()


class Account(Struct, frozen=True):
    login: str = ""
    type: str = ""


class Item(Struct, frozen=True):
    """An issue, a pull request or a comment."""

    id: int = 0
    number: int = 0
    user: Account | None = None
    author_association: str | None = None
    pull_request: dict[str, object] | None = None
    labels: tuple[object, ...] = ()
    merged: bool | None = None


class _Repository(Struct, frozen=True):
    default_branch: str = ""


class Event(Struct, frozen=True):
    action: str = ""
    sender: Account = Account()
    repository: _Repository = _Repository()
    issue: Item = Item()
    comment: Item = Item()
    pull_request: Item = Item()
