"""Material that comes with a request."""

from typing import Any

from msgspec import Struct

UNKNOWN_ORIGIN = "(unknown origin)"
"""A source that is no repository. It counts as private, since it may hold a private repository's content."""
PRIVATE_REFERENCE = "(private reference)"
"""Nor is this one. A private repository's issue is named and no more, which only the public must not see."""


class Attachment(Struct, frozen=True):
    name: str
    media_type: str
    data: bytes
    recalled: bool = False
    """From an earlier turn, so nobody handed it over for this request, and its origin is unknown."""


class EarlierAnswer(Struct, frozen=True):
    """Something we said earlier in a conversation. It keeps its sources, so a private one cannot leak later."""

    text: str
    sources: tuple[str, ...] = ()
    report: dict[str, Any] = {}
