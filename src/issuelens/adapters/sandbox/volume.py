"""Where a job's files are: one file system of a fixed size, which exists only while IssueLens does.

The one kind that a user who is not root can make is a tmpfs in a namespace. A small process keeps that namespace open
until its input ends, which also happens when IssueLens is killed. The kernel then frees every file.
"""

import asyncio
import os
import shutil
import tempfile
from asyncio.subprocess import PIPE, STDOUT
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from issuelens.adapters.sandbox.command import ETC, MB, NOBODY, SYSTEM_PATH, is_root
from issuelens.domain.errors import Misconfigured

_FILES_PER_MB = 256
_KEEPER = """bwrap --unshare-user --uid 0 --gid 0 --cap-add ALL --dev-bind / / -- /bin/sh -c '
    mount -n -t tmpfs -o "$2" issuelens "$1/files" && echo $$ && exec cat' sh "$@"
rm -rf -- "$1"
"""


@dataclass(frozen=True)
class Volume:
    outside: Path
    """A private folder of the host's, for the few files and sockets that the host shows to a sandbox."""
    keeper: int

    @property
    def files(self) -> Path:
        """The volume's mount point. Only a command that is prefixed with `entrance` sees the files in it."""
        return self.outside / "files"

    @property
    def entrance(self) -> list[str]:
        return [*_unprivileged(), "nsenter", f"--target={self.keeper}", "--user", "--mount", "--preserve-credentials"]

    @property
    def is_full(self) -> bool:
        """True also when it is nearly full, since a write has then probably just failed."""
        room = os.statvfs(f"/proc/{self.keeper}/root{self.files}")
        return room.f_bavail * 100 < room.f_blocks or room.f_favail == 0


@asynccontextmanager
async def mounted(size_mb: int) -> AsyncIterator[Volume]:
    outside = Path(tempfile.mkdtemp(prefix="issuelens-")).resolve()
    (outside / "files").mkdir()
    for name, text in ETC.items():
        (outside / name).write_text(text)
    for path in (*outside.iterdir(), outside) if is_root() else ():
        os.chown(path, NOBODY, NOBODY)
    options = f"size={size_mb * MB},nr_inodes={size_mb * _FILES_PER_MB},mode=700"
    keeper = await asyncio.create_subprocess_exec(
        *(*_unprivileged(), "/bin/sh", "-c", _KEEPER, "sh", str(outside), options),
        stdin=PIPE,
        stdout=PIPE,
        stderr=STDOUT,
        env={"PATH": SYSTEM_PATH},
        cwd="/",
        start_new_session=True,  # so that a signal to our process group leaves it to clean up
    )
    assert keeper.stdin and keeper.stdout
    try:
        said = (await keeper.stdout.readline()).decode(errors="replace").strip()
        if not said.isdigit():
            raise Misconfigured(said)
        yield Volume(outside, int(said))
    finally:
        keeper.stdin.close()
        await asyncio.shield(keeper.wait())
        shutil.rmtree(outside, ignore_errors=True)


def _unprivileged() -> list[str]:
    """The kernel does not hold root to a limit on processes, even inside a user namespace."""
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] if is_root() else []
