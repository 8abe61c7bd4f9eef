"""A sandbox in which nothing really runs: each program is a function of yours."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.domain.fix.verification import Execution
from issuelens.domain.sandbox.operator import Service
from issuelens.domain.tracker.files import File, checksum
from issuelens.ports.coding import Cli

Program = Callable[[Sequence[str], dict[str, File]], Execution]
"""Takes its arguments and the workspace's files, which it may change."""


@dataclass
class InMemoryWorkspace:
    programs: Mapping[str, Program]
    files: dict[str, File] = field(default_factory=dict)

    async def run(
        self,
        argv: Sequence[str],
        *,
        seconds: float,
        services: Sequence[Service] = (),
        writable: bool = True,
        clis: Sequence[Cli] = (),
    ) -> Execution:
        if argv[0] not in self.programs:
            return Execution(127, f"{argv[0]}: not found")
        return self.programs[argv[0]](argv[1:], self.files if writable else dict(self.files))

    async def has(self, program: str) -> bool:
        return program in self.programs

    async def set_up(self, argv: Sequence[str], *, seconds: float, hosts: Sequence[str] = ()) -> Execution:
        return await self.run(argv, seconds=seconds)

    async def fill(self, files: Mapping[str, File]) -> None:
        self.files.update(files)

    async def read(self, path: str, max_bytes: int) -> bytes | None:
        file = self._plain(path)
        if file and len(file.content) > max_bytes:
            raise LimitExceeded(f"{path} is larger than {max_bytes:,} bytes; work on smaller files.")
        return file.content if file else None

    async def write(self, path: str, content: bytes | None) -> None:
        before = self._plain(path)
        self.files.pop(path, None)
        if content is not None:
            self.files[path] = File(content, before.kind if before else "file")

    async def versions(self) -> dict[str, str]:
        return {path: str(checksum(file)) for path, file in self.files.items()}

    @asynccontextmanager
    async def copy(self) -> AsyncIterator["InMemoryWorkspace"]:
        yield InMemoryWorkspace(self.programs, dict(self.files))

    def _plain(self, path: str) -> File | None:
        if any(file.kind == "link" and f"{path}/".startswith(f"{name}/") for name, file in self.files.items()):
            raise InvalidInput(f"{path} cannot be used: it is not a plain file inside the workspace.")
        return self.files.get(path)


class InMemorySandbox:
    def __init__(self, **programs: Program) -> None:
        self.programs = programs

    async def problem(self) -> str | None:
        return None

    @asynccontextmanager
    async def workspace(self) -> AsyncIterator[InMemoryWorkspace]:
        yield InMemoryWorkspace(self.programs)
