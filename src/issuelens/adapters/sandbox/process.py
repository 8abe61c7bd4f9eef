"""One process, with limits on its time, on the memory of all that it starts, and on how much of its output is kept."""

import asyncio
import os
import signal
from asyncio.subprocess import DEVNULL, PIPE, STDOUT
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from issuelens.adapters.sandbox.command import MB, SYSTEM_PATH
from issuelens.adapters.sandbox.memory import bytes_used

_GAP = b"\n[... output left out ...]\n"
_WEIGHING_SECONDS = 0.1


async def run_process(
    argv: Sequence[str],
    *,
    seconds: float,
    max_bytes: int,
    memory_mb: int,
    stdin: IO[bytes] | None = None,
    pass_fds: Sequence[int] = (),
) -> tuple[int | None, bytes]:
    """The exit code, or None past the time; and the output, without its middle if that is too long."""
    process = await asyncio.create_subprocess_exec(
        *argv,
        stdin=stdin or DEVNULL,
        stdout=PIPE,
        stderr=STDOUT,
        env={"PATH": SYSTEM_PATH},  # bubblewrap's own environment shows in the sandbox's /proc
        cwd="/",
        pass_fds=pass_fds,
        start_new_session=True,
    )
    assert process.stdout
    output, code, cut = bytearray(), None, False
    weighing = asyncio.create_task(_stop_past(memory_mb, process.pid))
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while chunk := await process.stdout.read(1 << 16):
                    output += chunk
                    if (excess := len(output) - max_bytes) > 0:
                        del output[max_bytes // 2 : max_bytes // 2 + excess]
                        cut = True
                code = await process.wait()
    finally:
        too_heavy = not weighing.cancel()
        if process.returncode is None:
            _kill(process.pid)
        await process.communicate()
    if cut:
        output[max_bytes // 2 : max_bytes // 2] = _GAP
    if too_heavy:
        output += f"\nStopped: its processes used more than {memory_mb} MB of memory.\n".encode()
    return code, bytes(output)


async def _stop_past(memory_mb: int, pid: int) -> None:
    while True:
        await asyncio.sleep(_WEIGHING_SECONDS)
        if await asyncio.to_thread(bytes_used, pid) > memory_mb * MB:
            return _kill(pid)


def _kill(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
