"""Speaks the Model Context Protocol. Each result is an envelope, as text and as structured content."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from issuelens.application.asking.schemas import inline_schema
from issuelens.application.lens import IssueLens
from issuelens.domain.errors import NotFound
from issuelens.domain.model.envelope import Envelope
from issuelens.entrypoints.mcp.reads import READ_TOOLS
from issuelens.entrypoints.mcp.tool import McpTool
from issuelens.entrypoints.mcp.writes import ISSUE_WRITERS, WIKI_WRITERS


def offered(*, issue_writes: bool = False, wiki_writer: bool = False) -> list[McpTool[Any]]:
    """No agent gets both kinds of write, so that one that reads strangers' issues cannot also edit the wiki."""
    return [*READ_TOOLS, *(WIKI_WRITERS if wiki_writer else ISSUE_WRITERS if issue_writes else ())]


def build_server(lens: IssueLens, tools: Sequence[McpTool[Any]]) -> Server[Any]:
    by_name = {tool.name: tool for tool in tools}

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(tool) for tool in tools])

    async def call_tool(_: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        if tool := by_name.get(call.name):
            envelope = await tool.call(lens, call.arguments or {})
        else:
            hint = "writing needs GITHUB_MCP_ENABLE_WRITES or --wiki-writer"
            envelope = Envelope.failure(NotFound(f"This server has no tool {call.name[:80]!r}; {hint}."))
        text = msgspec.json.encode(envelope)
        return types.CallToolResult(
            content=[types.TextContent(text=text.decode())],
            structured_content=msgspec.json.decode(text),
            is_error=not envelope.success,
        )

    return Server("issuelens-github", version=version("issuelens"), on_list_tools=list_tools, on_call_tool=call_tool)


async def serve(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _described(tool: McpTool[Any]) -> types.Tool:
    shape: type = tool.arguments
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=inline_schema(shape),
        annotations=types.ToolAnnotations(
            read_only_hint=not tool.writes, destructive_hint=tool in WIKI_WRITERS, idempotent_hint=True
        ),
    )
