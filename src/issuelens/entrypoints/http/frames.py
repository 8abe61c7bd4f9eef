"""Server-sent events on the wire."""

from collections.abc import Iterator
from typing import Any

import msgspec

_PIECE_LENGTH = 4096


def frame(data: dict[str, Any], name: str = "") -> bytes:
    return (f"event: {name}\n".encode() if name else b"") + b"data: " + msgspec.json.encode(data) + b"\n\n"


def pieces(text: str) -> Iterator[str]:
    """Splits an answer into pieces to stream."""
    return (text[start : start + _PIECE_LENGTH] for start in range(0, len(text), _PIECE_LENGTH))
