"""How long each page takes to arrive from a real `issuelens serve` that has many runs stored.

The runs are copies of the demo's, each with its whole event log, under new ids and issue numbers. One in fifty is held.
"""

import argparse
import asyncio
import hashlib
import statistics
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import httpx
import msgspec
import psutil

from issuelens.adapters.in_memory.sample import sample_tracker
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.runs import run_events, runs
from issuelens.application import inbox as review
from issuelens.domain.inbox.scorecard import Pick
from issuelens.domain.refs import IssueRef
from issuelens.entrypoints.cli.demo_web import fill_inbox
from issuelens.entrypoints.container import opened
from issuelens.entrypoints.demo import demo_container
from tests.rigs.github import Simulator
from tests.rigs.server import serving

REPEATS = 20
BATCH = 2000


async def store(sample, url, count):
    """Returns the summary of the oldest run."""
    container, database = demo_container(sample, review=True), Database(url)
    container.override_providers(database=database)
    container.cleanup().callback(database.close)
    async with opened(container) as lens:
        log = lens.ports.runs
        await fill_inbox(lens, sample)
        held, done = await review.dockets_of(log, await log.recent(status="held", limit=2))
        await lens.apply((await review.decide(lens, done.run.id, "benchmark", approve=done.undecided)).proposal)
        models = [
            (await log.summary(run_id), [msgspec.json.encode(each).decode() for each in await log.events(run_id)])
            for run_id in (held.run.id, done.run.id)
        ]
        for start in range(1, count + 1, BATCH):
            rows, events, picks = [], [], []
            for number in range(start, min(start + BATCH, count + 1)):
                model, lines = models[number % 50 != 0]
                run_id, at = (
                    hashlib.sha256(b"%d" % number).hexdigest()[:16],
                    model.started_at - timedelta(minutes=number),
                )
                issue = IssueRef(model.repository, number)
                run = msgspec.structs.replace(model, id=run_id, subject=str(issue), started_at=at, updated_at=at)
                rows.append(msgspec.structs.asdict(run))
                events += [{"run_id": run_id, "event": line.replace(model.id, run_id)} for line in lines]
                picks.append(Pick(issue, "label", "bug", "kept" if number % 9 else "rejected", at))
            with database.engine.begin() as connection:
                connection.execute(runs.insert(), rows)
                connection.execute(run_events.insert(), events)
            await container.scorecard().record(picks)
    return run


def pages(oldest):
    return {
        "inbox": "/inbox",
        "oldest proposal": f"/inbox/{oldest.id}",
        "runs": "/runs",
        "runs, last page": f"/runs?before={oldest.started_at.timestamp() + 1800}",
        "runs, by status": "/runs?status=held",
        "runs, by issue": f"/runs?q={oldest.subject.replace('#', '%23')}",
        "runs, by number": f"/runs?q=%23{oldest.subject.partition('#')[2]}",
        "runs, by a word that none has": "/runs?q=zeppelin",
        "runs, by status and a word that none has": "/runs?q=zeppelin&status=completed",
        "run": f"/runs/{oldest.id}",
        "repository": f"/repositories/{oldest.repository}",
        "chat": "/chat",
    }


def milliseconds(client, path):
    start = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    count, sample = parser.parse_args().runs, sample_tracker()
    with tempfile.TemporaryDirectory() as home, Simulator(sample.tracker) as github:
        path = Path(home, "pages.db")
        oldest = asyncio.run(store(sample, f"sqlite:///{path}", count))
        print(f"stored: {count} runs\ndatabase: {path.stat().st_size / 2**20:.0f} MiB")
        settings = {"ISSUELENS_DATABASE_URL": f"sqlite:///{path}", "ISSUELENS_RETENTION_DAYS": "0"}
        with (
            serving(Path(home), settings | github.environment("token")) as server,
            httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client,
        ):
            process = psutil.Process(server.process.pid)
            for name, address in pages(oldest).items():
                before = sum(process.cpu_times()[:2])
                times = [milliseconds(client, address) for _ in range(REPEATS)]
                print(f"{name}, CPU: {1000 * (sum(process.cpu_times()[:2]) - before) / REPEATS:.0f} ms")
                print(f"{name}, median: {statistics.median(times):.0f} ms\n{name}, slowest: {max(times):.0f} ms")


if __name__ == "__main__":
    main()
