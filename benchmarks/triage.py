"""What one triage costs: `python -m benchmarks.triage ARCHIVE [RUNS]`.

The simulator serves the archive, less its newest issues, which are then filed one at a time. The model
answers at once with two labels, an assignee and a comment.
"""

import asyncio
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median

from issuelens.adapters.in_memory.model import submit
from issuelens.application.roles.triage import TRIAGE_KINDS, TriageJob
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.refs import IssueRef
from issuelens.entrypoints.container import Container, opened
from issuelens.entrypoints.settings import load_settings
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.github import Simulator, cli_environment, load_archive, run_cli
from tests.rigs.model_server import ModelServer

NAME = "bench/project"
POLICY = {
    ".github/issuelens.yml": "version: 1\ninstructions:\n  labeling: {path: .github/labels.md}\n",
    ".github/labels.md": "Give each issue a kind and an area.\n",
}
COMMAND_RUNS = 3


def verdict(request):
    def suggested(section: str, count: int) -> list[dict[str, str]]:
        names = re.findall(r"^(.+?) \(history: ", request.prompt.partition(section)[2], re.MULTILINE)
        return [{"name": name} for name in names[:count]]

    labels, assignees = suggested("Labels", 2), suggested("Possible owners", 1)
    return submit(labels=labels, assignees=assignees, analysis="The compiler is at fault.", question="Which version?")


def file_issue(title: str, body: str, github: Simulator) -> IssueRef:
    return github.tracker[NAME].open_issue(title, body).ref


def take_requests(github: Simulator) -> list:
    requests, github.requests = github.requests, []
    return requests


def timed(environment: dict[str, str], *arguments: object) -> float:
    started = time.perf_counter()
    result = run_cli(environment, *arguments)
    if result.returncode:
        raise SystemExit(result.stdout + result.stderr)
    return time.perf_counter() - started


def report_requests(where: str, runs: Sequence[Sequence]) -> None:
    counts = {
        "requests that are not 304": [sum(each.status != 304 for each in run) for run in runs],
        "requests that are 304": [sum(each.status == 304 for each in run) for run in runs],
        "writes": [sum(each.method != "GET" and each.path.startswith("/repos") for each in run) for run in runs],
        "searches": [sum(each.path.startswith("/search") for each in run) for run in runs],
    }
    for name, values in counts.items():
        print(f"{where}, GitHub {name}: {median(values):g} median, at most {max(values)}")


async def in_one_process(environment: dict[str, str], filed: Iterator[IssueRef], ask: Callable, model: ModelServer):
    requests, calls, sent, seconds, processor, whole = [], [], [], [], [], 0
    async with opened(Container(settings=load_settings(environment=environment))) as lens:
        for ref in filed:
            before, started, used = (model.calls, model.bytes), time.perf_counter(), time.process_time()
            proposal = await lens.propose(TriageJob(ref), Grant.on_issue(Requester("cli"), ref, TRIAGE_KINDS))
            receipts = await lens.apply(proposal)
            seconds.append(time.perf_counter() - started)
            processor.append(time.process_time() - used)
            calls.append(model.calls - before[0])
            sent.append(model.bytes - before[1])
            requests.append(ask(take_requests))
            written = {
                effect.kind for effect, receipt in zip(proposal.effects, receipts, strict=True) if receipt.changed
            }
            assert "comment" in written, proposal.answer
            whole += written == set(TRIAGE_KINDS)
    print(f"triages that wrote labels, an assignee and a comment: {whole} of {len(calls)}")
    print(f"model calls: at most {max(calls)}")
    print(f"sent to the model: {median(sent) / 1000:.1f} KB median, at most {max(sent) / 1000:.1f} KB")
    print(f"warm triage: {median(seconds[1:]) * 1000:.0f} ms")
    print(f"warm triage, processor time without the runtime: {median(processor[1:]) * 1000:.0f} ms")
    report_requests("warm triage", requests[1:])


def main(archive: str, runs: int = 30) -> None:
    github = Simulator(validate=False)
    github.lift_quotas()
    repo = load_archive(github.tracker, NAME, archive, files=POLICY)
    held_back = [repo.issues[number] for number in sorted(repo.issues)[-runs - COMMAND_RUNS :]]
    for issue in held_back:
        repo.delete(issue.number)
    os.environ |= offline_environment()
    with (
        github.in_own_process() as ask,
        ModelServer(always=verdict, keep=False) as model,
        tempfile.TemporaryDirectory() as home,
    ):
        environment = cli_environment(github, home, "app", **offline_environment(), **model.environment)
        filed = (ask(partial(file_issue, issue.title, issue.body)) for issue in held_back)
        print(f"`issuelens --help`: {median(timed(environment, '--help') for _ in range(9)):.2f} s")
        print(f"sync: {timed(environment, 'sync', NAME):.1f} s")
        print(f"sync, GitHub requests: {len(ask(take_requests))}")
        commands = [
            (timed(environment, "triage", next(filed), "--apply"), ask(take_requests)) for _ in range(COMMAND_RUNS)
        ]
        print(f"triage in a new process: {median(seconds for seconds, _ in commands):.1f} s")
        report_requests("triage in a new process", [requests for _, requests in commands])
        asyncio.run(in_one_process(environment, filed, ask, model))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
