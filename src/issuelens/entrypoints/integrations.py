"""Some libraries load every framework that they can work with, if it is installed. We use none of those with them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _Unused:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in ("pydantic", "starlette", "werkzeug"):
            raise ModuleNotFoundError(name, name=name)


@contextmanager
def without_integrations() -> Iterator[None]:
    """Meanwhile they look uninstalled, which saves a tenth of a start. MCP and the Copilot SDK can load them later."""
    sys.meta_path.insert(0, finder := _Unused())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
