"""What a sandbox adds to one execution, and what a workspace costs."""

import asyncio
import os
import statistics
import time

from issuelens.adapters.sandbox.process import run_process
from issuelens.adapters.sandbox.workspace import Bubblewrap
from issuelens.domain.sandbox.operator import SandboxSettings
from issuelens.domain.tracker.files import File

ROUNDS = 200
FILES, FILE_BYTES = 10_000, 8_000


async def milliseconds(work):
    start = time.perf_counter()
    await work
    return (time.perf_counter() - start) * 1000


async def main():
    async with Bubblewrap(SandboxSettings()).workspace() as workspace:
        assert (await workspace.run(["true"], seconds=15)).passed
        # In pairs, so that the machine's other work weighs on both alike.
        overheads = [
            await milliseconds(workspace.run(["true"], seconds=15))
            - await milliseconds(run_process(["true"], seconds=15, max_bytes=1000, memory_mb=64))
            for _ in range(ROUNDS)
        ]
        print(f"overhead of an execution, median: {statistics.median(overheads):.1f} ms")
        print(f"overhead of an execution, p95: {statistics.quantiles(overheads, n=20)[-1]:.1f} ms")
        files = {f"src/{index % 100}/{index}.py": File(os.urandom(FILE_BYTES)) for index in range(FILES)}
        print(f"checkout of 10,000 files: {await milliseconds(workspace.fill(files)):.0f} ms")

        async def copy():
            async with workspace.copy():
                pass

        print(f"fresh copy of them: {await milliseconds(copy()):.0f} ms")


if __name__ == "__main__":
    asyncio.run(main())
