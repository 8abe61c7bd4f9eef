"""Repositories' wikis. Each is named by its repository, as `owner/repo`."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from issuelens.domain.wiki.snapshots import WikiCommit, WikiSnapshot


class WikiReader(Protocol):
    async def snapshot(self, repository: str, sha: str | None = None) -> WikiSnapshot:
        """The published branch as it is now, or one of its commits. Raises `WikiMissing` if nobody started the wiki."""

    async def recently_missing(self, repository: str) -> bool:
        """Whether `snapshot` lately found no wiki. It makes no request."""

    async def read(self, snapshot: WikiSnapshot, paths: Iterable[str]) -> dict[str, bytes]: ...

    async def history(self, snapshot: WikiSnapshot, limit: int, path: str | None = None) -> list[WikiCommit]:
        """Newest first; with a path, the commits that changed it."""


class Wiki(WikiReader, Protocol):
    async def commit(self, base: WikiSnapshot, files: Mapping[str, bytes | None], message: str) -> str:
        """One attempt to publish one commit on `base`, in which None removes a file. Returns its SHA.

        `WikiMoved` means that `base` is no longer the newest; `OutcomeUnknown`, that it may have been published.
        """
