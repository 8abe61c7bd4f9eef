"""The read tools: one catalogue for every role's model and for MCP."""

from collections.abc import Iterable

from issuelens.application.context import Context
from issuelens.application.tools import changes, config, issues, mirror, source, wiki
from issuelens.application.tools.catalogue import ReadTool
from issuelens.ports.model import Tool

_AREAS = (issues, mirror, source, changes, config, wiki)
CATALOGUE = {each.name: each for area in _AREAS for each in vars(area).values() if isinstance(each, ReadTool)}
INVESTIGATION = ("get_file", "search_repository_content", "get_issue", "list_issue_comments", "get_commit")
"""The few that triage and planning need; each tool's schema is paid for in every model call."""


def read_tools(context: Context, names: Iterable[str] = CATALOGUE) -> list[Tool]:
    return [CATALOGUE[name].bound_to(context) for name in names]
