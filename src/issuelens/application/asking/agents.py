"""Reads the prompts in `agents/`."""

from pathlib import Path

import issuelens
from issuelens.domain.errors import Misconfigured

_PACKAGE = Path(issuelens.__file__).parent
# A wheel carries the folder inside the package. A checkout has it at the top, beside `src/`.
FOLDER = _PACKAGE / "agents" if (_PACKAGE / "agents").is_dir() else _PACKAGE.parents[1] / "agents"


def prompt(name: str) -> str:
    """Read each time, so that an edit shows in a running service."""
    try:
        return (FOLDER / f"{name}.md").read_text(encoding="utf-8-sig").strip()
    except OSError:
        raise Misconfigured(
            f"There is no prompt named {name[:80]!r} in {FOLDER}; "
            "correct the name, or pass your own prompt's text to `ask` as `instructions`."
        ) from None
