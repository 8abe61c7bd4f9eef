"""Doing several things at once."""

import asyncio
import sys
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

T = TypeVar("T")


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
        # Older groups leave their parent counted as cancelled, which turns its next timeout into a cancellation.
        if sys.version_info < (3, 13) and task.cancelling() > cancellations:
            task.uncancel()
        raise failures.exceptions[0] from None


async def at_hand(value: T) -> T:
    """For a function that can begin before its argument is read, when the caller has it already."""
    return value


async def all_of(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    async with together() as group:
        tasks = [group.create_task(each) for each in work]
    return [task.result() for task in tasks]
