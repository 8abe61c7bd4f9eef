"""The `Model` port on one runtime, which starts when it is first needed and again if it dies."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from issuelens.adapters.model.attachments import with_attachments
from issuelens.adapters.model.endpoint import Endpoint
from issuelens.adapters.model.providers import Provider
from issuelens.ports.model import Conversation

if TYPE_CHECKING:
    from issuelens.adapters.copilot.runtime import Runtime


class CopilotModel:
    def __init__(self, provider: Provider, folder: Path, context_tokens: int = 128_000) -> None:
        self.provider = provider
        self.context_tokens = context_tokens
        self._folder = folder
        self._endpoint = Endpoint(provider, context_tokens)
        self._starting: asyncio.Task[Runtime] | None = None

    def accepts(self, media_type: str) -> bool:
        return self.provider.accepts(media_type)

    def prepare(self) -> None:
        self._started()

    async def warm(self) -> None:
        await self._runtime()

    async def converse(self, conversation: Conversation) -> None:
        await with_attachments(self._converse, conversation, self.context_tokens)

    async def close(self) -> None:
        starting, self._starting = self._starting, None
        if starting:
            await asyncio.wait([starting])
            if not _failed(starting):
                await starting.result().stop()
        await self._endpoint.close()

    async def _converse(self, conversation: Conversation) -> None:
        await (await self._runtime()).converse(conversation, self.context_tokens)

    async def _runtime(self) -> "Runtime":
        starting = self._started()
        runtime = await asyncio.shield(starting)  # others wait for it too
        if await runtime.is_alive():
            return runtime
        if self._starting is starting:
            self._starting = asyncio.create_task(self._start(replacing=runtime))
        return await asyncio.shield(self._started())

    def _started(self) -> "asyncio.Task[Runtime]":
        if self._starting is None or _failed(self._starting):
            self._starting = asyncio.create_task(self._start())
        return self._starting

    async def _start(self, replacing: "Runtime | None" = None) -> "Runtime":
        if replacing:
            await replacing.stop()
        runtime = await asyncio.to_thread(self._installed)
        await runtime.start()
        return runtime

    def _installed(self) -> "Runtime":
        """Blocks: it imports the SDK, which downloads its runtime the first time."""
        from issuelens.adapters.copilot.runtime import Runtime

        return Runtime(self.provider, self._endpoint, self._folder)


def _failed(task: "asyncio.Task[Runtime]") -> bool:
    return task.done() and (task.cancelled() or task.exception() is not None)
