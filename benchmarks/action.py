"""What the action's own steps take: `python -m benchmarks.action ARCHIVE [--install]`.

The simulator serves the archive, less its newest issues, which are then filed one at a time. A model answers at once.
`--install` also installs into an empty folder with an empty cache, as a job does, which needs the package index.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.triage import NAME, file_issue, verdict
from issuelens.domain.tracker.issues import Issue
from tests.rigs.agent import Agent
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.github import Simulator, load_archive
from tests.rigs.model_server import ModelServer
from tests.rigs.runner import Job, Runner

RUNS = 3
_INSTALLERS = ("PIP_", "UV_", "SSL_", "HTTPS_PROXY", "NO_PROXY")


def measure(name: str, run: Callable[[], Job], runs: int = RUNS) -> None:
    jobs = [run() for _ in range(runs)]
    for job in jobs:
        if job.code or "No action" in job.summary:
            raise SystemExit(job.log)
    report(name, jobs, "prepare", "run")
    if jobs[0].processor_seconds["install"]:
        report(f"{name}, installation", jobs, "install", "install-all")


def report(name: str, jobs: list[Job], *steps: str) -> None:
    wall, processor = [job.seconds for job in jobs], [job.processor_seconds for job in jobs]
    for words, each in (("", wall), (", processor time", processor)):
        print(f"{name}{words}: {median(sum(times.get(step, 0) for step in steps) for times in each):.1f} s")


def triage(runner: Runner, issues: Iterator[Issue], ask: Callable, also: dict[str, str] | None = None) -> Job:
    issue = next(issues)
    ref = ask(partial(file_issue, issue.title, issue.body))
    event_name, event = runner.opened(issue)
    event["issue"]["number"] = ref.number
    return runner.run(event_name, event, {"request-type": "issue-loop", **(also or {})})


def main(archive: str, *flags: str) -> None:
    github = Simulator(validate=False)
    github.lift_quotas()
    repo = load_archive(github.tracker, NAME, archive)
    held_back = [repo.issues[number] for number in sorted(repo.issues)[-6 * RUNS :]]
    for issue in held_back:
        repo.delete(issue.number)
    with (
        github.in_own_process() as ask,
        ModelServer(always=verdict, keep=False) as model,
        Agent() as agent,
        tempfile.TemporaryDirectory() as folder,
    ):
        runner = Runner(github, repo, Path(folder))
        run = partial(triage, runner, iter(held_back), ask)
        with_model = offline_environment() | model.environment
        measure("through an agent that answers at once", partial(run, agent.inputs))
        for cache in ("empty cache", "warm cache"):
            if cache == "warm cache":
                measure(
                    f"sync of {len(repo.issues):,} issues",
                    lambda: runner.run("schedule", {}, {"request-type": "sync"}),
                    1,
                )
                print(f"cache: {sum(each.stat().st_size for each in Path(folder, 'cache').rglob('*')) / 1e6:.0f} MB")
            for words, runner.environment in (("no model", {}), ("a model", with_model)):
                measure(f"triage, {cache}, {words}", run)
        if "--install" in flags:
            runner.install = True
            runner.environment |= {name: value for name, value in os.environ.items() if name.startswith(_INSTALLERS)}
            measure("freshly installed, through an agent", partial(run, agent.inputs), 1)
            measure("freshly installed, triage, warm cache, a model", run, 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
