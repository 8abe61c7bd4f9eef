"""Follows a listing from page to page, reading only as far as the caller does."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from itertools import count, islice
from typing import TypeVar

from issuelens.ports.tracker import Page

T = TypeVar("T")


async def pages(page_at: Callable[..., Awaitable[Page[T]]], at_most: int | None = None) -> AsyncIterator[Page[T]]:
    cursor = None
    for _ in islice(count(), at_most):
        yield (page := await page_at(cursor=cursor))
        if not (cursor := page.next):
            return


async def items(page_at: Callable[..., Awaitable[Page[T]]], max_pages: int | None = None) -> AsyncIterator[T]:
    async for page in pages(page_at, max_pages):
        for item in page.items:
            yield item


async def numbered_items(page_at: Callable[..., Awaitable[Sequence[T]]], per_page: int, max_pages: int) -> list[T]:
    """Reads a listing whose pages count from 1, and whose last page is the first that is not full."""
    found: list[T] = []
    for page in range(1, max_pages + 1):
        found += await page_at(per_page=per_page, page=page)
        if len(found) < page * per_page:
            break
    return found
