"""Builds a commit from objects alone, with nothing checked out."""

import stat
from collections.abc import Mapping

from dulwich.object_format import SHA1
from dulwich.object_store import BaseObjectStore, MemoryObjectStore, OverlayObjectStore, commit_tree_changes
from dulwich.objects import Blob, Commit, ObjectID, ShaFile, parse_tree

from issuelens.domain.errors import Refused

_AUTHOR = b"IssueLens <noreply@issuelens.invalid>"  # an address at GitHub would credit whoever has that login


def commit_at(store: BaseObjectStore, sha: str) -> Commit:
    commit = store[ObjectID(sha.encode())]
    assert isinstance(commit, Commit)
    return commit


def build_commit(
    store: BaseObjectStore, parent: str, files: Mapping[str, bytes | None], message: str, timestamp: int
) -> list[ShaFile]:
    """Returns the new commit, followed by its new trees and blobs. A value of None in `files` deletes that file."""
    base, new = commit_at(store, parent), MemoryObjectStore()
    changes: list[tuple[bytes, int | None, ObjectID | None]] = []
    for path, content in files.items():
        mode = _mode(store, base, path)
        if content is None:
            changes.append((path.encode(), None, None))
        else:
            new.add_object(blob := Blob.from_string(content))
            changes.append((path.encode(), mode, blob.id))
    commit = Commit()
    commit.tree = commit_tree_changes(OverlayObjectStore([new, store], new), base.tree, changes)
    commit.parents, commit.message = [base.id], message.encode()
    commit.author = commit.committer = _AUTHOR
    commit.author_time = commit.commit_time = timestamp
    commit.author_timezone = commit.commit_timezone = 0
    return [commit, *(new[sha] for sha in new)]


def entry_at(store: BaseObjectStore, commit: Commit, path: str) -> tuple[int, ObjectID] | None:
    """Its mode and SHA. Scans the raw trees: building a `Tree` of thousands of files takes several times as long."""
    found: tuple[int, ObjectID] | None = (stat.S_IFDIR, commit.tree)
    for part in path.encode().split(b"/"):
        entries = parse_tree(store.get_raw(found[1])[1], SHA1.oid_length) if found and stat.S_ISDIR(found[0]) else ()
        found = next(((mode, ObjectID(sha)) for name, mode, sha in entries if name == part), None)
    return found


def _mode(store: BaseObjectStore, commit: Commit, path: str) -> int:
    """The file's current mode, or the default for a new one. Refuses a path through a link or a submodule."""
    parts = path.split("/")
    for depth in range(1, len(parts) + 1):
        if (found := entry_at(store, commit, "/".join(parts[:depth]))) is None:
            return stat.S_IFREG | 0o644
        mode = found[0]
        if not (stat.S_ISREG if depth == len(parts) else stat.S_ISDIR)(mode):
            raise Refused(f"{path} is, or lies in, a link or a submodule")
    return mode
