"""Fetches what people attach to issues. No token is sent: a private upload is read at its signed address."""

import asyncio
from functools import cache

import httpx

from issuelens.adapters.github.caches import InFlight
from issuelens.adapters.github.client import GitHubClient
from issuelens.adapters.github.endpoints import of_issue
from issuelens.adapters.github.wire import Wire
from issuelens.adapters.http import read_body
from issuelens.domain.errors import InvalidResponse, LimitExceeded, NotFound, Refused, Unreachable
from issuelens.domain.refs import IssueRef
from issuelens.domain.text.images import MAX_IMAGE_BYTES, as_rendered, is_storage, is_upload, media_type_of
from issuelens.domain.tracker.issues import Repository

_MAX_REDIRECTS = 4
_SECONDS = 15
_ssl_context = cache(httpx.create_ssl_context)


class _Rendered(Wire):
    body_html: str | None = None


class GitHubImages:
    def __init__(self, client: GitHubClient, transport: httpx.AsyncBaseTransport | None = None) -> None:
        self.server_url = client.server_url
        self._client = client
        self._transport = transport
        self._in_flight = InFlight()

    async def fetch(self, url: str, repository: Repository, number: int) -> bytes:
        if not is_upload(url, self.server_url):
            raise Refused("it was not uploaded to GitHub.")
        # Only private repositories need signed addresses. Signing in a public one would let an author make us read
        # another repository's private image.
        if repository.visibility != "public":
            issue = IssueRef(repository.name, number)
            url = as_rendered(url, await self._in_flight.share(issue, lambda: self._rendered(issue)), self.server_url)
        try:
            # A client each time, so that no cookie passes from one repository's image to another's.
            async with (
                asyncio.timeout(_SECONDS),
                httpx.AsyncClient(transport=self._transport, verify=_ssl_context(), timeout=None) as http,
            ):
                return await self._follow(http, url)
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError):
            raise Unreachable("GitHub did not deliver it.") from None

    async def _rendered(self, issue: IssueRef) -> str:
        """The issue as HTML, with signed image addresses. Never cached, since signatures are secret and expire."""
        response = await self._client.relay(of_issue(issue).accepting("application/vnd.github.html+json"))
        if response.status != 200:
            raise response.failure(str(issue))
        rendered: _Rendered = response.decoded(_Rendered)
        return rendered.body_html or ""

    async def _follow(self, http: httpx.AsyncClient, url: str) -> bytes:
        for _ in range(_MAX_REDIRECTS + 1):
            async with http.stream("GET", url, headers={"Accept-Encoding": "identity"}) as response:
                if response.next_request is None:
                    return await _image(response)
                url = str(response.next_request.url)
            if not (is_upload(url, self.server_url) or is_storage(url)):
                raise Refused("it redirects away from GitHub's storage.")
        raise Refused(f"it redirects more than {_MAX_REDIRECTS} times.")


async def _image(response: httpx.Response) -> bytes:
    if response.status_code != 200:
        raise NotFound(f"GitHub answered HTTP {response.status_code}.")
    if response.headers.get("content-encoding", "identity") != "identity":
        raise InvalidResponse("it came compressed, which hides its size.")
    if len(image := await read_body(response, MAX_IMAGE_BYTES)) > MAX_IMAGE_BYTES:
        raise LimitExceeded(f"it is over {MAX_IMAGE_BYTES >> 20} MB.")
    if media_type_of(image) != response.headers.get("content-type", "").partition(";")[0].strip().lower():
        raise InvalidResponse("it is not the PNG, JPEG, GIF or WebP image that it claims to be.")
    return image
