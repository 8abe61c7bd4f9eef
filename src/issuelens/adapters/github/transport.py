"""HTTP to GitHub: bounded, within the rate limits, and with credentials sent to the API's host alone."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

import httpx

from issuelens.adapters.github.endpoints import JSON
from issuelens.adapters.github.replies import Replies
from issuelens.adapters.github.responses import Response, link_in, rate_limited
from issuelens.adapters.http import CONNECTION_FAILED, read_body, tls_context
from issuelens.domain.errors import InvalidResponse, RateLimited, TimedOut, Unreachable

API_VERSION = "2022-11-28"  # later versions leave out a pull request's merge commit
MAX_RESPONSE_BYTES = 16 << 20
_CONNECTIONS = 50  # GitHub allows 100 requests at once
# Longer than a model call, and well short of the four minutes after which Azure drops an idle connection unannounced.
_IDLE_SECONDS = 120
_MAX_REDIRECTS = 3
_RETRY_SECONDS = (0.1, 0.8)
_LONGEST_WAIT_SECONDS = 3
_HEADERS = {"user-agent": "issuelens", "accept-encoding": "gzip"}
_parsed = lru_cache(256)(httpx.URL)


class NeverSent(Unreachable):
    """No connection was made, so even a write is known not to have happened."""


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    account: str = "anonymous"
    """Whose rate limit a request counts against."""

    @property
    def authorization(self) -> str:
        return f"Bearer {self.token}" if self.token else ""


class Transport:
    def __init__(self, api_url: str, *, replies: Replies | None = None, timeout_seconds: float = 30) -> None:
        self.api_url = api_url.rstrip("/")
        self._replies = replies or Replies()
        self._timeout = timeout_seconds
        self._limited_until: dict[tuple[str, str], float] = {}
        self._slots = asyncio.Semaphore(_CONNECTIONS)
        self._idle: list[httpx.AsyncClient] = []
        self._tls = tls_context(self.api_url)

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()
        await asyncio.to_thread(self._replies.save)

    async def get(self, url: str, access: Access, accept: str = JSON, *, afresh: bool = False) -> Response:
        """If a reply is cached, sends a conditional request, and reuses the reply when GitHub answers 304."""
        kept = None if afresh else self._replies.get(url, accept)
        condition = {"if-none-match": kept.etag_for(accept, access.authorization)} if kept else {}
        response = await self._follow(url, access, {"accept": accept, **condition})
        if kept and response.status == 304:
            return kept.confirmed_by(response)
        self._replies.keep(url, accept, access.authorization, response)
        return response

    def earlier(self, url: str, accept: str = JSON) -> bytes | None:
        """The body of the last reply, which GitHub has not confirmed."""
        kept = self._replies.get(url, accept)
        return kept.body if kept else None

    def earlier_links(self, url: str, accept: str = JSON) -> Iterator[str]:
        """The pages that followed this one last time."""
        while (kept := self._replies.get(url, accept)) and (following := link_in(kept.link, "next")):
            yield (url := following)

    async def _follow(self, url: str, access: Access, headers: Mapping[str, str]) -> Response:
        """Follows redirects within the API."""
        for _ in range(_MAX_REDIRECTS + 1):
            response = await self.persist("GET", url, access, headers)
            if not response.redirect:
                return response
            url = urljoin(url, response.redirect)
        raise InvalidResponse("GitHub redirected too many times; check GITHUB_API_URL.")

    async def persist(
        self, method: str, url: str, access: Access, headers: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> Response:
        """Retries after a brief failure. Use it only for requests that are harmless to repeat."""
        for pause in _RETRY_SECONDS:
            try:
                if (response := await self.send(method, url, access, headers, body)).status < 500:
                    return response
            except (Unreachable, RateLimited) as error:
                if (pause := max(pause, error.retry_after or 0)) > _LONGEST_WAIT_SECONDS:
                    raise
            await asyncio.sleep(pause)
        return await self.send(method, url, access, headers, body)

    async def send(
        self, method: str, url: str, access: Access, headers: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> Response:
        """One attempt. Once GitHub has reported a limit, nothing is sent until it ends: going on risks a ban."""
        if not url.startswith(f"{self.api_url}/") or "/../" in url:
            raise InvalidResponse("A link leads away from GitHub's API and was not followed; check GITHUB_API_URL.")
        limit = (access.account, _resource(url.removeprefix(self.api_url)))
        if (seconds := self._limited_until.get(limit, 0) - time.monotonic()) > 0:
            raise rate_limited(seconds, anonymous=not access.token)
        sent = {"accept": JSON, "x-github-api-version": API_VERSION, **(headers or {})}
        if access.token:
            sent["authorization"] = access.authorization
        if body is not None:
            sent["content-type"] = "application/json"
        response = await self.exchange(method, url, sent, body)
        if (wait := response.seconds_to_wait(time.time())) is not None:
            self._limited_until[limit] = time.monotonic() + wait
            raise rate_limited(wait, anonymous=not access.token)
        return response

    async def graphql(self, access: Access, body: bytes) -> Response:
        """On Enterprise Server its address is beside the REST API's, not under it."""
        headers = {"content-type": "application/json"} | (
            {"authorization": access.authorization} if access.token else {}
        )
        return await self.exchange("POST", f"{self.api_url.removesuffix('/v3')}/graphql", headers, body)

    async def exchange(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None = None,
        max_bytes: int = MAX_RESPONSE_BYTES,
    ) -> Response:
        async with self._slots:
            # One small pool for each request in flight: httpx's own pool costs time quadratic in its size.
            http = self._idle.pop() if self._idle else self._connect()
            try:
                # Built here, since the client would parse the address twice more and add cookies of other accounts.
                request = httpx.Request(method, _parsed(url), headers={**_HEADERS, **headers}, content=body)
                async with asyncio.timeout(self._timeout), aclosing(await http.send(request, stream=True)) as reply:
                    data = await read_body(reply, max_bytes)
                return Response(url, reply.status_code, dict(reply.headers.items()), data, len(data) <= max_bytes)
            except (*CONNECTION_FAILED, httpx.InvalidURL):
                host = urlsplit(url).netloc
                raise NeverSent(f"{host} cannot be reached; check your network and GITHUB_API_URL.") from None
            except TimeoutError:
                raise TimedOut(f"GitHub did not answer within {self._timeout:g} s; try again.") from None
            except httpx.RequestError:
                raise Unreachable("The connection to GitHub broke; try again.") from None
            finally:
                self._idle.append(http)

    def _connect(self) -> httpx.AsyncClient:
        timeout = httpx.Timeout(None, connect=self._timeout / 3)
        return httpx.AsyncClient(verify=self._tls, timeout=timeout, limits=httpx.Limits(keepalive_expiry=_IDLE_SECONDS))


def _resource(path: str) -> str:
    """Each kind of search has a limit of its own."""
    return path.partition("?")[0] if path.startswith("/search/") else "core"
