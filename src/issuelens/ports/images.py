"""The pictures in an issue's body."""

from typing import Protocol

from issuelens.domain.tracker.issues import Repository


class Images(Protocol):
    async def fetch(self, url: str, repository: Repository) -> bytes:
        """What is at one of GitHub's upload addresses, within the size limit. Raises if it is not as labelled."""
