"""Doing several things at once."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from issuelens.domain.errors import RateLimited

T = TypeVar("T")
Item = TypeVar("Item")
MODEL_CALLS_AT_ONCE = 12


@asynccontextmanager
async def together() -> AsyncIterator[asyncio.TaskGroup]:
    """A task group that raises its first failure as it is, since callers catch our errors by type."""
    task = asyncio.current_task()
    assert task
    cancellations = task.cancelling()
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as failures:
        # Before 3.13, a failed group leaves its parent marked as cancelled, which breaks its next timeout.
        if sys.version_info < (3, 13) and task.cancelling() > cancellations:
            task.uncancel()
        raise failures.exceptions[0] from None


async def at_hand(value: T) -> T:
    """Wraps a value that is already known, for a function that expects an awaitable."""
    return value


async def all_of(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    async with together() as group:
        tasks = [group.create_task(each) for each in work]
    return [task.result() for task in tasks]


async def map_at_once(most: int, function: Callable[[Item], Awaitable[T]], items: Iterable[Item]) -> list[T]:
    """The function's result for each item, in their order, with at most `most` calls running at a time."""
    slots = asyncio.Semaphore(most)

    async def in_turn(item: Item) -> T:
        async with slots:
            return await function(item)

    return await all_of(map(in_turn, items))


async def singly_if_limited(call: Callable[[], Awaitable[T]], alone: asyncio.Lock) -> T:
    """Not every provider takes many calls at once. Those that it turns away go once more, one by one."""
    try:
        return await call()
    except RateLimited:
        async with alone:
            return await call()
