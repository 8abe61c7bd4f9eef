"""How long people wait at the default pace of writes. A real service on a real clock, so this takes about six minutes.

The model is instant, and gives each issue two labels, an assignee and a question. GitHub takes 0.1 s to answer.
"""

import json
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.api import Options
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.github import Simulator
from tests.rigs.model_server import environment_for, model_process
from tests.rigs.server import serving
from tests.rigs.soak import TOKEN, approvals_waiting
from tests.rigs.triage import named
from tests.rigs.webhooks import ENVIRONMENT, comment_event, issue_event, until_settled

NAME = "acme/widgets"
VERDICT = {"labels": named("bug", "auth"), "assignees": named("ana"), "question": "Which version do you run?"}


@dataclass
class Service:
    client: httpx.Client
    ask: Any
    database_url: str

    def deliver(self, events):
        for event in self.ask(events):
            self.client.post(**event.request()).raise_for_status()

    def seconds_until_answered(self, numbers, start):
        while not self.ask(partial(all_answered, numbers)):
            assert time.monotonic() - start < 900, "some issues were never answered"
            time.sleep(0.2)
        return time.monotonic() - start


def new_issues(count, github):
    repo = github.tracker[NAME]
    issues = [repo.open_issue(f"Login fails, case {each}", author=f"user{each % 2}") for each in range(count)]
    return [issue_event(repo, issue) for issue in issues]


def command(github):
    repo = github.tracker[NAME]
    return [comment_event(repo, repo.comment(repo.open_issue("Old").number, "@issuelens triage", by="ana"))]


def all_answered(numbers, github):
    return all(any(each.author.is_bot for each in github.tracker[NAME].comments[it].values()) for it in numbers)


@contextmanager
def fresh_service(model, **settings):
    tracker = InMemoryTracker()
    repo = tracker.add_repository(NAME, labels=["bug", "auth"], maintainers=["ana"])
    repo.commit({"area_owners.md": "## Auth\n- **Keywords**: login\n- **Owners**: @ana\n"})
    github = Simulator(tracker, validate=False, latency=0.1)
    settings |= ENVIRONMENT | TOKEN | github.environment("app") | model
    settings["ISSUELENS_WRITES_PER_MINUTE"] = str(Options.writes_per_minute)
    with (
        github.in_own_process() as ask,
        tempfile.TemporaryDirectory() as home,
        serving(Path(home), settings) as server,
        httpx.Client(base_url=server.url, headers={"Origin": server.url}, trust_env=False, timeout=60) as client,
    ):
        yield Service(client, ask, f"sqlite:///{home}/issuelens.db")


def main():
    with model_process("--verdict", json.dumps(VERDICT)) as url:
        model = offline_environment() | environment_for(url)
        with fresh_service(model) as service:
            start = time.monotonic()
            service.deliver(partial(new_issues, 10))
            print(f"ten new issues: {service.seconds_until_answered(range(1, 11), start):.1f} s")
            print(f"ten new issues, writes: {len(service.ask('writes'))}", flush=True)
        with fresh_service(model, ISSUELENS_DRAIN_SECONDS="0") as service:
            service.deliver(partial(new_issues, 40))
            time.sleep(15)  # the burst is spent
            start = time.monotonic()
            service.deliver(command)
            print(f"a command behind 40 new issues: {service.seconds_until_answered([41], start):.1f} s", flush=True)
        with fresh_service(model, ISSUELENS_REVIEW="true") as service:
            service.deliver(partial(new_issues, 80))
            until_settled(service.database_url, 300)
            start = time.monotonic()
            for request in approvals_waiting(service.database_url):
                assert service.client.post(**request).status_code == 303
            print(f"80 approvals: {service.seconds_until_answered(range(1, 81), start):.0f} s")
            print(f"80 approvals, writes: {len(service.ask('writes'))}")


if __name__ == "__main__":
    main()
