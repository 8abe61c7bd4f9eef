"""The issues that a query found, in order, and why each matched."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from issuelens.domain.search.query import Query
from issuelens.domain.search.words import Searchable


class Hit(Struct, frozen=True, kw_only=True):
    number: int
    title: str
    state: str
    type: str | None
    labels: tuple[str, ...]
    assignees: tuple[str, ...]
    author: str
    comments: int
    created_at: datetime
    updated_at: datetime
    url: str
    why: str


class SearchResults(Struct, frozen=True):
    total: int
    """Of all matches, however few are listed."""
    issues: tuple[Hit, ...]
    complete: bool = True
    """False while the mirror lacks something that the query could match, so that the total may be too low."""
    notes: tuple[str, ...] = ()


def in_order(query: Query, found: Sequence[Searchable], relevance: Mapping[int, float]) -> list[Searchable]:
    """As `sort:` says. Otherwise the most relevant first, and then the newest."""
    if field := query.sort_field:
        return sorted(found, key=lambda each: (getattr(each.issue, field), each.issue.number), reverse=query.descending)
    return sorted(found, key=lambda each: (relevance.get(each.issue.number, 0), each.issue.created_at), reverse=True)


def hit(query: Query, found: Searchable) -> Hit:
    issue = found.issue
    return Hit(
        number=issue.number,
        title=issue.title,
        state=issue.state,
        type=issue.type,
        labels=issue.labels,
        assignees=issue.assignees,
        author=issue.author.login,
        comments=issue.comment_count,
        created_at=issue.created_at,
        updated_at=issue.updated_at,
        url=issue.url,
        why=_why(query, found),
    )


def _why(query: Query, found: Searchable) -> str:
    by_place: dict[str, list[str]] = {}
    for words in query.words:
        if place := next((each for each in query.places if words.found_in(getattr(found, each))), None):
            by_place.setdefault(place, []).append(f'"{words.text}"')
    held = "; ".join(f"{', '.join(texts)} in the {place}" for place, texts in by_place.items())
    return f"It has {held}." if held else "It fits the query's qualifiers."
