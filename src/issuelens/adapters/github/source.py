"""A repository's files."""

import asyncio
import io
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import msgspec

from issuelens.adapters.github.caches import RecentlyUsed
from issuelens.adapters.github.client import GitHubClient
from issuelens.adapters.github.endpoints import Endpoint, endpoint, search, search_terms
from issuelens.adapters.github.responses import Response
from issuelens.adapters.github.wire import Wire, WireFound
from issuelens.adapters.github.wire_changes import WireRepositoryName
from issuelens.domain.errors import Conflict, InvalidInput, LimitExceeded, NotFound
from issuelens.domain.refs import same_name
from issuelens.domain.tracker.code_search import MAX_SCANNED_FILE_BYTES, CodeScan, match_in
from issuelens.domain.tracker.pull_requests import CodeMatch

MAX_ARCHIVE_BYTES = 64 << 20
_MAX_UNPACKED_BYTES = 1 << 30
_MAX_FOLDER_ENTRIES = 1000  # GitHub lists no more, and does not say that it stopped
_PATHS_KEPT = 200_000
_MAX_TREE_REQUESTS = 200


class _Name(Wire):
    name: str


class _TreeEntry(Wire):
    path: str
    type: str
    sha: str


class _Tree(Wire):
    tree: tuple[_TreeEntry, ...]
    truncated: bool


class _Fragment(Wire):
    fragment: str = ""


class _CodeHit(Wire):
    path: str
    sha: str
    repository: WireRepositoryName
    text_matches: tuple[_Fragment, ...] = ()


@dataclass
class GitHubSource:
    client: GitHubClient
    _archives: RecentlyUsed[Response] = field(default_factory=lambda: RecentlyUsed(1), init=False)
    _paths: RecentlyUsed[tuple[str, ...]] = field(default_factory=lambda: RecentlyUsed(_PATHS_KEPT), init=False)

    def last_paths(self, repository: str) -> tuple[str, ...]:
        return self._paths.get(repository.lower()) or ()

    def last_listing(self, repository: str, path: str) -> tuple[str, ...]:
        try:
            entries = msgspec.json.decode(self.client.earlier(_contents(repository, path)) or b"[]", type=list[_Name])
        except msgspec.DecodeError:
            return ()  # a file
        return tuple(each.name for each in entries)

    async def folder(self, repository: str, path: str) -> tuple[str, ...]:
        at = _contents(repository, path)
        try:
            entries: tuple[_Name, ...] | _Name = await self.client.read(at, tuple[_Name, ...] | _Name, shared=True)  # type: ignore[arg-type]
        except NotFound:
            return ()
        if isinstance(entries, _Name):
            return ()  # a file
        if len(entries) < _MAX_FOLDER_ENTRIES:
            return tuple(each.name for each in entries)
        return tuple(each.path for each in (await self._tree(repository, f"HEAD:{path}" if path else "HEAD")).tree)

    async def file(self, repository: str, path: str, ref: str | None = None) -> bytes:
        # The raw form is the only one that GitHub fills for files over 1 MB.
        at = _contents(repository, path, ref)
        reply = await self.client.page(at.accepting("application/vnd.github.raw").about(path), bytes, shared=True)
        if reply.media_type == "application/json" and reply.value.startswith(b"[") and b'"_links"' in reply.value:
            raise NotFound(f"{path} is a folder; name a file in it.")
        return reply.value

    async def commit_sha(self, repository: str, ref: str | None = None) -> str:
        at = endpoint(repository, "contents", "commits", ref or "HEAD").accepting("application/vnd.github.sha")
        with naming_a_commit(repository, ref):
            return (await self.client.read(at, bytes)).decode(errors="replace").strip()

    async def paths(self, repository: str, ref: str | None = None) -> tuple[str, ...]:
        """GitHub cuts a large tree short, and then each of its folders is asked for in turn."""
        paths: list[str] = []
        pending = [("", ref or "HEAD")]
        for _ in range(_MAX_TREE_REQUESTS):
            prefix, name = pending.pop()
            try:
                tree = await self._tree(repository, name, recursive=True)
            except Conflict:
                return ()  # nothing has been committed yet
            if tree.truncated:
                tree = await self._tree(repository, name)
                pending += [(f"{prefix}{each.path}/", each.sha) for each in tree.tree if each.type == "tree"]
            paths += [prefix + each.path for each in tree.tree if each.type == "blob"]
            if not pending:
                self._paths.put(repository.lower(), found := tuple(sorted(paths)), len(found) + 1)
                return found
        raise LimitExceeded(f"{repository} has too many files to list; name the ones that matter.")

    async def search_code(
        self, repository: str, words: str, *, per_page: int = 30, page: int = 1
    ) -> tuple[CodeMatch, ...]:
        if not (terms := search_terms(words)):
            return ()
        at = search(repository, "contents", "code", terms, per_page=per_page, page=page)
        found = await self.client.read(at.accepting("application/vnd.github.text-match+json"), WireFound[_CodeHit])
        return tuple(
            CodeMatch(hit.path, hit.sha, tuple(each.fragment for each in hit.text_matches))
            for hit in found.items
            if same_name(hit.repository.full_name, repository)
        )

    async def scan_code(self, repository: str, text: str, ref: str | None = None) -> CodeScan:
        """Reads the commit's archive, which costs one request however many files it holds."""
        sha = await self.commit_sha(repository, ref)
        if (archive := self._archives.get(sha)) is None:
            archive = await self.client.download(endpoint(repository, "contents", "tarball", sha), MAX_ARCHIVE_BYTES)
            self._archives.put(sha, archive)
        return await asyncio.to_thread(_scan, archive.body, text, sha)

    async def _tree(self, repository: str, name: str, *, recursive: bool = False) -> _Tree:
        at = endpoint(repository, "contents", "git", "trees", name, recursive=1 if recursive else None)
        return await self.client.read(at.about(f"{name} of {repository}"), _Tree, shared=True)


@contextmanager
def naming_a_commit(repository: str, ref: str | None) -> Iterator[None]:
    """GitHub answers 422 for a commit that it does not have, and 409 when it has none at all."""
    try:
        yield
    except (InvalidInput, Conflict) as error:
        message = f"{repository} has no branch or commit {ref or 'yet'}; check its name."
        raise NotFound(message, http_status=error.http_status) from None


def _contents(repository: str, path: str, ref: str | None = None) -> Endpoint:
    return endpoint(repository, "contents", "contents", *(path.split("/") if path else ()), ref=ref)


def _scan(archive: bytes, text: str, sha: str) -> CodeScan:
    matches: list[CodeMatch] = []
    skipped: set[str] = set()
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz") as files:
            for member in files:
                if member.offset_data + member.size > _MAX_UNPACKED_BYTES:
                    raise EOFError
                if member.size > MAX_SCANNED_FILE_BYTES:
                    skipped.add("large_files")
                elif member.isfile() and (file := files.extractfile(member)):
                    matches += filter(None, [match_in(member.name.partition("/")[2], file.read(), text)])
    except (EOFError, tarfile.TarError, OSError, zlib.error):
        skipped.add("rest_of_archive")
    return CodeScan(sha, tuple(sorted(matches, key=lambda each: each.path)), tuple(sorted(skipped)))
