"""The wiki's Git work, all of which blocks."""

import functools
import sqlite3
import stat
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

from dulwich.object_store import iter_tree_contents
from dulwich.objects import Commit, ObjectID
from dulwich.walk import Walker

from issuelens.adapters.git.commits import build_commit, commit_at, entry_at
from issuelens.adapters.wiki.cache import ObjectCache
from issuelens.adapters.wiki.remote import WikiRemote
from issuelens.domain.errors import LimitExceeded, NotFound
from issuelens.domain.wiki.snapshots import WikiCommit, WikiSnapshot

MAX_FILES = 50_000
MAX_READ_BYTES = 64 * 1024 * 1024


def snapshot(cache: ObjectCache, remote: WikiRemote, repository: str, sha: str | None) -> WikiSnapshot:
    branch, head = remote.update(cache)
    # The cache may also hold what a force push has since taken out of the wiki.
    if sha and not any(each.commit.id == sha.encode() for each in Walker(cache, [head])):
        raise NotFound(f"The wiki of {repository} has no commit {sha}; take one from its history.")
    sha = sha or head.decode()
    files, links = {}, set()
    for count, entry in enumerate(iter_tree_contents(cache, commit_at(cache, sha).tree, include_trees=True)):
        if count > MAX_FILES:
            raise LimitExceeded(f"The wiki of {repository} has over {MAX_FILES:,} files; keep team memory in another.")
        if not stat.S_ISDIR(entry.mode):
            files[path := entry.path.decode(errors="backslashreplace")] = entry.sha.decode()
            if not stat.S_ISREG(entry.mode):
                links.add(path)
    return WikiSnapshot(repository, branch, sha, files, frozenset(links))


def read(cache: ObjectCache, blobs: Mapping[str, str]) -> dict[str, bytes]:
    contents, total = {}, 0
    for path, sha in blobs.items():
        _, contents[path] = cache.get_raw(_id(sha))
        if (total := total + len(contents[path])) > MAX_READ_BYTES:
            raise LimitExceeded("The wiki's pages come to over 64 MiB; keep team memory in a smaller one.")
    return contents


def history(cache: ObjectCache, sha: str, limit: int, path: str | None) -> list[WikiCommit]:
    @functools.cache
    def version(commit: ObjectID) -> tuple[int, ObjectID] | None:
        return entry_at(cache, commit_at(cache, commit.decode()), path or "")

    def changes(commit: Commit) -> bool:
        return version(commit.id) not in ([version(each) for each in commit.parents] or [None])

    commits = (each.commit for each in Walker(cache, [_id(sha)]) if path is None or changes(each.commit))
    return [WikiCommit(each.id.decode(), each.message.decode(errors="replace")) for each in islice(commits, limit)]


def publish(
    cache: ObjectCache, remote: WikiRemote, base: WikiSnapshot, files: Mapping[str, bytes | None], message: str
) -> str:
    commit, *_ = objects = build_commit(cache, base.sha, files, message, int(time.time()))
    remote.push(base.branch, base.sha, objects)
    with suppress(sqlite3.Error):  # it is published, and the next fetch brings back whatever is not kept now
        cache.keep(objects, commit.id)
    return commit.id.decode()


def _id(sha: str) -> ObjectID:
    return ObjectID(sha.encode())
