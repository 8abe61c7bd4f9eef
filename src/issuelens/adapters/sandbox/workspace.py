"""Workspaces. Even filling, reading and copying one happens in a sandbox, so the host follows no link."""

import asyncio
import io
import os
import platform
import secrets
import shutil
import sys
import tarfile
import tempfile
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from issuelens.adapters.sandbox.command import (
    GATEWAY,
    RELAY,
    SYSTEM_PATH,
    THROUGH_RELAY,
    walls,
    with_services,
)
from issuelens.adapters.sandbox.gateway import Gateway
from issuelens.adapters.sandbox.memory import PROCESSORS, system_call_filter
from issuelens.adapters.sandbox.process import run_process
from issuelens.adapters.sandbox.volume import Volume, mounted
from issuelens.domain.errors import InvalidInput, LimitExceeded, Misconfigured
from issuelens.domain.fix.verification import Execution
from issuelens.domain.sandbox.operator import SandboxSettings, Service
from issuelens.domain.tracker.files import File
from issuelens.ports.coding import Cli

_PROGRAMS = {
    "bwrap": "bubblewrap",
    "socat": "socat",
    "mount": "mount",
    **dict.fromkeys(("choom", "nsenter", "prlimit", "setpriv"), "util-linux"),
}
_MAX_LISTING_BYTES = 256 * 1024 * 1024
_MAX_ARGV_BYTES = 100_000
_MISSING = 3
_NO_LINKS = """[ "$(realpath -m -- "$1")" = "/workspace/$1" ] && { [ -f "$1" ] || [ ! -e "$1" ]; } ||
    { echo "it is not a plain file inside the workspace"; exit 2; }\n"""


class Bubblewrap:
    def __init__(self, settings: SandboxSettings) -> None:
        self._settings = settings
        self._works = False

    async def problem(self) -> str | None:
        if self._works:
            return None
        if sys.platform != "linux" or platform.machine() not in PROCESSORS:
            return "The sandbox needs Linux on x86-64 or ARM64; run the coding loop on such a machine."
        for program, package in _PROGRAMS.items():
            if not shutil.which(program, path=SYSTEM_PATH):
                return f"The sandbox needs `{program}`; install the {package} package."
        try:
            async with self._workspace() as workspace:
                trial = await workspace.run(["true"], seconds=30)
        except Misconfigured as error:
            trial = Execution(1, str(error))
        self._works = trial.passed
        if trial.passed:
            return None
        return (
            f"The sandbox cannot start ({trial.tail.splitlines()[-1]}); it needs bubblewrap 0.8 or later, "
            "unprivileged user namespaces, and `mounts` that any user can read."
        )

    @asynccontextmanager
    async def workspace(self) -> AsyncIterator["SandboxedFolder"]:
        if problem := await self.problem():
            raise Misconfigured(problem)
        async with self._workspace() as workspace:
            yield workspace

    @asynccontextmanager
    async def _workspace(self) -> AsyncIterator["SandboxedFolder"]:
        async with mounted(self._settings.total_mb) as volume:
            first = SandboxedFolder(self._settings, volume, volume.files / "first")
            await first.manage("mkdir", "-p", *first.folders, first.deps)
            yield first


@dataclass(frozen=True)
class SandboxedFolder:
    settings: SandboxSettings
    volume: Volume
    root: Path

    @property
    def folders(self) -> tuple[Path, Path]:
        return self.root / "workspace", self.root / "home"

    @property
    def deps(self) -> Path:
        """Only set-up can write there, so copies share it."""
        return self.volume.files / "deps"

    async def run(
        self,
        argv: Sequence[str],
        *,
        seconds: float,
        services: Sequence[Service] = (),
        writable: bool = True,
        clis: Sequence[Cli] = (),
    ) -> Execution:
        if any("\0" in each for each in argv) or len(" ".join(argv).encode(errors="replace")) > _MAX_ARGV_BYTES:
            raise InvalidInput(f"A command must be text of under {_MAX_ARGV_BYTES:,} bytes; put the rest in a file.")
        mounts = self._mounts("--bind" if writable else "--ro-bind", "--ro-bind")
        if not clis:
            return await self._execute(with_services(argv, services), mounts, seconds)
        from issuelens.adapters.sandbox.clis import serving

        async with serving(clis, self.volume.outside) as wrappers:
            return await self._execute(with_services(argv, services), [*mounts, *wrappers], seconds)

    async def has(self, program: str) -> bool:
        return (await self.run(["/bin/sh", "-c", 'command -v "$1"', "sh", program], seconds=30)).passed

    async def set_up(self, argv: Sequence[str], *, seconds: float, hosts: Sequence[str] = ()) -> Execution:
        gateway, socket = Gateway(hosts), self.volume.outside / "gateway"
        mounts = [*self._mounts("--bind", "--bind"), "--bind", str(socket), GATEWAY]
        async with gateway.listening(socket):
            done = await self._execute(with_services([*THROUGH_RELAY, *argv], [RELAY]), mounts, seconds)
        return Execution(done.code, "\n".join([done.output, *gateway.refusals]))

    async def fill(self, files: Mapping[str, File]) -> None:
        with tempfile.TemporaryFile() as archive:
            await asyncio.to_thread(_pack, files, archive)
            await self._chore("The checkout", "tar -xf -", stdin=archive)

    async def read(self, path: str, max_bytes: int) -> bytes | None:
        script = f'{_NO_LINKS}[ -e "$1" ] || exit {_MISSING}; head -c {max_bytes + 1} <"$1"'
        content = await self._chore(path, script, max_bytes=max(max_bytes + 1, 4096))
        if content and len(content) > max_bytes:
            raise LimitExceeded(f"{path} is larger than {max_bytes:,} bytes; work on smaller files.")
        return content

    async def write(self, path: str, content: bytes | None) -> None:
        action = 'rm -f -- "$1"' if content is None else 'mkdir -p -- "$(dirname -- "$1")" && cat >"$1"'
        with tempfile.TemporaryFile() as source:
            source.write(content or b"")
            source.seek(0)
            await self._chore(path, _NO_LINKS + action, stdin=source)

    async def versions(self) -> dict[str, str]:
        script = r"find . ! -type d -printf '%P\0%s %T@\0' 2>/dev/null; true"
        listing = await self._chore("The list of files", script, max_bytes=_MAX_LISTING_BYTES) or b""
        fields = listing.decode(errors="replace").split("\0")
        return dict(zip(fields[::2], fields[1::2], strict=False))

    @asynccontextmanager
    async def copy(self) -> AsyncIterator["SandboxedFolder"]:
        copy = replace(self, root=self.volume.files / secrets.token_hex(8))
        try:
            await self.manage("mkdir", "-p", *copy.folders)
            mounts = ["--ro-bind", str(self.root), "/original", "--bind", str(copy.root / "home"), "/home"]
            await copy._chore("The copy of the workspace", "cp -a /original/workspace /original/home /", mounts=mounts)
            yield copy
        finally:
            await asyncio.shield(self.manage("rm", "-rf", copy.root))

    async def manage(self, *argv: str | Path) -> None:
        """Runs a command as the volume's owner, who can remove even folders that sandboxed code made unreadable."""
        command = [*self.volume.entrance, *map(str, argv)]
        code, output = await run_process(command, seconds=600, max_bytes=300, memory_mb=self.settings.memory_mb)
        if code != 0:
            raise Misconfigured(self._why(output))

    def _mounts(self, workspace: str, deps: str) -> list[str]:
        """The home folder lasts too, since NuGet, Maven, Cargo and Go keep what they download there."""
        home = ["--bind", str(self.root / "home"), "/home"]
        return [workspace, str(self.root / "workspace"), "/workspace", *home, deps, str(self.deps), "/deps"]

    async def _execute(self, argv: Sequence[str], mounts: Sequence[str], seconds: float) -> Execution:
        code, output = await self._start(argv, mounts, seconds, self.settings.output_kb * 1024)
        full = f"\n{self._full}.\n" if code != 0 and self.volume.is_full else ""
        return Execution(code, output.decode(errors="replace") + full)

    @property
    def _full(self) -> str:
        return f"The job's files have filled their {self.settings.total_mb} MB, which `sandbox.disk-mb` sets"

    def _why(self, output: bytes) -> str:
        return self._full if self.volume.is_full else output.decode(errors="replace").strip()[-300:]

    async def _start(
        self, argv: Sequence[str], mounts: Sequence[str], seconds: float, max_bytes: int, stdin: IO[bytes] | None = None
    ) -> tuple[int | None, bytes]:
        with tempfile.TemporaryFile(buffering=0) as call_filter:
            call_filter.write(system_call_filter())
            call_filter.seek(0)
            handle, memory_mb = call_filter.fileno(), self.settings.memory_mb
            command = [*self.volume.entrance, *walls(self.settings, mounts, self.volume.outside, handle), *argv]
            return await run_process(
                command, seconds=seconds, max_bytes=max_bytes, memory_mb=memory_mb, stdin=stdin, pass_fds=[handle]
            )

    async def _chore(
        self,
        subject: str,
        script: str,
        *,
        stdin: IO[bytes] | None = None,
        mounts: Sequence[str] = (),
        max_bytes: int = 4096,
    ) -> bytes | None:
        """Runs a script of ours, with `subject` as its `$1`."""
        mounts = ["--bind", str(self.root / "workspace"), "/workspace", *mounts]
        seconds = max(self.settings.command_seconds, 60)
        code, output = await self._start(["/bin/sh", "-c", script, "sh", subject], mounts, seconds, max_bytes, stdin)
        if code not in (0, _MISSING):
            raise InvalidInput(f"{subject} cannot be used: {self._why(output)}.")
        return None if code else output


def _pack(files: Mapping[str, File], target: IO[bytes]) -> None:
    moment = int(time.time())
    with tarfile.open(fileobj=target, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path, file in files.items():
            entry = tarfile.TarInfo(path)
            entry.mode, entry.mtime = 0o755 if file.kind == "executable" else 0o644, moment
            if file.kind == "link":
                entry.type, entry.linkname = tarfile.SYMTYPE, os.fsdecode(file.content)
            else:
                entry.size = len(file.content)
            archive.addfile(entry, io.BytesIO(file.content))
    target.seek(0)
