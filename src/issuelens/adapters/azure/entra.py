"""Microsoft Entra tokens for Foundry's models and its toolbox."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from issuelens.domain.errors import Unauthenticated

if TYPE_CHECKING:
    from azure.core.credentials_async import AsyncTokenCredential

SCOPE = "https://ai.azure.com/.default"

# Without a handler, Python would print Azure's long list of sign-in attempts above our own message.
logging.getLogger("azure.identity").addHandler(logging.NullHandler())


class FoundryTokens:
    """Azure's library caches each token and renews it early. It is loaded when the first one is needed."""

    def __init__(self, credential: Callable[[], "AsyncTokenCredential"]) -> None:
        self._credential = credential
        self._provider: Callable[[], Awaitable[str]] | None = None
        self._loading = asyncio.Lock()

    async def __call__(self) -> str:
        async with self._loading:
            self._provider = self._provider or await asyncio.to_thread(self._load)
        from azure.core.exceptions import AzureError

        try:
            return await self._provider()
        except AzureError:
            raise Unauthenticated(
                "Signing in to Microsoft Entra for Foundry failed; run `az login`, or give this process an identity."
            ) from None

    def _load(self) -> Callable[[], Awaitable[str]]:
        from azure.identity.aio import get_bearer_token_provider

        return get_bearer_token_provider(self._credential(), SCOPE)
