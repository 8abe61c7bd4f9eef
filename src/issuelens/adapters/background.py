"""Daemon threads, for work that may be lost, such as filling a cache. Ordinary threads would delay exit."""

import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_SECONDS_AT_EXIT = 1
_IDLE_SECONDS = 30
_unfinished: set[Future[Any]] = set()
atexit.register(lambda: wait(list(_unfinished), _SECONDS_AT_EXIT))


class BackgroundThreads(Executor):
    """Runs work in the order submitted. At exit, unfinished work gets one second."""

    def __init__(self, most: int, name: str) -> None:
        self._name = name
        self._free = most
        self._lock = threading.Lock()
        self._waiting: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        _unfinished.add(future)
        future.add_done_callback(_unfinished.discard)
        with self._lock:
            self._waiting.put((future, partial(fn, *args, **kwargs)))
            if self._free:
                self._free -= 1
                threading.Thread(target=self._work, name=self._name, daemon=True).start()
        return future

    def _work(self) -> None:
        while True:
            try:
                _run(*self._waiting.get(timeout=_IDLE_SECONDS))
            except Empty:
                with self._lock:
                    if self._waiting.empty():
                        self._free += 1
                        return


def _run(future: Future[T], work: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
