"""Speeds up start-up: Litestar and dependency-injector import optional frameworks that we do not use with them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _Unused:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in ("pydantic", "starlette", "werkzeug"):
            raise ModuleNotFoundError(name, name=name)


@contextmanager
def without_integrations() -> Iterator[None]:
    """Makes those frameworks look uninstalled inside the block. MCP and the Copilot SDK can still import them later."""
    sys.meta_path.insert(0, finder := _Unused())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
