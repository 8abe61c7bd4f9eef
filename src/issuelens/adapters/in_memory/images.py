"""Pictures, by address."""

from collections.abc import Mapping

from issuelens.domain.errors import LimitExceeded, NotFound
from issuelens.domain.text.images import GITHUB, MAX_IMAGE_BYTES
from issuelens.domain.tracker.issues import Repository


class InMemoryImages:
    server_url = GITHUB

    def __init__(self, images: Mapping[str, bytes]) -> None:
        self.images = dict(images)
        self.fetched: list[str] = []

    async def fetch(self, url: str, repository: Repository, number: int) -> bytes:
        self.fetched.append(url)
        if url not in self.images:
            raise NotFound("there is nothing at its address.")
        if len(self.images[url]) > MAX_IMAGE_BYTES:
            raise LimitExceeded(f"it is over {MAX_IMAGE_BYTES >> 20} MB.")
        return self.images[url]
