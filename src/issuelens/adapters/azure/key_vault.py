"""Secrets in Azure Key Vault."""

import re
from collections.abc import Callable
from typing import Any

from azure.core.credentials_async import AsyncTokenCredential
from azure.core.exceptions import AzureError, ClientAuthenticationError, HttpResponseError
from azure.keyvault.secrets.aio import SecretClient

from issuelens.domain.errors import Misconfigured, Unauthenticated, Unreachable

# Only Azure's own vaults, since the address receives an Entra token.
_SECRET_URI = re.compile(
    r"(https://[a-z0-9-]+\.vault\.(?:azure\.net|azure\.cn|usgovcloudapi\.net))/secrets/([a-z0-9-]+)(?:/([a-z0-9]+))?/?",
    re.IGNORECASE,
)


async def read_secret(uri: str, make_credential: Callable[[], AsyncTokenCredential], **options: Any) -> bytes:
    """`options` go to Azure's client."""
    if not (parts := _SECRET_URI.fullmatch(uri)):
        raise Misconfigured("The secret's URI is not valid; write it as https://VAULT.vault.azure.net/secrets/NAME.")
    vault, name, version = parts.groups()
    try:
        async with make_credential() as credential, SecretClient(vault, credential, retry_total=2, **options) as client:
            return ((await client.get_secret(name, version)).value or "").encode()
    except ClientAuthenticationError:
        raise Unauthenticated(
            f"Azure sign-in for {vault} failed; run `az login` or assign a managed identity."
        ) from None
    except AzureError as error:
        if isinstance(error, HttpResponseError) and error.status_code in (403, 404):
            raise Misconfigured(
                f"{vault} did not give the secret {name} (HTTP {error.status_code}); "
                "check its name, and that this identity is a Key Vault Secrets User."
            ) from None
        raise Unreachable(f"{vault} cannot be reached; check its name and your network.") from None
