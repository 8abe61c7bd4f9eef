"""A warm `issuelens serve`, with an OpenAI-compatible model and write pacing off.

The GitHub simulator and an instant model each run in a process of their own. Memory is the sum of the resident sets
of the service and its children.
"""

import argparse
import asyncio
import base64
import re
import statistics
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import msgspec
import psutil

from issuelens.adapters.in_memory.model import submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.domain.events.trigger import Trigger
from issuelens.entrypoints.event_stream import read_answer
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.github import Simulator
from tests.rigs.model_server import environment_for, model_process
from tests.rigs.server import serving

NAME = "acme/widgets"
REPEATS = 15
MIB = 2**20
AREAS = ("login", "sync", "export", "search", "billing", "upload", "editor")


def scripted(request):
    if "steps" in request.tools["submit"]["properties"]:
        target = re.search(rf"{NAME}#\d+", request.prompt)[0]
        return submit(steps=[{"job": "triage", "targets": [target], "writes": ["label", "assign", "comment"]}])
    return submit(labels=[{"name": "bug"}], assignees=[{"name": "ana"}], question="Which version do you run?")


@dataclass(frozen=True)
class Call:
    seconds: float
    first_event: float
    size: int


class Bench:
    def __init__(self, client, repo, commands, model_url, pid):
        self.client, self.repo, self.commands, self.model_url = client, repo, commands, model_url
        self.fresh = iter(number for number in repo.issues if number > len(commands))
        self.process = psutil.Process(pid)

    def opening(self):
        event = Trigger(event_name="issues", event_action="opened", repository=NAME, issue_number=next(self.fresh))
        return {"event": msgspec.to_builtins(event)}

    def free_text(self):
        return {"input": f"Triage {NAME}#{next(self.fresh)}"}

    async def call(self, body, path="/invocations"):
        content, chunks, first_event = msgspec.json.encode(body), [], None
        start = time.perf_counter()
        async with self.client.stream("POST", path, content=content) as response:
            async for chunk in response.aiter_bytes():
                first_event = first_event or time.perf_counter() - start
                chunks.append(chunk)
        seconds, stream = time.perf_counter() - start, b"".join(chunks)
        if path == "/invocations":
            read_answer(httpx.Response(200, headers=response.headers, content=stream))
        else:
            assert b"event: response.completed" in stream, stream[-500:]
        return Call(seconds, first_event, len(stream))

    async def model_calls(self):
        return (await self.client.get(f"{self.model_url}/stats")).json()["calls"]

    def memory(self):
        return self.summed(lambda each: each.memory_info().rss) / MIB

    def cpu(self):
        return self.summed(lambda each: sum(each.cpu_times()[:4]))

    def summed(self, measure):
        total = 0
        for each in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):  # the runtime starts short-lived ones
                total += measure(each)
        return total

    async def one_at_a_time(self, name, make, path="/invocations"):
        calls_before, cpu_before = await self.model_calls(), self.cpu()
        calls = [await self.call(make(), path) for _ in range(REPEATS)]
        print(f"{name}, median: {statistics.median(call.seconds for call in calls):.3f} s")
        print(f"{name}, CPU: {(self.cpu() - cpu_before) / REPEATS:.3f} s")
        print(f"{name}, model calls: {(await self.model_calls() - calls_before) / REPEATS:g} each")
        print(f"{name}, first event: {statistics.median(call.first_event for call in calls) * 1000:.1f} ms")
        print(f"{name}, stream: {statistics.median(call.size for call in calls) / 1000:.1f} KB")

    async def ten_at_once(self, make):
        """Seconds until the last has ended, and the most memory meanwhile."""
        start, peak = time.perf_counter(), 0
        batch = asyncio.gather(*(self.call(make()) for _ in range(10)))
        batch.add_done_callback(lambda _: ends.append(time.perf_counter()))
        ends = []
        while not ends:
            await asyncio.wait([batch], timeout=0.1)
            peak = max(peak, self.memory())
        await batch
        return ends[0] - start, peak

    async def measure(self, runs):
        await self.ten_at_once(self.opening)
        await self.one_at_a_time("new issue", self.opening)
        await self.one_at_a_time("free text", self.free_text)
        await self.one_at_a_time("chat", lambda: {**self.free_text(), "stream": True}, "/responses")
        accepted, rejected = self.commands[:REPEATS], self.commands[REPEATS:]
        for name, events in {"command": accepted, "repeated command": accepted, "rejected command": rejected}.items():
            await self.one_at_a_time(name, iter([{"event": event} for event in events]).__next__)
        for name, make in {"new issues": self.opening, "free texts": self.free_text}.items():
            rounds = [await self.ten_at_once(make) for _ in range(3)]
            print(f"ten {name} at once, median: {statistics.median(seconds for seconds, _ in rounds):.2f} s")
            print(f"ten {name} at once, memory: {max(peak for _, peak in rounds):.0f} MiB")
        for done in range(10, runs + 1, 10):
            await self.ten_at_once(self.opening)
            if done * 5 % runs == 0:
                print(f"memory after {done} more runs: {self.memory():.0f} MiB")
        await self.largest_request()

    async def largest_request(self):
        sizes = (20, 20, 10)
        blobs = [
            {"data": base64.b64encode(b"\0 binary\n" * (each * MIB // 9)).decode(), "mimeType": "application/zip"}
            for each in sizes
        ]
        call = await self.call({**self.free_text(), "attachments": blobs})
        print(f"50 MB of attachments that the model cannot take: {call.seconds:.2f} s")


def tracker_with(issues):
    tracker = InMemoryTracker()
    repo = tracker.add_repository(NAME, labels=["bug", "enhancement", *AREAS], maintainers=["ana"])
    repo.commit({"area_owners.md": "## All\n- **Keywords**: fails\n- **Owners**: @ana\n"})
    for number in range(issues):
        area = AREAS[number % len(AREAS)]
        repo.open_issue(f"The {area} page fails in build {number}", f"Steps: open {area}.\nError {number}: no reply\n")
    commands = [
        Trigger.for_comment(repo.issues[number].ref, repo.comment(number, "@issuelens triage", by=by))
        for number, by in enumerate(["ana"] * REPEATS + ["outsider"] * REPEATS, 1)
    ]
    return tracker, repo, msgspec.to_builtins(commands)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="how many runs the memory is watched over")
    runs = parser.parse_args().runs
    tracker, repo, commands = tracker_with(runs + 200)
    github = Simulator(tracker, validate=False)
    github.lift_quotas()
    with (
        github.in_own_process() as ask,
        model_process("--always", "benchmarks.service:scripted") as model_url,
        tempfile.TemporaryDirectory() as home,
    ):
        settings = {**offline_environment(), **environment_for(model_url), **github.environment("app")}
        start = time.perf_counter()
        with serving(Path(home), settings) as server:
            print(f"start-up: {time.perf_counter() - start:.1f} s")

            async def measure():
                async with httpx.AsyncClient(base_url=server.url, timeout=120, trust_env=False) as client:
                    bench = Bench(client, repo, commands, model_url, server.process.pid)
                    await bench.measure(runs)
                    return next(bench.fresh) - len(commands) - 1

            triaged = asyncio.run(measure())
        labelled = sum(each.path.endswith("/labels") for each in ask("writes"))
        assert labelled == triaged + REPEATS, "some issues were not labelled"


if __name__ == "__main__":
    main()
