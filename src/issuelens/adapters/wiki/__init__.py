"""GitHub's wikis, which have no API but Git. Dulwich is imported only when one is read."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

from issuelens.adapters.background import BackgroundThreads
from issuelens.domain.wiki.snapshots import WikiCommit, WikiMissing, WikiSnapshot

if TYPE_CHECKING:
    from issuelens.adapters.wiki.remote import WikiRemote

T = TypeVar("T")
Tokens = Callable[[str, bool], Awaitable[str | None]]
"""Takes a repository and whether to write, and returns a token for it."""
MISSING_SECONDS = 6 * 3600
_THREADS = 8


class GitWiki:
    def __init__(self, server_url: str, tokens: Tokens, folder: Path) -> None:
        self._server = server_url.rstrip("/") + "/"
        self._tokens = tokens
        self._folder = folder / quote(server_url.partition("://")[2].rstrip("/"), safe="")
        # A stalled fetch keeps its thread after the run has gone on, and must not use up those that other work needs.
        self._threads = BackgroundThreads(_THREADS, "issuelens-wiki")

    async def snapshot(self, repository: str, sha: str | None = None) -> WikiSnapshot:
        from issuelens.adapters.wiki import git

        remote = await self._remote(repository, write=False)
        try:
            snapshot = await self._in_thread(repository, git.snapshot, remote, repository, sha)
        except WikiMissing:
            self._file(repository, "missing").touch()
            raise
        self._file(repository, "missing").unlink(missing_ok=True)
        return snapshot

    async def recently_missing(self, repository: str) -> bool:
        try:
            return time.time() - self._file(repository, "missing").stat().st_mtime < MISSING_SECONDS
        except FileNotFoundError:
            return False

    async def read(self, snapshot: WikiSnapshot, paths: Iterable[str]) -> dict[str, bytes]:
        from issuelens.adapters.wiki import git

        return await self._in_thread(snapshot.repository, git.read, {path: snapshot.files[path] for path in paths})

    async def history(self, snapshot: WikiSnapshot, limit: int, path: str | None = None) -> list[WikiCommit]:
        from issuelens.adapters.wiki import git

        return await self._in_thread(snapshot.repository, git.history, snapshot.sha, limit, path)

    async def commit(self, base: WikiSnapshot, files: Mapping[str, bytes | None], message: str) -> str:
        from issuelens.adapters.wiki import git

        remote = await self._remote(base.repository, write=True)
        return await self._in_thread(base.repository, git.publish, remote, base, files, message)

    async def _remote(self, repository: str, *, write: bool) -> "WikiRemote":
        from issuelens.adapters.wiki.remote import WikiRemote

        return WikiRemote(self._server, repository, await self._tokens(repository, write))

    async def _in_thread(self, repository: str, work: Callable[..., T], *arguments: Any) -> T:
        from issuelens.adapters.wiki.cache import opened_cache

        def run() -> T:
            with opened_cache(self._file(repository, "db")) as cache:
                return work(cache, *arguments)

        return await asyncio.get_running_loop().run_in_executor(self._threads, run)

    def _file(self, repository: str, suffix: str) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)  # each time, since anyone may delete a cache
        return self._folder / f"{quote(repository.lower(), safe='')}.{suffix}"
