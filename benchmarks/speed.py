"""The figures that people feel, for this checkout and, in the same run, for another.

Each figure is taken from real `issuelens` processes, first on this source and then on the other, against the same
simulators. A line holds one value for each.
"""

import argparse
import asyncio
import compileall
import gc
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.metadata import distributions
from pathlib import Path
from statistics import median

import httpx
import msgspec

from benchmarks import service, webhooks
from benchmarks.features import criticals, sync, triage
from benchmarks.project import COMMENTS, NAME, Project
from benchmarks.soak import VERDICT
from issuelens.domain.events.trigger import Trigger
from issuelens.entrypoints.event_stream import read_answer
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.github import Simulator, cli_environment, run_cli
from tests.rigs.model_server import environment_for, model_process
from tests.rigs.programs import ROOT
from tests.rigs.server import serving
from tests.rigs.webhooks import ENVIRONMENT

REPEATS = 5
SLOW_ROUND_TRIP, SLOW_MODEL = 0.5, 6
_INSTALLERS = ("pip", "setuptools", "pkg_resources")


class Checkout:
    """A compiled copy of a checkout's source, so that no figure includes compiling it."""

    def __init__(self, path: Path, folder: Path):
        self.path, self.folder = path, folder
        for name in ("src", "agents"):
            if (path / name).is_dir():
                shutil.copytree(path / name, folder / name, copy_function=shutil.copyfile)
        self._install_what_is_missing()
        compileall.compile_dir(folder / "src", quiet=1)
        self.settings = offline_environment() | {"PYTHONPATH": str(folder / "src")}

    def new_home(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def _install_what_is_missing(self):
        """An older checkout may need a library that this one has dropped. It goes beside that checkout's source."""
        needed = tomllib.loads((self.path / "pyproject.toml").read_text())["project"]["dependencies"]
        if missing := [each for each in needed if not any(distributions(name=re.match(r"[\w.-]+", each)[0]))]:
            where = ["--target", self.folder / "src", "--constraint", self.path / "constraints.txt"]
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
            subprocess.run([*pip, *where, *missing], check=True, stdout=sys.stderr)


@contextmanager
def stopwatch(seconds):
    start = time.perf_counter()
    yield
    seconds.append(time.perf_counter() - start)


def on_a_project(checkout, project, served):
    """5,000 issues, 300 of them active today."""
    home = checkout.new_home()
    environment = cli_environment(project.github, home, "app", **served | checkout.settings)

    def command(task):
        with stopwatch(seconds := []):
            done = run_cli(environment, *task.command)
        assert not done.returncode and task.done(done.stdout), done.stdout + done.stderr
        return seconds[0]

    def event(server):
        task = triage(project, "/invocations")
        opened = Trigger(event_name="issues", event_action="opened", repository=NAME, issue_number=task.cause.number)
        request = {"json": {"event": msgspec.to_builtins(opened)}, "timeout": 60, "trust_env": False}
        with stopwatch(seconds := []), httpx.stream("POST", f"{server.url}/invocations", **request) as reply:
            answer = read_answer(reply).text
        assert task.done(answer), answer
        return seconds[0]

    project.delay(model=2, github=0.1)
    yield "sync of 5,000 issues", f"{command(sync(project, 'CLI')):.1f} s"
    yield "scan of 300 active issues", f"{command(criticals(project, 'CLI')):.1f} s"
    project.delay(model=0, github=0)
    seconds = [command(triage(project, "CLI")) for _ in range(1 + REPEATS)][1:]  # the first fetches the wiki
    yield "triage in a new process", f"{median(seconds):.2f} s"
    with serving(home, environment) as server:
        event(server)
        project.delay(model=2 * SLOW_ROUND_TRIP, github=0)
        requests, quick = len(project.github.requests), event(server)
        yield "requests to GitHub in a warm triage", str(len(project.github.requests) - requests)
        project.delay(model=2 * SLOW_ROUND_TRIP, github=SLOW_ROUND_TRIP)
        yield "round trips in a row in a warm triage", f"{(event(server) - quick) / SLOW_ROUND_TRIP:.0f}"
        project.delay(model=SLOW_MODEL, github=0)
        connections = len(project.github.connections)
        event(server)
        yield "new connections to GitHub in a warm triage", str(len(project.github.connections) - connections)


def in_a_service(checkout, model_url):
    tracker, repo, commands = service.tracker_with(200)
    github = Simulator(tracker, validate=False)
    github.lift_quotas()
    with github.in_own_process() as ask:
        settings = environment_for(model_url) | github.environment("app") | checkout.settings
        first, again = [], []
        for home in (checkout.new_home() for _ in range(3)):
            for seconds in (first, again):
                with ExitStack() as running, stopwatch(seconds):
                    running.enter_context(serving(home, settings))
        yield "start-up to ready, from an empty disk", f"{median(first):.2f} s"
        yield "start-up to ready, a restart", f"{median(again):.2f} s"

        async def rounds(server):
            async with httpx.AsyncClient(base_url=server.url, timeout=120, trust_env=False) as client:
                bench = service.Bench(client, repo, commands, model_url, server.process.pid)
                return [await bench.ten_at_once(bench.opening) for _ in range(1 + REPEATS)][1:]

        with serving(home, settings) as server:
            seconds, memory = zip(*asyncio.run(rounds(server)), strict=True)
        assert ask(partial(webhooks.count_writes, "/labels")) == 10 * (1 + REPEATS), "some issues were not labelled"
    yield "ten triages at once", f"{median(seconds):.2f} s"
    yield "ten triages at once, memory", f"{max(memory):.0f} MiB"


def under_load(checkout, model_url):
    """It stops after the last acknowledgement, and does not wait for the triages that are still queued."""
    github = webhooks.simulator()
    with github.in_own_process() as ask:
        settings = ENVIRONMENT | environment_for(model_url) | github.environment("app") | checkout.settings
        labelled = partial(ask, partial(webhooks.count_writes, "/labels"))
        with serving(checkout.new_home(), settings | {"ISSUELENS_DRAIN_SECONDS": "1"}) as server:
            asyncio.run(webhooks.deliver(server.url, ask(partial(webhooks.new_events, 10)), 100))
            give_up = time.monotonic() + 60
            while labelled() < 10:
                assert time.monotonic() < give_up, server.log
                time.sleep(0.1)
            waits = sorted(asyncio.run(webhooks.deliver(server.url, ask(partial(webhooks.new_events, 500)), 100)))
            meanwhile = labelled() - 10
    assert meanwhile, "the service triaged nothing while it acknowledged"
    yield "webhook acknowledgement under load, p99", f"{waits[int(0.99 * len(waits))] * 1000:.0f} ms"
    yield "triages during those five seconds", str(meanwhile)


def in_a_fresh_clone(checkout):
    """Of what is committed. pip uses its cache and its index as they are set up on this machine."""
    clone = checkout.folder / "clone"
    subprocess.run(["git", "clone", checkout.path, clone], check=True, capture_output=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "MAKE"))}
    with stopwatch(seconds := []):
        done = subprocess.run(["make", "demo"], cwd=clone, env=environment, capture_output=True, text=True)
    assert not done.returncode, done.stdout + done.stderr
    [packages] = clone.glob(".venv/lib/*/site-packages")
    files = (each.relative_to(packages) for each in packages.rglob("*") if each.is_file() and each.suffix != ".pyc")
    size = sum((packages / each).stat().st_size for each in files if each.parts[0] not in _INSTALLERS)
    yield "`make demo` in a fresh clone", f"{seconds[0]:.0f} s"
    yield "the base install, without bytecode and pip", f"{size / 1e6:.0f} MB"


def _project(stack, folder):
    project = Project(folder, scale=10)
    project.comments_on_a_report = COMMENTS
    served = stack.enter_context(project.served())
    gc.freeze()  # a collection of the project's objects would stall the simulators
    return partial(on_a_project, project=project, served=served)


def _with_model(measure, *script):
    return lambda stack, _: partial(measure, model_url=stack.enter_context(model_process(*script)))


GROUPS = {
    "service": _with_model(in_a_service, "--always", "benchmarks.service:scripted"),
    "webhooks": _with_model(under_load, "--verdict", VERDICT),
    "project": _project,
    "clone": lambda *_: in_a_fresh_clone,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, nargs="*", default=[], help="another checkout, such as of a release")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        checkouts = [Checkout(path, Path(tempfile.mkdtemp(dir=scratch))) for path in (ROOT, *given.against)]
        for group in given.only:
            figures = defaultdict(list)
            with ExitStack() as stack:
                measure = GROUPS[group](stack, Path(scratch))
                for name, value in (figure for checkout in checkouts for figure in measure(checkout)):
                    figures[name].append(value)
            for name, values in figures.items():
                print(f"{name}: {' | '.join(values)}", flush=True)


if __name__ == "__main__":
    main()
