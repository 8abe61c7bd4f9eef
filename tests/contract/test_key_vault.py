"""Azure's real client, with a credential and a transport that never leave this process."""

import json
import time

import pytest
from azure.core.credentials import AccessToken
from azure.core.exceptions import ClientAuthenticationError, ServiceRequestError
from azure.core.pipeline.transport import AsyncHttpTransport
from azure.core.rest._http_response_impl_async import AsyncHttpResponseImpl

from issuelens.adapters.azure.key_vault import read_secret
from issuelens.domain.errors import Misconfigured, Unauthenticated, Unreachable

URI = "https://team.vault.azure.net/secrets/app-key"
CHALLENGE = 'Bearer authorization="https://login.example/tenant", resource="https://vault.azure.net"'


class Credential:
    async def __aenter__(self):
        return self

    async def __aexit__(self, *failure): ...

    async def get_token(self, *scopes, **options):
        return AccessToken("entra", int(time.time()) + 3600)


class SignedOut(Credential):
    async def get_token(self, *scopes, **options):
        raise ClientAuthenticationError("no identity")


class Vault(AsyncHttpTransport):
    def __init__(self, status=200):
        self.status, self.urls = status, []

    async def send(self, request, **options):
        if self.status is None:
            raise ServiceRequestError("no such host")
        self.urls.append(request.url)
        response = AsyncHttpResponseImpl(
            request=request,
            internal_response=None,
            status_code=self.status if request.headers.get("Authorization") == "Bearer entra" else 401,
            headers={"WWW-Authenticate": CHALLENGE},
            reason="",
            content_type="application/json",
            stream_download_generator=None,
        )
        response._content = json.dumps({"value": "the key", "id": f"{URI}/1"}).encode()
        response._is_closed = True
        return response

    async def open(self): ...

    async def close(self): ...

    async def __aexit__(self, *failure): ...


async def test_a_secret_is_read_at_its_version():
    vault = Vault()

    assert await read_secret(f"{URI}/abc123", Credential, transport=vault) == b"the key"
    assert vault.urls[-1].startswith(f"{URI}/abc123?")


@pytest.mark.parametrize(
    ("uri", "credential", "status", "error"),
    [
        (URI, Credential, 403, Misconfigured),
        (URI, Credential, 404, Misconfigured),
        (URI, SignedOut, 200, Unauthenticated),
        (URI, Credential, None, Unreachable),
        ("https://team.vault.azure.net.example/secrets/app-key", Credential, 200, Misconfigured),
    ],
)
async def test_failures_have_their_type(uri, credential, status, error):
    with pytest.raises(error):
        await read_secret(uri, credential, transport=Vault(status), retry_backoff_factor=0)
