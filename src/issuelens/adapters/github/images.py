"""Fetches what people attach to issues on github.com."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cache

import httpx

from issuelens.domain.errors import InvalidResponse, LimitExceeded, NotFound, Refused, Unreachable
from issuelens.domain.text.images import MAX_IMAGE_BYTES, is_storage, is_upload, media_type_of
from issuelens.domain.tracker.issues import Repository

_MAX_REDIRECTS = 4
_SECONDS = 15
_ssl_context = cache(httpx.create_ssl_context)


class GitHubImages:
    def __init__(
        self, token: Callable[[str], Awaitable[str | None]], transport: httpx.AsyncBaseTransport | None = None
    ) -> None:
        self._token = token
        self._transport = transport

    async def fetch(self, url: str, repository: Repository) -> bytes:
        if not is_upload(url):
            raise Refused("it was not uploaded to GitHub.")
        # A public issue's own images need no token. With one, its author could have us read a private image.
        token = None if repository.visibility == "public" else await self._token(repository.name)
        try:
            # A client each time, so that no cookie passes from one repository's image to another's.
            async with (
                asyncio.timeout(_SECONDS),
                httpx.AsyncClient(transport=self._transport, verify=_ssl_context(), timeout=None) as client,
            ):
                return await _follow(client, url, token)
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError):
            raise Unreachable("GitHub did not deliver it.") from None


async def _follow(client: httpx.AsyncClient, url: str, token: str | None) -> bytes:
    for _ in range(_MAX_REDIRECTS + 1):
        headers = {"Accept-Encoding": "identity"}
        if token and is_upload(url):
            headers["Authorization"] = f"Bearer {token}"
        async with client.stream("GET", url, headers=headers) as response:
            if response.next_request is None:
                return await _image(response)
            url = str(response.next_request.url)
        if not (is_upload(url) or is_storage(url)):
            raise Refused("it redirects away from GitHub's storage.")
    raise Refused(f"it redirects more than {_MAX_REDIRECTS} times.")


async def _image(response: httpx.Response) -> bytes:
    if response.status_code != 200:
        raise NotFound(f"GitHub answered HTTP {response.status_code}.")
    if response.headers.get("content-encoding", "identity") != "identity":
        raise InvalidResponse("it came compressed, which hides its size.")
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if len(data) > MAX_IMAGE_BYTES:
            raise LimitExceeded(f"it is over {MAX_IMAGE_BYTES >> 20} MB.")
    image = bytes(data)
    if media_type_of(image) != response.headers.get("content-type", "").partition(";")[0].strip().lower():
        raise InvalidResponse("it is not the PNG, JPEG, GIF or WebP image that it claims to be.")
    return image
