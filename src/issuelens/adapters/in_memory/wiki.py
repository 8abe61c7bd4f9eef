"""Wikis in memory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from issuelens.domain.errors import NotFound
from issuelens.domain.tracker.code_search import blob_sha
from issuelens.domain.wiki.snapshots import WikiCommit, WikiMissing, WikiMoved, WikiSnapshot


@dataclass(frozen=True)
class _Revision:
    commit: WikiCommit
    files: dict[str, bytes]


class InMemoryWiki:
    def __init__(self) -> None:
        self._revisions: dict[str, list[_Revision]] = {}
        self._missing: set[str] = set()

    def edit(self, repository: str, files: Mapping[str, str | bytes | None], message: str = "Edit") -> str:
        """Edits the wiki as a person would. A value of None removes that file. The first edit creates the wiki."""
        revisions = self._revisions.setdefault(repository.lower(), [])
        merged = {**(revisions[-1].files if revisions else {}), **files}
        kept = {
            path: each.encode() if isinstance(each, str) else each for path, each in merged.items() if each is not None
        }
        sha = blob_sha(repr((revisions and revisions[-1].commit.sha, files, message)).encode())
        revisions.append(_Revision(WikiCommit(sha, message), kept))
        return sha

    def files(self, repository: str) -> dict[str, bytes]:
        return dict(self._revisions[repository.lower()][-1].files)

    async def snapshot(self, repository: str, sha: str | None = None) -> WikiSnapshot:
        if repository.lower() not in self._revisions:
            self._missing.add(repository.lower())
            raise WikiMissing(repository)
        self._missing.discard(repository.lower())
        revision = self._up_to(repository, sha)[-1]
        files = {path: blob_sha(content) for path, content in revision.files.items()}
        return WikiSnapshot(repository, "master", revision.commit.sha, files)

    async def recently_missing(self, repository: str) -> bool:
        return repository.lower() in self._missing

    async def read(self, snapshot: WikiSnapshot, paths: Iterable[str]) -> dict[str, bytes]:
        files = self._up_to(snapshot.repository, snapshot.sha)[-1].files
        return {path: files[path] for path in paths}

    async def history(self, snapshot: WikiSnapshot, limit: int, path: str | None = None) -> list[WikiCommit]:
        revisions = self._up_to(snapshot.repository, snapshot.sha)
        earlier = [{}, *(each.files for each in revisions)]
        changing = [
            each.commit
            for each, before in zip(revisions, earlier, strict=False)
            if path is None or each.files.get(path) != before.get(path)
        ]
        return changing[::-1][:limit]

    async def commit(self, base: WikiSnapshot, files: Mapping[str, bytes | None], message: str) -> str:
        if self._up_to(base.repository, None)[-1].commit.sha != base.sha:
            raise WikiMoved(base.repository)
        return self.edit(base.repository, files, message)

    def _up_to(self, repository: str, sha: str | None) -> list[_Revision]:
        revisions = self._revisions[repository.lower()]
        shas = [each.commit.sha for each in revisions]
        if sha and sha not in shas:
            raise NotFound(f"The wiki of {repository} has no commit {sha}; take one from its history.")
        return revisions[: shas.index(sha) + 1] if sha else revisions
