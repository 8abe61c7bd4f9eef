"""What the numbers in GitHub's page links tell about a listing."""

import re

from issuelens.adapters.github.endpoints import PAGE_SIZE

MAX_LISTED = 30_000
"""A repository's listings of events and of comments end after so many items, just as if there were no more."""
_PAGE_NUMBER = re.compile(r"(?<=[?&]page=)[0-9]{1,9}")
_PARTS, _WORTH_DIVIDING = 4, 16


def ends_at_the_cap(cursor: str | None, items_on_page: int) -> bool:
    return (_number(cursor) - 1) * PAGE_SIZE + items_on_page >= MAX_LISTED


def further_pages(last: str | None) -> tuple[str, ...]:
    """Links that divide a listing evenly, made from GitHub's own link to its last page. None without that link."""
    if last is None or (pages := _number(last)) < _WORTH_DIVIDING:
        return ()
    return tuple(_PAGE_NUMBER.sub(str(pages * part // _PARTS + 1), last) for part in range(1, _PARTS))


def _number(link: str | None) -> int:
    return int(found[0]) if (found := _PAGE_NUMBER.search(link or "")) else 1
