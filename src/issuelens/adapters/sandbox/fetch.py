"""Fetches for the model from the host, which alone holds the secrets."""

import asyncio
import base64
import json
from collections.abc import Mapping, Sequence
from urllib.parse import quote

import httpx

from issuelens.adapters.http import read_body
from issuelens.domain.errors import InvalidInput, LimitExceeded, Misconfigured, Refused, TimedOut, Unreachable
from issuelens.domain.sandbox.operator import Credential, origin
from issuelens.domain.sandbox.requests import Request
from issuelens.domain.text.redaction import REDACTED
from issuelens.ports.coding import Fetched

MAX_BODY_BYTES = 1024 * 1024
_MAX_REDIRECTS = 5
_KEPT = ("content-type", "x-ms-continuationtoken")


class VaultedWeb:
    def __init__(self, secrets: Mapping[str, str], seconds: float = 15) -> None:
        self._secrets = secrets
        self._seconds = seconds

    async def get(self, url: str, hosts: Sequence[str], credential: tuple[str, Credential] | None = None) -> Fetched:
        return await self._fetch(url, hosts, credential, Request("GET", "", "*/*"))

    async def send(self, host: str, request: Request, credential: tuple[str, Credential]) -> Fetched:
        return await self._fetch(origin(host) + request.target, [host], credential, request, follow=False)

    async def _fetch(
        self,
        url: str,
        hosts: Sequence[str],
        credential: tuple[str, Credential] | None,
        request: Request,
        *,
        follow: bool = True,
    ) -> Fetched:
        plain = {"Accept": request.accept} | ({"Content-Type": "application/json"} if request.body else {})
        header = self._header(*credential) if credential else {}
        trusted = set(map(origin, credential[1].hosts)) if credential else set()
        try:
            address = httpx.URL(url)
            if credential and _origin(address) not in trusted:
                raise Refused(f"The credential '{credential[0]}' is not for {_origin(address)}.")
            # A client for each fetch, so that no cookie passes from one job to another.
            async with asyncio.timeout(self._seconds), httpx.AsyncClient(timeout=None) as client:
                for _ in range(_MAX_REDIRECTS + 1):
                    if _origin(address) not in map(origin, hosts):
                        raise Refused(f"{self._redacted(_origin(address))} is not on the operator's allow-list.")
                    client.cookies.clear()
                    headers = plain | header if _origin(address) in trusted else plain
                    address = address.copy_with(userinfo=b"")
                    async with client.stream(
                        request.method, address, headers=headers, content=request.body
                    ) as response:
                        if response.next_request is None or not follow:
                            kept = {
                                name: self._redacted(response.headers[name])
                                for name in _KEPT
                                if name in response.headers
                            }
                            return Fetched(response.status_code, self._redacted(await _body(response)), kept)
                        address = response.next_request.url
        except (httpx.InvalidURL, UnicodeError):
            raise InvalidInput("'url' must be an http(s) URL.") from None
        except TimeoutError:
            raise TimedOut(f"http_fetch timed out after {self._seconds:g}s.") from None
        except httpx.HTTPError as error:
            raise Unreachable(f"The server could not be read ({type(error).__name__}).") from None
        raise LimitExceeded(f"The server redirected more than {_MAX_REDIRECTS} times.")

    def _header(self, name: str, credential: Credential) -> dict[str, str]:
        if not (secret := self._secrets.get(name)):
            variable = f"ISSUELENS_VAULT_{name.upper().replace('-', '_')}"
            raise Misconfigured(f"The credential '{name}' has no value; the operator must set {variable}.")
        values = {"bearer": f"Bearer {secret}", "basic": f"Basic {_basic(secret)}", "plain": secret}
        return {credential.header: values[credential.scheme]}

    def _redacted(self, text: str) -> str:
        """A server may echo a secret as it got it, in JSON or in a URL."""
        for secret in filter(None, self._secrets.values()):
            in_json = json.dumps(secret)[1:-1]
            for spelling in (_basic(secret), secret, in_json, in_json.replace("/", "\\/"), quote(secret, safe="")):
                text = text.replace(spelling, REDACTED)
        return text


def _origin(url: httpx.URL) -> str:
    return origin(f"{url.scheme}://{url.netloc.decode()}")


def _basic(secret: str) -> str:
    """A token alone is the password of an empty user name, as Azure DevOps takes it."""
    return base64.b64encode((secret if ":" in secret else f":{secret}").encode()).decode()


async def _body(response: httpx.Response) -> str:
    """Refused rather than cut, since a cut could leave half a secret that redaction would miss."""
    if len(body := await read_body(response, MAX_BODY_BYTES)) > MAX_BODY_BYTES:
        raise LimitExceeded(f"The reply is larger than {MAX_BODY_BYTES:,} bytes.")
    return body.decode(errors="replace")
