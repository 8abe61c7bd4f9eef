"""Tools that answer from the mirror, and so can count."""

from typing import Annotated

from msgspec import Meta

from issuelens.application.context import Context
from issuelens.application.history.attention import read_attention
from issuelens.application.history.search import search_mirror
from issuelens.application.tools.catalogue import InRepository, Paged, Query, read_tool
from issuelens.domain.attention.report import SHOWN, Attention
from issuelens.domain.search import query
from issuelens.domain.search.results import SearchResults

_SEARCH = (
    "Finds and counts issues. Takes words, quotes, OR and GitHub's qualifiers: is:, label:, -label:, no:, author:, "
    "assignee:, type:, created:, updated:, closed:, comments:, sort:. `total` counts all matches, if `complete`."
)
_ATTENTION = "Lists whose turn it is: unanswered, reporter replied, waiting on the reporter, idle, and heating up."


class Search(Paged, frozen=True):
    query: Query


class WhoseTurn(InRepository, frozen=True):
    limit: Annotated[int, Meta(ge=1, le=40, description="Entries in each list.")] = SHOWN


@read_tool("search", _SEARCH)
async def _search(context: Context, arguments: Search) -> SearchResults:
    repository, skip = await context.open(arguments.repository), (arguments.page - 1) * arguments.per_page
    return await search_mirror(context, repository, query.Query(arguments.query), limit=arguments.per_page, skip=skip)


@read_tool("attention", _ATTENTION)
async def _attention(context: Context, arguments: WhoseTurn) -> Attention:
    return (await read_attention(context, await context.open(arguments.repository))).first(arguments.limit)
