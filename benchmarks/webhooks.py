"""A warm `issuelens serve` on SQLite that takes webhooks, with write pacing off.

The GitHub simulator and the instant model each run in a process of their own. Every delivery is a new issue, so the
acknowledgements are timed while the service triages as fast as it can. Without a model, history picks the label.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from datetime import timedelta
from functools import partial
from pathlib import Path

import aiohttp
import psutil

from benchmarks.soak import VERDICT
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.domain.clock import now
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.github import Simulator
from tests.rigs.model_server import environment_for, model_process
from tests.rigs.server import serving
from tests.rigs.webhooks import ENVIRONMENT, issue_event, until_settled

NAME = "acme/widgets"
AREAS = ("login", "sync", "export", "search", "billing", "upload", "editor")
PAST_ISSUES = 200
REPEATS = 15


def file_issue(repo, number, **fields):
    area = AREAS[number % len(AREAS)]
    return repo.open_issue(f"The {area} page fails in build {number}", f"Steps: open {area}.\nError {number}", **fields)


def new_events(count, github):
    repo = github.tracker[NAME]
    return [issue_event(repo, file_issue(repo, len(repo.issues), author=f"user{each}")) for each in range(count)]


def count_writes(ending, github):
    return sum(each.path.endswith(ending) for each in github.writes)


def last_comment_at(github):
    repo = github.tracker[NAME]
    return max(comment.created_at for comment in repo.comments[max(repo.issues)].values())


async def deliver(url, events, per_second):
    """Each at its own moment, whether or not the earlier ones were answered, and timed from that moment."""

    async def send(position, event):
        request, due = event.request(), start + position / per_second
        await asyncio.sleep(due - time.perf_counter())
        async with session.post(request["url"], data=request["content"], headers=request["headers"]) as reply:
            assert (await reply.json())["status"] == "accepted"
        return time.perf_counter() - due

    async with aiohttp.ClientSession(url) as session:
        start = time.perf_counter() + len(events) / 5000
        return await asyncio.gather(*(send(position, event) for position, event in enumerate(events)))


def simulator():
    tracker = InMemoryTracker()
    repo = tracker.add_repository(NAME, labels=["bug", *AREAS], maintainers=["ana"])
    for number in range(PAST_ISSUES):
        filed = now() - timedelta(hours=PAST_ISSUES - number)
        file_issue(repo, number, labels=(AREAS[number % len(AREAS)],), created_at=filed)
    github = Simulator(tracker, validate=False)
    github.lift_quotas()
    return github


def measure(name, model, count, per_second):
    github = simulator()
    settings, flags = ENVIRONMENT | github.environment("app") | model, () if model else ("--no-model",)
    with (
        github.in_own_process() as ask,
        tempfile.TemporaryDirectory() as home,
        serving(Path(home), settings, *flags) as server,
    ):
        service = psutil.Process(server.process.pid)

        def handle(events):
            waits = asyncio.run(deliver(server.url, events, per_second))
            assert until_settled(f"sqlite:///{home}/issuelens.db", 600).keys() == {"done"}, server.log
            return sorted(waits)

        handle(ask(partial(new_events, 10)))
        if model:
            seconds = []
            for _ in range(REPEATS):
                events, sent = ask(partial(new_events, 1)), now()
                handle(events)
                seconds.append((ask(last_comment_at) - sent).total_seconds())
            print(f"{name}, event to comment, median: {statistics.median(seconds):.3f} s")
            print(f"{name}, event to comment, slowest: {max(seconds):.3f} s")
        events, labelled = ask(partial(new_events, count)), ask(partial(count_writes, "/labels"))
        start, cpu = time.perf_counter(), sum(service.cpu_times()[:2])
        waits = handle(events)
        print(f"{name}, throughput: {count / (time.perf_counter() - start):.1f} triages/s")
        print(f"{name}, the service's CPU: {(sum(service.cpu_times()[:2]) - cpu) / count * 1000:.1f} ms an event")
        assert ask(partial(count_writes, "/labels")) - labelled == count, "some issues were not labelled"
        print(f"{name}, acknowledgement, median: {statistics.median(waits) * 1000:.1f} ms")
        print(f"{name}, acknowledgement, p99: {waits[int(0.99 * count)] * 1000:.1f} ms")
        print(f"{name}, the service's memory: {service.memory_info().rss / 2**20:.0f} MiB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=500, help="how many arrive")
    parser.add_argument("--per-second", type=float, default=100)
    parser.add_argument("--no-model", action="store_true", help="leave out the figures that need a model")
    given = parser.parse_args()
    measure("no model", {}, given.events, given.per_second)
    if not given.no_model:
        with model_process("--verdict", VERDICT) as url:
            measure("instant model", offline_environment() | environment_for(url), given.events, given.per_second)


if __name__ == "__main__":
    main()
