"""The search use case: a query in GitHub's syntax, answered from the mirror with a true total."""

from issuelens.application.history.search import search_mirror
from issuelens.application.lens import IssueLens
from issuelens.domain.grants import Requester
from issuelens.domain.search.query import Query
from issuelens.domain.search.results import SearchResults


async def search_issues(
    lens: IssueLens, repository: str, query: str, requester: Requester, *, limit: int = 30
) -> SearchResults:
    context, read = lens.reader(requester, repository), Query(query)
    return await search_mirror(context, await context.open(repository), read, limit=limit)
