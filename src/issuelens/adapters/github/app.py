"""A GitHub App's credentials: one token for each repository and permission, kept in memory alone."""

import re
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import jwt
import msgspec
from msgspec import Struct

from issuelens.adapters.github.caches import InFlight, RecentlyUsed
from issuelens.adapters.github.endpoints import endpoint
from issuelens.adapters.github.responses import Response
from issuelens.adapters.github.transport import Access, Transport
from issuelens.adapters.github.wire import WireUser
from issuelens.domain.errors import Forbidden, IssueLensError, Misconfigured, Unauthenticated
from issuelens.domain.tracker.issues import User

_REFRESH_EARLY_SECONDS = 300
_JWT_SECONDS = 540
_RECHECK_MISSING_SECONDS = 60
_RECHECK_INSTALLED_SECONDS = 3600
_MAX_REPOSITORIES = 1000
_Permissions = tuple[tuple[str, str], ...]
"""Each name with its level."""


class _App(Struct):
    slug: str
    owner: WireUser


class _Installed(Struct):
    id: int
    permissions: dict[str, str] = {}


class _Token(Struct):
    token: str
    expires_at: datetime


@dataclass
class _Installation:
    id: int | None
    """None where the App is not installed."""
    scope: dict[str, object]
    good_until: float
    permissions: Collection[str] = ()
    tokens: dict[_Permissions, _Token] = field(default_factory=dict, repr=False)


class AppCredentials:
    def __init__(self, transport: Transport, app_id: str, read_key: Callable[[], Awaitable[bytes]]) -> None:
        self._transport = transport
        self._app_id = app_id
        self._read_key = read_key
        self._in_flight = InFlight()
        self._installations = RecentlyUsed[_Installation](_MAX_REPOSITORIES)
        self._signed: tuple[Access, float] = (Access(), 0)

    async def access(self, repository: str, permission: str, *, write: bool, also_reads: Sequence[str] = ()) -> Access:
        name = repository.lower()
        installation = self._installations.get(name)
        if installation is None or installation.good_until < time.time():
            installation = await self._in_flight.share(name, lambda: self._find(repository))
        if installation.id is None:
            if write:
                raise Forbidden(f"The GitHub App is not installed on {repository}; install it there first.")
            return Access()  # a public repository can still be read
        if permission == "metadata" and "issues" in installation.permissions:
            permission = "issues"  # every token can read metadata, so one for that alone would be a wasted request
        if permission == "issue_fields" and permission not in installation.permissions:
            permission = "issues"  # that one is optional, and asking for a token with it would fail
        further = ((each, "read") for each in also_reads if each in installation.permissions)
        wanted = ((permission, "write" if write else "read"), *further)
        token = installation.tokens.get(wanted)
        if token is None or token.expires_at.timestamp() - _REFRESH_EARLY_SECONDS < time.time():
            token = await self._in_flight.share((name, wanted), lambda: self._mint(repository, installation, wanted))
        return Access(token.token, f"installation {installation.id}")

    async def identity(self) -> User:
        return User(f"{(await self._describe()).slug}[bot]", is_bot=True)

    async def owner(self) -> str:
        return (await self._describe()).owner.login

    def discard(self, repository: str) -> None:
        self._installations.drop(repository.lower())

    async def _describe(self) -> _App:
        response = await self._transport.get(f"{self._transport.api_url}/app", await self._as_app())
        if response.status != 200:
            raise self._failure(response)
        app: _App = response.decoded(_App)
        return app

    async def _find(self, repository: str) -> _Installation:
        url = self._transport.api_url + endpoint(repository, "metadata", "installation").path
        response = await self._transport.get(url, await self._as_app())
        if response.status == 404:
            found = _Installation(None, {}, time.time() + _RECHECK_MISSING_SECONDS)
        elif response.status == 200:
            # After a rename, a token cannot be scoped by the old name. The redirect's address has the id to use.
            moved = re.fullmatch(
                r"/repositories/(\d+)/installation", response.url.removeprefix(self._transport.api_url)
            )
            scope: dict[str, object]
            scope = {"repository_ids": [int(moved[1])]} if moved else {"repositories": [repository.partition("/")[2]]}
            installed: _Installed = response.decoded(_Installed)
            found = _Installation(installed.id, scope, time.time() + _RECHECK_INSTALLED_SECONDS, installed.permissions)
        else:
            raise self._failure(response)
        self._installations.put(repository.lower(), found)
        return found

    async def _mint(self, repository: str, installation: _Installation, wanted: _Permissions) -> _Token:
        url = f"{self._transport.api_url}/app/installations/{installation.id}/access_tokens"
        body = msgspec.json.encode({**installation.scope, "permissions": dict(wanted)})
        response = await self._transport.persist("POST", url, await self._as_app(), body=body)
        if response.status in (403, 404, 422):
            self.discard(repository)
            asked = " with ".join(f"`{name}: {level}`" for name, level in wanted)
            raise Forbidden(
                f"The GitHub App was refused {asked} on {repository} ({response.message}); "
                "check its permissions there.",
                http_status=response.status,
            )
        if response.status != 201:
            raise self._failure(response)
        installation.tokens[wanted] = response.decoded(_Token)
        return installation.tokens[wanted]

    async def _as_app(self) -> Access:
        if self._signed[1] < time.time():
            self._signed = await self._in_flight.share("jwt", self._sign)
        return self._signed[0]

    async def _sign(self) -> tuple[Access, float]:
        """Reads the key each time, so that a rotated one is picked up."""
        key, now = await self._read_key(), int(time.time())
        try:
            token = jwt.encode({"iat": now - 60, "exp": now + _JWT_SECONDS, "iss": self._app_id}, key, "RS256")
        except (jwt.InvalidKeyError, ValueError, TypeError, AttributeError):
            raise Misconfigured(
                "The GitHub App's key is not an RSA private key in PEM form; use the file that GitHub generated."
            ) from None
        return Access(token, "app"), now + _JWT_SECONDS - 60

    def _failure(self, response: Response) -> IssueLensError:
        if response.status not in (401, 404):
            return response.failure("the GitHub App")
        self._signed = (Access(), 0)
        return Unauthenticated(
            f"GitHub rejected the App ({response.message}); check GITHUB_APP_ID, its key and this machine's clock.",
            http_status=response.status,
        )
