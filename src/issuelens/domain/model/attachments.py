"""Material that comes with a request."""

from typing import Any

from msgspec import Struct

UNKNOWN_ORIGIN = "(unknown origin)"
"""The source of material whose origin we do not know. It counts as private, to be safe."""
PRIVATE_REFERENCE = "(private reference)"
"""The source of text that only names a private repository's issue. It may be published anywhere but in public."""


class Attachment(Struct, frozen=True):
    name: str
    media_type: str
    data: bytes
    recalled: bool = False
    """Whether it comes from an earlier turn.

    If so, nobody gave it for this request, and its origin counts as unknown.
    """


class EarlierAnswer(Struct, frozen=True):
    """Something we said earlier in a conversation. It keeps its sources, so a private one cannot leak later."""

    text: str
    sources: tuple[str, ...] = ()
    report: dict[str, Any] = {}
