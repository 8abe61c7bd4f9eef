"""`search`, `attention` and the sync that they stand on. `python -m benchmarks.week ARCHIVE [import|sync]`

import   the archive imported: each query in a warm process, and then through the command line
sync     its first 5,000 issues in the simulator, which answers after 100 ms
"""

import asyncio
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.history import NAME, command
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.api import Requester, find_attention, search_issues
from issuelens.entrypoints.cli.offline import opened_offline
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.settings import Settings
from tests.rigs.github import Simulator, cli_environment, load_archive

SYNCED = 5000
QUERIES = {
    "qualifiers": "is:open label:I-ICE -label:P-low created:>2014 sort:comments",
    "two words": "macro expansion",
    "a very common word": "error",
    "a phrase or a rare word": '"stack overflow" OR zeppelin',
}


async def timed(title: str, work: Callable[[], Awaitable[object]]) -> None:
    await work()
    clock, processor = [], []
    for _ in range(7):
        started = time.perf_counter(), time.process_time()
        await work()
        clock.append(time.perf_counter() - started[0])
        processor.append(time.process_time() - started[1])
    print(f"{title}: {1000 * median(clock):.0f} ms | {1000 * median(processor):.0f} ms", flush=True)


async def warm(home: str) -> None:
    requester = Requester("cli")
    async with opened_offline(
        Container(settings=Settings(issuelens_embedding_model="off", issuelens_home=home)), [NAME]
    ) as lens:
        for title, query in QUERIES.items():
            await timed(f"search, {title}", partial(search_issues, lens, NAME, query, requester))
        await timed("attention", partial(find_attention, lens, NAME, requester))


def imported(archive: Path, home: str) -> None:
    environment = {"ISSUELENS_HOME": home, "ISSUELENS_EMBEDDING_MODEL": "off"}
    command("import", environment, "import", NAME, archive)
    asyncio.run(warm(home))
    command("search, a new process", environment, "search", NAME, QUERIES["two words"], "--offline")
    command("attention, a new process", environment, "attention", NAME, "--offline")


def sync(archive: Path, home: str) -> None:
    tracker = InMemoryTracker()
    load_archive(tracker, NAME, archive, limit=SYNCED)
    with Simulator(tracker, validate=False, latency=0.1) as github:
        command(f"sync of {SYNCED:,} issues", cli_environment(github, home), "sync", NAME)
        print(f"sync of {SYNCED:,} issues, requests: {len(github.requests)}")


if __name__ == "__main__":
    for name in sys.argv[2:] or ("import", "sync"):
        with tempfile.TemporaryDirectory() as folder:
            {"import": imported, "sync": sync}[name](Path(sys.argv[1]), folder)
