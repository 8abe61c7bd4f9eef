"""One Copilot runtime process, locked down: no tools, prompt, login, files or secrets but those we hand it."""

import asyncio
import logging
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

from copilot import CopilotClient, CopilotSession, ProviderConfig, ToolSet

from issuelens.adapters.copilot.exchange import SDK_ERRORS, Exchange
from issuelens.adapters.copilot.relay import Relay
from issuelens.adapters.copilot.scratch import Scratch
from issuelens.adapters.model.endpoint import Endpoint
from issuelens.adapters.model.providers import Provider
from issuelens.domain.errors import Misconfigured
from issuelens.ports.model import Conversation

_INHERITED = {
    *("PATH", "SYSTEMROOT", "LANG", "TZ", "COPILOT_CLI_PATH", "COPILOT_OFFLINE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
}
_RELAYED = "http://localhost/v1"  # never called: the relay takes each request, and knows the real address
_PATIENCE_SECONDS = 20
_TIDYING_SECONDS = 2

# The SDK logs a traceback for each failure that it also raises. With no handler, Python would print them.
logging.getLogger("copilot").addHandler(logging.NullHandler())


class Runtime:
    def __init__(self, provider: Provider, endpoint: Endpoint, parent: Path) -> None:
        self._provider = provider
        self._endpoint = endpoint
        self._relay = Relay()
        self._scratch = Scratch(parent)
        self._tidying: set[asyncio.Task[None]] = set()
        folder = str(self._scratch.path)
        try:
            self._client = CopilotClient(
                mode="empty",
                use_logged_in_user=False,
                base_directory=folder,
                working_directory=folder,
                env=environment_for(provider) | {"HOME": folder, "TMPDIR": folder},
                request_handler=None if provider.kind == "copilot" else self._relay,
                log_level="none",
            )
        except (RuntimeError, OSError):
            self._scratch.remove()
            raise Misconfigured(
                "The Copilot runtime could not be downloaded from GitHub; check the network, or set COPILOT_CLI_PATH."
            ) from None

    async def start(self) -> None:
        try:
            await asyncio.wait_for(self._client.start(), _PATIENCE_SECONDS)
        except SDK_ERRORS as error:
            await self.stop()
            raise Misconfigured(
                f"The Copilot runtime did not start ({self._provider.quoted(str(error) or 'it hung')}); "
                "correct COPILOT_CLI_PATH, or unset it so that the runtime is downloaded."
            ) from None

    async def is_alive(self) -> bool:
        try:
            await asyncio.wait_for(asyncio.shield(self._client.ping()), _PATIENCE_SECONDS)
        except SDK_ERRORS:
            return False
        return True

    async def converse(self, conversation: Conversation, context_tokens: int) -> None:
        exchange = Exchange(conversation, self._provider, self.is_alive)
        session_id = str(uuid4())
        self._relay.sessions[session_id] = partial(exchange.relay, self._endpoint)
        opening = asyncio.create_task(self._open(session_id, conversation, exchange, context_tokens))
        try:
            await exchange.hold(opening)
        finally:
            del self._relay.sessions[session_id]
            # In its own task, so that the caller does not wait for it, and cancelling the caller does not interrupt it.
            self._tidying.add(tidying := asyncio.create_task(self._discard(opening)))
            tidying.add_done_callback(self._tidying.discard)

    async def stop(self) -> None:
        """Kills the process, which holds nothing worth saving."""
        if self._tidying:
            await asyncio.wait(self._tidying, timeout=_TIDYING_SECONDS)
        await self._client.force_stop()
        self._scratch.remove()

    async def _open(
        self, session_id: str, conversation: Conversation, exchange: Exchange, context_tokens: int
    ) -> CopilotSession:
        provider = self._provider
        relayed = ProviderConfig(
            type="openai", base_url=_RELAYED, wire_api=provider.wire, max_prompt_tokens=context_tokens
        )
        return await self._client.create_session(
            session_id=session_id,
            model=provider.model or None,
            provider=None if provider.kind == "copilot" else relayed,
            github_token=provider.key if provider.kind == "copilot" and not provider.is_an_installation else None,
            system_message={"mode": "replace", "content": conversation.instructions},
            tools=exchange.tools(),
            available_tools=ToolSet().add_custom("*"),
            large_output={"enabled": False},  # else a long result is swapped for the name of a file
            infinite_sessions={"enabled": False},
            on_event=exchange.on_event,
            streaming=conversation.on_partial is not None,
        )

    async def _discard(self, opening: asyncio.Task[CopilotSession]) -> None:
        with suppress(*SDK_ERRORS):
            session = await opening
            await session.abort()
            await session.disconnect()  # deleting an attached session sends an event that the SDK cannot parse
            await self._client.delete_session(session.session_id)
            self._scratch.forget(session.session_id)


def environment_for(provider: Provider) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED}
    if provider.kind != "copilot":
        return environment | {"COPILOT_OFFLINE": "true"}  # it then never talks to GitHub
    if provider.is_an_installation:
        environment["COPILOT_GITHUB_TOKEN"] = provider.key  # the SDK's own option is for a person's token only
    if (host := urlsplit(provider.base_url).hostname or "").endswith(".ghe.com"):
        environment["COPILOT_GH_HOST"] = host
    return environment
