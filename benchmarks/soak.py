"""Events through crashes: a fifth are redelivered, nodes are killed at random, and 5% of GitHub's replies fail.

Half are new issues and half are commands, three to an issue. The real Copilot runtime talks to an instant model.
"""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx

from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.model_server import environment_for, model_process
from tests.rigs.postgres import running_postgres
from tests.rigs.soak import soak

VERDICT = '{"labels": [{"name": "bug"}], "question": "Which version do you run?"}'


def measure(name, nodes, events, **options):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(running_postgres()).new_database() if nodes > 1 else f"sqlite:///{folder}/soak.db"
        model_url = stack.enter_context(model_process("--verdict", VERDICT))
        model, half, start = offline_environment() | environment_for(model_url), events // 2, time.monotonic()
        outcome = soak(
            folder,
            url,
            openings=half,
            commands=events - half,
            approvals=events // 12,
            nodes=nodes,
            model=model,
            **options,
        )
        calls = httpx.get(f"{model_url}/stats", trust_env=False).json()["calls"]
    print(f"{name}, sent: {outcome.deliveries} deliveries")
    print(f"{name}, killed: {outcome.kills} times")
    print(f"{name}, taken over: {outcome.jobs_taken_over} jobs")
    print(f"{name}, GitHub's replies that failed: {outcome.failed_replies:.1%}")
    print(f"{name}, posted though the reply failed: {outcome.failed_after_writing} comments")
    print(f"{name}, model: {calls / outcome.triages:.3f} calls an event")
    print(f"{name}, time: {time.monotonic() - start:.0f} s")
    print(f"{name}, not done: {sum(count for state, count in outcome.jobs.items() if state != 'done')} jobs")
    print(f"{name}, parked by two kills and retried: {outcome.parked_by_kills} jobs")
    print(f"{name}, lost: {outcome.lost} writes")
    print(f"{name}, repeated: {outcome.repeated} writes", flush=True)
    for fault in outcome.faults:
        print(fault, file=sys.stderr)
    return outcome.lost + outcome.repeated


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--lease-seconds", type=float, default=3, help="a tenth of the service's default")
    parser.add_argument("--only", choices=["sqlite", "postgresql"])
    given = parser.parse_args()
    clusters = {"sqlite": ("one node on SQLite", 1), "postgresql": ("three nodes on PostgreSQL", 3)}
    chosen = [clusters[given.only]] if given.only else clusters.values()
    options = {"kills": given.kills, "seed": given.seed, "lease_seconds": given.lease_seconds}
    faults = [measure(name, nodes, given.events, **options) for name, nodes in chosen]
    raise SystemExit(int(any(faults)))


if __name__ == "__main__":
    main()
