"""Keeps each repository's cache memory as one JSON file, so a name that the model chose is never a path here."""

import secrets
from collections.abc import Mapping
from pathlib import Path

import msgspec

from issuelens.domain.errors import Misconfigured
from issuelens.domain.text.digests import digest
from issuelens.domain.tracker.issues import Repository


class FileMemory:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def load(self, repository: Repository) -> dict[str, str]:
        try:
            return msgspec.json.decode(self._path(repository).read_bytes(), type=dict[str, str])
        except (FileNotFoundError, msgspec.DecodeError):
            return {}

    async def save(self, repository: Repository, files: Mapping[str, str]) -> None:
        fresh = self._folder / f"{secrets.token_hex(8)}.tmp"
        try:
            self._folder.mkdir(exist_ok=True)
            fresh.write_bytes(msgspec.json.encode(files))
            fresh.replace(self._path(repository))
        except OSError as error:
            raise Misconfigured(f"{self._folder} cannot be written ({error.strerror}); check the disk.") from None

    def _path(self, repository: Repository) -> Path:
        return self._folder / f"{digest(repository.host, str(repository.id))}.json"
