"""Each feature through each interface that offers it, at the usual size and at ten times that, at two latencies."""

import argparse
import gc
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from pathlib import Path
from threading import Semaphore

from benchmarks.features import FEATURES, OFFLINE
from benchmarks.interfaces import INTERFACES, Interfaces
from benchmarks.project import Project

LATENCIES = {"instant": (0, 0), "realistic": (2, 0.1)}
"""Seconds for a model call, and for a request to GitHub."""
_WARMED = ("/invocations", "MCP")
_NEW_PROCESS = ("CLI", "action", "pages")
_cores = Semaphore(2)  # starting a process keeps a core busy for seconds


def measure(interfaces, feature, interface):
    with _cores if interface in _NEW_PROCESS else nullcontext():
        task = FEATURES[feature][0](interfaces.project, interface)
        seconds, answer = INTERFACES[interface](interfaces, task)
    assert task.done(answer), f"{feature} through {interface} was not done:\n{answer[:3000]}"
    return seconds


def measure_project(project, cells, latencies, at_once):
    """Seconds by latency, feature and interface. With realistic latency it is mostly waiting, so features overlap."""
    seconds = {}

    def measure_feature(latency, feature):
        for interface in cells[feature]:
            requests, calls = len(project.github.requests) + len(project.git.requests), project.model.calls
            seconds[latency, feature, interface] = took = measure(interfaces, feature, interface)
            requests = len(project.github.requests) + len(project.git.requests) - requests
            counts = f", {requests} requests, {project.model.calls - calls} model calls" * (latency == "instant")
            print(f"{project.scale}x, {latency}, {feature}, {interface}: {took:.2f} s{counts}", file=sys.stderr)

    project.wait_for_reporters()
    with ExitStack() as stack:
        interfaces = Interfaces(project, stack)
        for feature in cells:
            for interface in set(_WARMED) & set(FEATURES[feature][1]):
                measure(interfaces, feature, interface)
        gc.freeze()  # a collection of the project's objects would stall the simulators
        for latency in latencies:
            project.delay(*LATENCIES[latency])
            waiting = [each for each in reversed(cells) if each not in OFFLINE]  # the longest start first
            features = list(cells) if latency == "instant" else waiting
            with ThreadPoolExecutor(1 if latency == "instant" else at_once) as threads:
                list(threads.map(measure_feature, [latency] * len(features), features))
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=FEATURES, help="eval needs import")
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--latencies", nargs="+", choices=LATENCIES, default=LATENCIES)
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--at-once", type=int, default=6, help="how many features overlap at realistic latency")
    given = parser.parse_args()
    cells = {name: [each for each in given.interfaces if each in FEATURES[name][1]] for name in given.features}
    by_scale = []
    for scale in given.scales:
        with tempfile.TemporaryDirectory() as folder:
            by_scale.append(measure_project(Project(Path(folder), scale), cells, given.latencies, given.at_once))
    for latency, feature in ((latency, feature) for latency in given.latencies for feature in cells):
        keys = [(latency, feature, interface) for interface in INTERFACES]
        row = [" / ".join(_short(each[key]) for each in by_scale if key in each) for key in keys]
        if any(row):
            print(f"{feature}, {latency}: {' | '.join(row)}")


def _short(seconds):
    return f"{seconds:.{2 if seconds < 1 else 1 if seconds < 10 else 0}f}"


if __name__ == "__main__":
    main()
