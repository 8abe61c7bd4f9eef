"""Reads a repository's policy from its default branch."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress

from issuelens.application.concurrency import all_of, together
from issuelens.domain.errors import LimitExceeded, NotFound
from issuelens.domain.policy import (
    CONFIG_FOLDER,
    CONFIG_NAME,
    LEGACY_PATHS,
    MAX_INSTRUCTION_BYTES,
    Capability,
    Config,
    Instructions,
    Limits,
    config_among,
    parse_config,
)
from issuelens.domain.refs import same_name
from issuelens.domain.text.strict_yaml import InvalidFile, decode_text
from issuelens.ports.tracker import SourceReader


class Policy:
    """Looks for files in folder listings, which GitHub revalidates for free, whereas each 404 costs quota."""

    def __init__(self, source: SourceReader, repository: str) -> None:
        self.config = Config(version=1)
        self.config_path: str | None = None
        self._source = source
        self._repository = repository
        self._folders: dict[str, tuple[str, ...]] = {}
        self._files: dict[str, bytes] = {}
        self._listing = asyncio.Lock()

    @property
    def limits(self) -> Limits:
        return self.config.limits

    async def read_ahead(self) -> None:
        """Asks at once for the folder and the file that were there last time: one round trip in place of three."""
        if self._source.last_listing(self._repository, CONFIG_FOLDER):
            await all_of([self._names(CONFIG_FOLDER), self._keep_likely([f"{CONFIG_FOLDER}/{CONFIG_NAME}"])])

    async def instructions(self, capability: Capability) -> Instructions:
        """Raises `InvalidFile` when its file is missing or unreadable, which stops only that capability."""
        if configured := getattr(self.config.instructions, capability):
            return Instructions(capability, "configured", configured.path, await self.text(configured.path))
        if path := await self.first_to_read(LEGACY_PATHS.get(capability, ())):
            return Instructions(capability, "legacy", path, await self.text(path))
        return Instructions(capability)

    async def first_of(self, paths: Iterable[str]) -> str | None:
        """The first that exists, whatever the letter case of its file name."""
        for path in paths:
            if found := _among(await self.names_in(path.rpartition("/")[0]), path):
                return found
        return None

    async def first_to_read(self, paths: Sequence[str]) -> str | None:
        """`first_of`, for a caller that will read it: the one that was there last time is fetched meanwhile."""
        async with together() as group:
            group.create_task(self._keep_likely(paths))
            return await self.first_of(paths)

    async def names_in(self, folder: str) -> tuple[str, ...]:
        """For the root, or a folder in it."""
        exists = not folder or folder in self._folders or folder in await self._names("")
        return await self._names(folder) if exists else ()

    async def text(self, path: str, max_bytes: int = MAX_INSTRUCTION_BYTES) -> str:
        return decode_text(await self.content(path), path, max_bytes)

    async def content(self, path: str) -> bytes:
        try:
            return self._files.get(path) or await self._source.file(self._repository, path)
        except NotFound:
            raise InvalidFile(path, "policy names this file, but the default branch does not have it") from None
        except LimitExceeded:
            raise InvalidFile(path, "it is too large") from None

    async def _keep_likely(self, paths: Iterable[str]) -> None:
        listed = (_among(self._source.last_listing(self._repository, each.rpartition("/")[0]), each) for each in paths)
        if path := next(filter(None, listed), None):
            with suppress(InvalidFile):  # the listing says whether that matters
                self._files[path] = await self.content(path)

    async def _names(self, folder: str) -> tuple[str, ...]:
        async with self._listing:
            if folder not in self._folders:
                self._folders[folder] = await self._source.folder(self._repository, folder)
        return self._folders[folder]


def _among(names: Iterable[str], path: str) -> str | None:
    """The path as its folder's listing spells it."""
    folder, slash, name = path.rpartition("/")
    return next((folder + slash + each for each in names if same_name(each, name)), None)


async def load_policy(source: SourceReader, repository: str) -> Policy:
    policy = Policy(source, repository)
    await policy.read_ahead()
    if path := config_among(await policy.names_in(CONFIG_FOLDER)):
        policy.config_path, policy.config = path, parse_config(await policy.content(path), path)
    return policy


async def load_config(source: SourceReader, repository: str) -> Config:
    return (await load_policy(source, repository)).config
