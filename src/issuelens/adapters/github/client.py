"""Reads, paged reads and writes, for the adapters that talk to GitHub."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Generic, TypeVar, overload
from urllib.parse import urlsplit

import msgspec

from issuelens.adapters.github.caches import InFlight, abandon
from issuelens.adapters.github.credentials import Credentials
from issuelens.adapters.github.endpoints import PAGE_SIZE, Endpoint
from issuelens.adapters.github.responses import Response
from issuelens.adapters.github.transport import Access, NeverSent, Transport
from issuelens.domain.errors import (
    Conflict,
    InvalidResponse,
    IssueLensError,
    LimitExceeded,
    OutcomeUnknown,
    TimedOut,
    Unreachable,
)
from issuelens.domain.tracker.issues import User
from issuelens.ports.tracker import Quota

T = TypeVar("T")


@dataclass(frozen=True)
class Reply(Generic[T]):
    value: T
    status: int
    next: str | None = None
    quota: Quota | None = None
    media_type: str = ""
    last: str | None = None


class GitHubClient:
    """A shape is a msgspec type, `bytes` for the body as it came, or `NoneType` to ignore it.

    Values are cached as decoded, so treat them as read-only. GitHub confirms each before it is used again.
    """

    def __init__(self, transport: Transport, credentials: Credentials, server_url: str) -> None:
        self.server_url = server_url.rstrip("/")
        self._transport = transport
        self._credentials = credentials
        self._in_flight = InFlight()
        self._identity: User | None = None

    async def close(self) -> None:
        await self._in_flight.close()
        await self._transport.close()

    async def identity(self) -> User | None:
        self._identity = self._identity or await self._in_flight.share("identity", self._credentials.identity)
        return self._identity

    async def app_owner(self) -> str | None:
        return await self._credentials.owner()

    async def token(self, repository: str, permission: str, *, write: bool = False) -> str | None:
        """For what GitHub serves outside its API. None means anonymous, which only a read can be."""
        return (await self._credentials.access(repository, permission, write=write)).token

    def earlier(self, at: Endpoint) -> bytes | None:
        return self._transport.earlier(self._transport.api_url + at.path, at.accept)

    async def read(self, at: Endpoint, shape: type[T], *, shared: bool = False) -> T:
        return (await self.page(at, shape, shared=shared)).value

    async def page(self, at: Endpoint, shape: type[T], cursor: str | None = None, *, shared: bool = False) -> Reply[T]:
        """With `shared`, it may reuse a request in flight and so miss a recent write. Never verify a write that way."""
        url = cursor or self._transport.api_url + at.path
        if shared:
            key: tuple[object, ...] = (url, at.accept, shape)
            return await self._in_flight.share(key, lambda: self._read(at, url, shape))
        return await self._read(at, url, shape)

    async def read_all(
        self, at: Endpoint, shape: type[tuple[T, ...]], *, max_pages: int = 10, shared: bool = False
    ) -> tuple[T, ...]:
        """Reads every page. Those seen last time are fetched in parallel, but count only if new links lead to them."""
        items: list[T] = []
        read, cursor = partial(self.page, at, shape, shared=shared), None
        likely = islice(self._transport.earlier_links(self._transport.api_url + at.path, at.accept), max_pages - 1)
        ahead = {link: asyncio.create_task(read(link)) for link in likely}
        try:
            for _ in range(max_pages):
                reply = await (ahead[cursor] if cursor and cursor in ahead else read(cursor))
                items += reply.value
                if not (cursor := reply.next):
                    return tuple(items)
        finally:
            await abandon(ahead.values())
        raise LimitExceeded(f"{at.subject} has over {len(items):,} entries, which is too many; handle it by hand.")

    @overload
    async def write(self, method: str, at: Endpoint, body: object, shape: type[T]) -> Reply[T]: ...

    @overload
    async def write(self, method: str, at: Endpoint, body: object = None, shape: None = None) -> Reply[None]: ...

    async def write(self, method: str, at: Endpoint, body: object = None, shape: Any = None) -> Reply[Any]:
        """Follows no redirect, and is never sent again once it may have taken effect."""
        url, content = self._transport.api_url + at.path, None if body is None else msgspec.json.encode(body)

        async def send(access: Access) -> Response:
            try:
                return await self._transport.send(method, url, access, body=content)
            except NeverSent:
                raise
            except (Unreachable, TimedOut):
                raise _in_doubt(at, "no reply came") from None

        response = await self._authorised(at, send, write=True)
        if response.status >= 500 or response.status == 408:
            raise _in_doubt(at, f"GitHub answered {response.status}")
        if response.redirect:
            raise Conflict(f"{at.subject} has moved; run this again with its new name.", http_status=response.status)
        if response.status >= 300:
            raise response.failure(at.subject)
        try:
            return Reply(response.decoded(shape), response.status)
        except IssueLensError:
            raise _in_doubt(at, "the reply was unreadable") from None

    async def relay(self, at: Endpoint, query: bytes | None = None) -> Response:
        """GitHub's reply as it came, to a GET or else to a GraphQL query."""
        transport, accept = self._transport, {"accept": at.accept}

        async def send(access: Access) -> Response:
            if query is None:
                return await transport.persist("GET", transport.api_url + at.path, access, accept)
            return await transport.graphql(access, query)

        return await self._authorised(at, send)

    async def download(self, at: Endpoint, max_bytes: int, *, anywhere: bool = False) -> Response:
        """The start of an archive. Its host gets no token, since the link itself grants access.

        `anywhere` is for artifacts, which GitHub keeps on storage with no fixed host.
        """
        url, server = self._transport.api_url + at.path, urlsplit(self.server_url)
        response = await self._authorised(at, partial(self._transport.persist, "GET", url))
        if not response.redirect:
            raise response.failure(at.subject)
        elsewhere = "https://" if anywhere else f"{server.scheme}://codeload.{server.netloc}/"
        if not response.redirect.startswith((f"{self.server_url}/", elsewhere)):
            raise InvalidResponse("An archive's link leads away from GitHub; check GITHUB_SERVER_URL.")
        archive = await self._transport.exchange("GET", response.redirect, {}, max_bytes=max_bytes)
        if archive.status != 200:
            raise archive.failure(at.subject)
        return archive

    async def _read(self, at: Endpoint, url: str, shape: Any, *, afresh: bool = False) -> Reply[Any]:
        response = await self._authorised(at, partial(self._transport.get, url, accept=at.accept, afresh=afresh))
        if response.status >= 300:
            raise response.failure(at.subject)
        value = response.decoded(shape)
        # A full last page keeps its ETag when the listing grows beyond it, so only a fresh reply can end it.
        if response.unchanged and not response.next and _is_full_page(url, value):
            return await self._read(at, url, shape, afresh=True)
        media_type = response.headers.get("content-type", "").partition(";")[0]
        return Reply(value, response.status, response.next, response.quota, media_type, response.link("last"))

    async def _authorised(
        self, at: Endpoint, send: Callable[[Access], Awaitable[Response]], *, write: bool = False
    ) -> Response:
        """If GitHub refuses the token, sends again with another. That is safe, as a refused request does nothing."""
        access_for = partial(self._credentials.access, at.repository, write=write, also_reads=at.also_reads)
        access = await access_for(at.permission)
        response = await send(access)
        if response.status == 401 and access.token:
            self._credentials.discard(at.repository)
            permission = at.permission
        elif at.permission == "issues" and response.lacks_permission:
            permission = "pull_requests"  # which the issue endpoints want when the number is a pull request's
        else:
            return response
        other = await access_for(permission)
        return response if other == access else await send(other)


def _is_full_page(url: str, value: object) -> bool:
    return "per_page=" in url and isinstance(value, tuple | list) and len(value) >= PAGE_SIZE


def _in_doubt(at: Endpoint, why: str) -> OutcomeUnknown:
    return OutcomeUnknown(f"The write to {at.subject} may or may not have happened ({why}); run this again to check.")
