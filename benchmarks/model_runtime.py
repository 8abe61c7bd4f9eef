"""What the Copilot SDK and its runtime add to a model call: `python -m benchmarks.model_runtime [RUNS]`."""

import asyncio
import os
import sys
import tempfile
import time
from collections.abc import Awaitable
from pathlib import Path
from statistics import median

import psutil

from issuelens.adapters.copilot.model import CopilotModel
from issuelens.adapters.model.providers import Provider
from tests.rigs.conversations import Talk
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.model_server import MODEL, model_process

PROMPT = "The application crashes when it starts. " * 500  # as long as triage's evidence may be


async def milliseconds(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return (time.perf_counter() - started) * 1000


async def measure(url: str, folder: Path, runs: int) -> None:
    model = CopilotModel(Provider.openai_compatible(url, MODEL), folder)

    async def at_once(count: int) -> float:
        return await milliseconds(asyncio.gather(*(Talk(PROMPT).held_with(model) for _ in range(count))))

    print(f"start: {await milliseconds(model.warm()):.0f} ms")
    print(f"first call: {await at_once(1):.0f} ms")
    print(f"warm call: {median([await at_once(1) for _ in range(50)]):.0f} ms")
    us = psutil.Process()
    tree = [us, *(child for child in us.children() if "copilot" in child.name())]
    cpu = sum(sum(each.cpu_times()[:2]) for each in tree)
    tens = []
    for done in range(10, runs + 1, 10):
        tens.append(await at_once(10))
        if done in (100, runs // 2, runs):
            print(f"memory after {done} calls: {sum(each.memory_info().rss for each in tree) >> 20} MiB")
    print(f"ten at once: {median(tens):.0f} ms")
    print(f"processor time a call: {(sum(sum(each.cpu_times()[:2]) for each in tree) - cpu) / runs * 1000:.0f} ms")
    await model.close()


if __name__ == "__main__":
    os.environ |= offline_environment()
    with model_process("--verdict", "{}") as address, tempfile.TemporaryDirectory() as home:
        asyncio.run(measure(address, Path(home), int(sys.argv[1]) if sys.argv[1:] else 1000))
