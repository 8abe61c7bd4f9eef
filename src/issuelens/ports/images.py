"""The pictures in an issue's body."""

from typing import Protocol

from issuelens.domain.tracker.issues import Repository


class Images(Protocol):
    server_url: str
    """Whose uploads it fetches."""

    async def fetch(self, url: str, repository: Repository, number: int) -> bytes:
        """An upload that the issue of this number shows, within the size limit. Raises if it is not as labelled."""
