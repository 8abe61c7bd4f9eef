"""Who we are to GitHub."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from issuelens.adapters.github.transport import Access, Transport
from issuelens.adapters.github.wire import WireUser
from issuelens.domain.errors import Unauthenticated
from issuelens.domain.tracker.issues import ACTIONS_BOT, User


class _Viewer(Struct):
    viewer: WireUser | None = None


class _ViewerReply(Struct):
    data: _Viewer | None = None


class Credentials(Protocol):
    async def access(
        self, repository: str, permission: str, *, write: bool, also_reads: Sequence[str] = ()
    ) -> Access: ...

    async def identity(self) -> User | None: ...

    async def owner(self) -> str | None:
        """The account that owns the App."""

    def discard(self, repository: str) -> None:
        """Forgets what GitHub has just rejected."""


class FixedToken:
    """A personal or Actions token, or with none, anonymous reads."""

    def __init__(self, transport: Transport, token: str | None) -> None:
        self._transport = transport
        self._access = Access(token, "token") if token else Access()

    async def access(self, repository: str, permission: str, *, write: bool, also_reads: Sequence[str] = ()) -> Access:
        if write and not self._access.token:
            raise Unauthenticated("Writing needs credentials; set GH_TOKEN or configure the GitHub App.")
        return self._access

    async def identity(self) -> User | None:
        if not self._access.token:
            return None
        response = await self._transport.get(f"{self._transport.api_url}/user", self._access)
        if response.lacks_permission:
            return await self._bot()
        if response.status != 200:
            raise response.failure("the token's own account")
        user: WireUser = response.decoded(WireUser)
        return user.value()

    async def owner(self) -> None:
        return None

    def discard(self, repository: str) -> None:
        """There is no other token to turn to."""

    async def _bot(self) -> User:
        """A workflow's token and an App's belong to no user. Only GraphQL tells them apart, where it is allowed."""
        response = await self._transport.graphql(self._access, b'{"query": "{ viewer { login } }"}')
        if response.status >= 500:
            raise response.failure("the token's own account")
        data: _Viewer | None = response.decoded(_ViewerReply).data if response.status == 200 else None
        return User(data.viewer.login, is_bot=True) if data and data.viewer else ACTIONS_BOT
