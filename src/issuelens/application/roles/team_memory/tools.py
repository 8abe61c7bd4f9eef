"""What the team-memory model may read: the working copy of the wiki, and the source at one commit."""

from dataclasses import replace
from typing import Any

from issuelens.application.context import Context
from issuelens.application.tools import read_tools
from issuelens.application.tools.catalogue import InRepository, ReadTool
from issuelens.domain.errors import NotFound
from issuelens.domain.team_memory.editing import WorkingCopy
from issuelens.domain.wiki.search import containing
from issuelens.ports.model import Tool

_MAX_FOUND = 50


class _Page(InRepository, frozen=True):
    path: str


class _Phrase(InRepository, frozen=True):
    query: str


def memory_tools(context: Context, copy: WorkingCopy, sha: str) -> list[Tool]:
    async def page(_: Context, arguments: _Page) -> str:
        if (text := copy.pages.get(arguments.path)) is None:
            raise NotFound(f"The wiki has no page {arguments.path[:240]}; search for it.")
        return text

    async def search(_: Context, arguments: _Phrase) -> list[str]:
        return containing(copy.pages, arguments.query)[:_MAX_FOUND]

    get_file, *others = read_tools(
        context, ("get_file", "list_pull_request_files", "list_pull_request_review_comments")
    )

    async def pinned(arguments: dict[str, Any]) -> Any:
        return await get_file.call({**arguments, "ref": sha})

    return [
        ReadTool("get_wiki_page", "Reads a whole wiki page.", _Page, page).bound_to(context),
        ReadTool("search_wiki", "Lists the wiki pages that hold a phrase.", _Phrase, search).bound_to(context),
        replace(get_file, description="Reads a source file as it is at the commit to cite.", call=pinned),
        *others,
    ]
