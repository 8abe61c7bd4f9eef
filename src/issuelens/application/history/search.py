"""Searches a repository's mirror."""

import asyncio

from issuelens.application.context import Context
from issuelens.application.history.catch_up import catch_up
from issuelens.domain.search.query import Query
from issuelens.domain.search.results import SearchResults, hit, in_order
from issuelens.domain.tracker.issues import Repository


async def search_mirror(
    context: Context, repository: Repository, query: Query, *, limit: int, skip: int = 0
) -> SearchResults:
    history = context.ports.history
    status = await catch_up(context, repository)
    found = await asyncio.to_thread(query.filter, await history.searchable(repository))
    ranked = query.words and len(found) > 1 and not query.sort_field
    relevance = await history.relevance(repository, " ".join(each.text for each in query.words)) if ranked else {}
    shown = in_order(query, found, relevance)[skip : skip + limit]
    complete = status.imported or (status.sync.has_every_issue and status.sync.has_every_comment)
    return SearchResults(len(found), tuple(hit(query, each) for each in shown), complete, tuple(context.notes))
