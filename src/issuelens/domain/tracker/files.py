"""A repository's files, and changes to them."""

import hashlib
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct


class File(Struct, frozen=True):
    content: bytes
    """For a link, where it points."""
    kind: Literal["file", "executable", "link"] = "file"


class FileTree(Struct, frozen=True):
    commit: str
    files: Mapping[str, File]


class Change(Struct, frozen=True):
    path: str
    text: str | None
    """None deletes the file."""
    replaces: str = ""
    """The checksum of the file as it was; empty for a new one."""


class Commit(Struct, frozen=True):
    """Everything that decides a commit's SHA, so that making it twice makes the same one."""

    parent: str
    message: str
    changes: tuple[Change, ...]
    timestamp: int


def checksum(file: File | None) -> str:
    return hashlib.sha256(file.content).hexdigest() if file else ""
