"""The read tools: one catalogue for every role's model and for MCP."""

from collections.abc import Iterable

from issuelens.application.context import Context
from issuelens.application.tools import changes, config, issues, mirror, source, wiki
from issuelens.ports.model import Tool

CATALOGUE = {tool.name: tool for area in (issues, mirror, source, changes, config, wiki) for tool in area.TOOLS}
INVESTIGATION = ("get_file", "search_repository_content", "get_issue", "list_issue_comments", "get_commit")
"""The few that triage and planning need; each tool's schema is paid for in every model call."""


def read_tools(context: Context, names: Iterable[str] = CATALOGUE) -> list[Tool]:
    return [CATALOGUE[name].bound_to(context) for name in names]
