"""Snapshots of a branch, and new branches of one commit, on a repository's Git server."""

import asyncio
import os
import stat
from collections.abc import Awaitable, Callable, Sequence
from tempfile import TemporaryFile

from dulwich.object_store import MemoryObjectStore, iter_tree_contents
from dulwich.objects import S_ISGITLINK, Blob, ObjectID, ShaFile

from issuelens.adapters.git.commits import build_commit, commit_at
from issuelens.adapters.git.exchange import Exchange, branch_ref
from issuelens.domain.errors import Conflict, Forbidden, NotFound
from issuelens.domain.tracker.files import Commit, File, FileTree

_BASES_KEPT = 4
MAX_CHECKOUT_BYTES = 512 * 1024 * 1024
_SILENCE_SECONDS = 60


class CodeRemote(Exchange):
    def __init__(self, server: str, repository: str, token: str | None) -> None:
        super().__init__(server, f"{repository}.git", token, f"the code of {repository}", _SILENCE_SECONDS)
        self._repository = repository

    def head(self, branch: str) -> str | None:
        with self._failures():
            sha = self.get_refs(self._path, ref_prefix=[branch_ref(branch)]).refs.get(branch_ref(branch))
        return sha.decode() if sha else None

    def one_commit(self, sha: ObjectID) -> MemoryObjectStore:
        """That commit with its files, and none of its history."""
        store = MemoryObjectStore()
        with TemporaryFile() as pack, self._failures():
            self._download(pack, lambda *_, **__: [sha], [], MAX_CHECKOUT_BYTES, depth=1, ref_prefix=[b"HEAD"])
            for each in self._unpacked(pack, MAX_CHECKOUT_BYTES):
                store.add_object(each)
        return store

    def create_branch(self, branch: str, objects: Sequence[ShaFile]) -> None:
        taken = Conflict(f"{self._repository} already has another {branch}; delete that branch to replace it.")
        if refusal := self._push(branch, None, objects, taken):
            raise Forbidden(f"{self._repository} refused the branch {branch} ({refusal[:200]}); check its rules.")


class DulwichGit:
    def __init__(self, server: str, token: Callable[[str, bool], Awaitable[str | None]]) -> None:
        """`token` takes a repository, and whether it is for writing."""
        self._server = server
        self._token = token
        self._bases: dict[tuple[str, str], MemoryObjectStore] = {}

    async def head(self, repository: str, branch: str) -> str | None:
        return await asyncio.to_thread((await self._remote(repository)).head, branch)

    async def snapshot(self, repository: str, branch: str) -> FileTree:
        if (sha := await self.head(repository, branch)) is None:
            raise NotFound(f"{repository} has no branch {branch}; push a first commit.")
        return FileTree(sha, await asyncio.to_thread(_files, await self._fetch(repository, sha), sha))

    async def sha_of(self, repository: str, commit: Commit) -> str:
        return _build(await self._base(repository, commit.parent), commit)[0].id.decode()

    async def create_branch(self, repository: str, branch: str, commit: Commit) -> str:
        built = _build(await self._base(repository, commit.parent), commit)
        remote = await self._remote(repository, write=True)
        await asyncio.to_thread(remote.create_branch, branch, built)
        return built[0].id.decode()

    async def _base(self, repository: str, sha: str) -> MemoryObjectStore:
        if (repository, sha) not in self._bases:
            await self._fetch(repository, sha)
        return self._bases[repository, sha]

    async def _fetch(self, repository: str, sha: str) -> MemoryObjectStore:
        """Keeps the trees, which are all that a commit on top of it needs."""
        store = await asyncio.to_thread((await self._remote(repository)).one_commit, ObjectID(sha.encode()))
        trees = await asyncio.to_thread(_without_blobs, store)
        self._bases = {**dict(list(self._bases.items())[1 - _BASES_KEPT :]), (repository, sha): trees}
        return store

    async def _remote(self, repository: str, *, write: bool = False) -> CodeRemote:
        return CodeRemote(self._server, repository, await self._token(repository, write))


def _without_blobs(store: MemoryObjectStore) -> MemoryObjectStore:
    trees = MemoryObjectStore()
    trees.add_objects([(store[sha], None) for sha in store if store.get_raw(sha)[0] != Blob.type_num])
    return trees


def _files(store: MemoryObjectStore, sha: str) -> dict[str, File]:
    """Submodules are left out."""
    return {
        os.fsdecode(entry.path): File(
            store.get_raw(entry.sha)[1],
            "link" if stat.S_ISLNK(entry.mode) else "executable" if entry.mode & stat.S_IXUSR else "file",
        )
        for entry in iter_tree_contents(store, commit_at(store, sha).tree)
        if not S_ISGITLINK(entry.mode)
    }


def _build(base: MemoryObjectStore, commit: Commit) -> list[ShaFile]:
    files = {each.path: None if each.text is None else each.text.encode() for each in commit.changes}
    return build_commit(base, commit.parent, files, commit.message, commit.timestamp)
