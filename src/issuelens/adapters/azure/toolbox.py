"""A Foundry toolbox: MCP over HTTP, with an Entra token. The MCP library, slow to import, loads on first use."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from issuelens.domain.errors import InvalidResponse, OutcomeUnknown, Unreachable
from issuelens.ports.toolbox import ToolboxTool

if TYPE_CHECKING:
    from mcp import Client

_SECONDS = 120
_MAX_PAGES = 10
_DETAIL_CHARS = 300


class FoundryToolbox:
    """Connects for each use, since a connection acts for the one caller whom its headers name."""

    def __init__(self, endpoint: str, token: Callable[[], Awaitable[str]]) -> None:
        self._endpoint = endpoint
        self._token = token

    async def tools(self, call_id: str) -> list[ToolboxTool]:
        headers = await self._headers(call_id)
        tools: list[ToolboxTool] = []
        try:
            async with self._connected(headers) as client:
                cursor = None
                for _ in range(_MAX_PAGES):
                    page = await client.list_tools(cursor=cursor)
                    tools += (ToolboxTool(each.name, each.description or "", each.input_schema) for each in page.tools)
                    if not (cursor := page.next_cursor):
                        break
        except Exception:  # the library's failures come in nested groups, and may hold the address
            raise _unreachable() from None
        return tools

    async def call(self, tool: str, arguments: dict[str, Any], call_id: str) -> str:
        headers = await self._headers(call_id)
        sent, result = False, None
        try:
            async with self._connected(headers) as client:
                sent = True
                result = await client.call_tool(tool, arguments)
        except Exception:
            if not sent:
                raise _unreachable() from None
        if result is None:
            raise OutcomeUnknown(f"The toolbox gave no result for {tool}; check what it did before asking again.")
        text = "\n".join(each.text if each.type == "text" else f"[{each.type} left out]" for each in result.content)
        if result.is_error:
            raise InvalidResponse(f"The tool {tool} failed: {' '.join(text.split())[:_DETAIL_CHARS]}")
        return text

    async def _headers(self, call_id: str) -> dict[str, str]:
        headers = {"Authorization": f"Bearer {await self._token()}", "Foundry-Features": "Toolboxes=V1Preview"}
        return headers | ({"x-agent-foundry-call-id": call_id} if call_id else {})

    @asynccontextmanager
    async def _connected(self, headers: dict[str, str]) -> AsyncIterator["Client"]:
        await asyncio.to_thread(import_module, "mcp.client.client")
        import httpx2
        from mcp import Client
        from mcp.client.streamable_http import streamable_http_client

        async with (
            asyncio.timeout(_SECONDS),
            httpx2.AsyncClient(headers=headers, timeout=_SECONDS) as http,
            Client(streamable_http_client(self._endpoint, http_client=http)) as client,
        ):
            yield client


def _unreachable() -> Unreachable:
    return Unreachable("The toolbox cannot be used; check TOOLBOX_ENDPOINT, and that this identity has access to it.")
