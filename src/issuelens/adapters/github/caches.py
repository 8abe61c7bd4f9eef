"""Ways to avoid asking GitHub twice."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable, Iterable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class InFlight:
    """Callers who want the same thing at the same time share one piece of work."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[Any]] = {}

    async def share(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        def forget(task: asyncio.Task[T]) -> None:
            self._tasks.pop(key)
            if not task.cancelled():
                task.exception()  # or asyncio logs it when every caller has gone

        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work())
            self._tasks[key].add_done_callback(forget)
        result: T = await asyncio.shield(self._tasks[key])
        return result

    async def close(self) -> None:
        await abandon(self._tasks.values())


async def abandon(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Ends those that still run, and ignores how any of them ended."""
    for task in (tasks := list(tasks)):
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class RecentlyUsed(Generic[T]):
    """Drops the least recently used values when their sizes add up to more than `capacity`."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._entries: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()

    def get(self, key: Hashable) -> T | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: Hashable, value: T, size: int = 1) -> None:
        self.drop(key)
        self._entries[key] = (value, size)
        self._room -= size
        while self._room < 0:
            self.drop(next(iter(self._entries)))

    def items(self) -> list[tuple[Any, T]]:
        """The least recently used first."""
        return [(key, value) for key, (value, _) in self._entries.items()]

    def drop(self, key: Hashable) -> None:
        if entry := self._entries.pop(key, None):
            self._room += entry[1]
