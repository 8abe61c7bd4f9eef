"""Sends events to real service processes while they are killed and GitHub fails, then counts what was written."""

import asyncio
import math
import random
import re
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import cycle

import httpx

from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.queue.ledger import DurableQueue
from issuelens.adapters.store.runs import SqlRunLog
from issuelens.application.dockets import states_of
from issuelens.domain.clock import now
from issuelens.domain.stamps import as_ours
from tests.rigs.github import Simulator
from tests.rigs.server import serving
from tests.rigs.webhooks import ENVIRONMENT, comment_event, issue_event, until_settled

NAME = "acme/widgets"
TOKEN = {"ISSUELENS_API_TOKEN": "a-long-token-that-nobody-guesses"}
AUTHORISED = {"Authorization": f"Bearer {TOKEN['ISSUELENS_API_TOKEN']}"}
_COMMANDS_ON_AN_ISSUE = 3
_HOLDING_POLICY = """\
version: 1
limits: {review: [comment, assign]}
rules: [{title: "Contested*", assign: ana}]
"""
_CONTESTS = ("overtaken", "rejected", "undone")
_SECONDS_BETWEEN_DELIVERIES = 0.05


@dataclass(frozen=True)
class Outcome:
    deliveries: int
    triages: int
    kills: int
    jobs_taken_over: int
    failed_replies: float
    failed_after_writing: int
    parked_by_kills: int
    lost: int
    repeated: int
    jobs: dict
    faults: list
    """Why jobs are not done; then each lost or repeated write, with the requests that wrote to its issue."""


class Cluster:
    def __init__(self, stack, folder, settings, nodes, arguments):
        self._start = lambda node: stack.enter_context(serving(folder / f"node-{node}", settings, *arguments))
        self.servers = {node: self._start(node) for node in range(nodes)}
        self.dead = []
        self._killer = None

    def kill_soon(self, chance, *, for_good=False):
        self.mend(wait=True)
        node = chance.choice(list(self.servers))
        self._killer = threading.Timer(chance.uniform(0, 0.3), self.servers[node].process.kill)
        self._killer.start()
        self._victim, self._for_good = node, for_good

    def mend(self, *, wait=False):
        if self._killer and (wait or not self._killer.is_alive()):
            self._killer.join()
            self._killer = None
            self.dead.append(self.servers.pop(self._victim))
            self.dead[-1].process.wait()
            if not self._for_good:
                self.servers[self._victim] = self._start(self._victim)

    def send(self, client, request, chance):
        """Until it is acknowledged, and never again after that."""
        for _ in range(100):
            self.mend()
            with suppress(httpx.TransportError):
                url = chance.choice(list(self.servers.values())).url
                headers = request["headers"] | {"Origin": url}
                reply = client.post(**request | {"url": url + request["url"], "headers": headers})
                assert reply.status_code in (202, 303), reply.text
                return
        raise AssertionError("no node takes deliveries")


def soak(folder, database_url, *, openings, commands, kills, approvals=0, nodes=1, model=None, seed=0, lease_seconds=3):
    """`model` is the settings of one that labels `bug` and asks a question. With several nodes, one dies for good.

    `approvals` more commands are then held for review, and approved while one more node is killed.
    People then overrule a quarter as many again, through one more kill.
    """
    assert model or not openings, "without a model, only a command is sure to be answered"
    chance, tracker = random.Random(seed), InMemoryTracker()
    events, expected = _events(tracker, openings, commands)
    events += chance.sample(events, len(events) // 5)
    chance.shuffle(events)
    doomed = sorted(chance.sample(range(2, len(events)), kills))
    github = Simulator(tracker, validate=False, seed=seed)
    github.lift_quotas()
    for how in ({}, {"after": True}, {"after": True, "drop": True}):  # 5% in all
        github.fail(times=math.inf, chance=0.017, **how)
    github.fail("POST", "/comments$", status=504, lands_after=lease_seconds / 6, times=math.inf, chance=0.1)
    github.fail("POST", "/issues/", status=401, times=math.inf, chance=0.02)
    settings = {"ISSUELENS_DATABASE_URL": database_url, "ISSUELENS_DRAIN_SECONDS": "0"}
    settings["ISSUELENS_LEASE_SECONDS"] = str(lease_seconds)
    settings["ISSUELENS_SETTLE_SECONDS"] = str(lease_seconds / 2)
    settings |= ENVIRONMENT | TOKEN | github.environment("app") | (model or {})
    contested = max(approvals // 4, len(_CONTESTS)) if approvals else 0
    with github.in_own_process() as ask, ExitStack() as stack, httpx.Client(trust_env=False, timeout=60) as client:
        cluster = Cluster(stack, folder, settings, nodes, () if model else ("--no-model",))
        for position, event in enumerate(events):
            if position in doomed:
                cluster.kill_soon(chance, for_good=nodes > 1 and position == doomed[kills // 2])
            cluster.send(client, event.request(), chance)
            time.sleep(_SECONDS_BETWEEN_DELIVERIES)
        cluster.mend(wait=True)
        jobs, parked = _settled(database_url, 60 + len(events))
        if approvals:
            held, more = ask(partial(_held_commands, approvals))
            expected += more
            for event in held:
                cluster.send(client, event.request(), chance)
            parked += _settled(database_url, 60 + approvals)[1]
            for position, request in enumerate(approvals_waiting(database_url)):
                if position == approvals // 2:
                    cluster.kill_soon(chance)
                cluster.send(client, request, chance)
            cluster.mend(wait=True)
            jobs, parked_last = _settled(database_url, 60 + approvals)
            parked += parked_last
            expected += _overrule(contested, ask, cluster, client, chance, database_url)
            jobs, parked_last = _settled(database_url, 60 + approvals)
            parked += parked_last
        written, requests = ask(_written), ask("requests")
        logs = "".join(server.log for server in (*cluster.dead, *cluster.servers.values()))
    failed = [each for each in requests if each.status in (0, 401, 502, 504)]
    return Outcome(
        deliveries=len(events),
        triages=openings + commands + approvals + 2 * contested + (contested + 1) // len(_CONTESTS),
        kills=len(cluster.dead),
        jobs_taken_over=sum(map(int, re.findall(r"Took over (\d+) jobs", logs))),
        failed_replies=len(failed) / len(requests),
        failed_after_writing=sum(
            bool(each.caller) and each.method == "POST" and each.path.endswith("/comments") for each in failed
        ),
        parked_by_kills=parked,
        lost=(expected - written).total(),
        repeated=(written - expected).total(),
        jobs=jobs,
        faults=_stalled(database_url)
        + [
            (number, what, [each for each in requests if each.method != "GET" and f"/issues/{number}/" in each.path])
            for number, what in (expected - written) + (written - expected)
        ],
    )


def approvals_waiting(database_url):
    """For each proposal in the inbox, the keywords of the httpx `post` that approves it."""
    return [_decision(each.docket) for each in _states(database_url, status="held")]


def _states(database_url, **which):
    async def read(log):
        return await states_of(log, await log.recent(limit=10_000, **which))

    with closing(Database(database_url)) as database:
        return asyncio.run(read(SqlRunLog(database)))


def _decision(docket, rejected_kind=None):
    rejected = [each for each in docket.undecided if docket.versions[each].kind == rejected_kind]
    approved = [each for each in docket.undecided if each not in rejected]
    data = {"approve": " ".join(approved), "reject": " ".join(rejected)}
    return {"url": f"/inbox/{docket.run.id}", "data": data, "headers": AUTHORISED}


def _overrule(count, ask, cluster, client, chance, database_url):
    """Each issue is triaged twice, which proposes a comment and ana. Returns what should be on them in the end.

    Then a maintainer assigns somebody else before approving, or rejects ana and has it triaged once more, or approves
    and undoes that at once.
    """
    contests = ask(partial(_open_contested, count))
    expected = Counter((number, "bug") for number in contests)

    def triage(numbers):
        for number in numbers:
            cluster.send(client, ask(partial(_command, number)).request(), chance)
        _settled(database_url, 60 + count)
        held = [each.docket for each in _states(database_url, status="held")]
        by_issue = {int(each.run.subject.partition("#")[2]): each for each in held}
        assert len(by_issue) == len(held), "an issue has two proposals in the inbox"
        return {number: by_issue[number] for number in numbers}

    def approve(number, docket, rejected_kind=None):
        cluster.send(client, _decision(docket, rejected_kind), chance)
        if contests[number] != "undone":
            expected[number, docket.proposal.grant.requester.occasion] += 1

    triage(contests)
    dockets = triage(contests)
    assert all("assign ana" in each.run.headline for each in dockets.values()), "there is nothing to overrule"
    to_undo = {dockets[number].run.id for number, contest in contests.items() if contest == "undone"}
    cluster.kill_soon(chance)
    for number, contest in contests.items():
        if contest == "overtaken":
            ask(partial(_assign_bo, number))
            expected[number, "@bo"] += 1
        approve(number, dockets[number], "assign" if contest == "rejected" else None)
        if contest == "undone":
            cluster.send(client, _undo(dockets[number].run.id), chance)
    cluster.mend(wait=True)
    _settled(database_url, 60 + count)
    for number, docket in triage([number for number, contest in contests.items() if contest == "rejected"]).items():
        approve(number, docket)
    for _ in range(10):  # an undo that a fault or the kill cut short is still offered, and pressed again
        for state in (each for each in _states(database_url, role="triage") if each.run.id in to_undo):
            if state.can_undo:
                cluster.send(client, _undo(state.run.id), chance)
            else:
                to_undo.remove(state.run.id)
        if not to_undo:
            break
    return expected


def _undo(run_id):
    return {"url": f"/runs/{run_id}/undo", "headers": AUTHORISED}


def _open_contested(count, github):
    repo, earlier = github.tracker[NAME], now() - timedelta(hours=1)
    issues = (repo.open_issue(f"Contested {each}", labels=("bug",), created_at=earlier) for each in range(count))
    return {issue.number: contest for issue, contest in zip(issues, cycle(_CONTESTS))}


def _command(number, github):
    repo = github.tracker[NAME]
    return comment_event(repo, repo.comment(number, "@issuelens triage", by="ana"))


def _assign_bo(number, github):
    github.tracker[NAME].assign(number, "bo", by="bo")


def _settled(database_url, seconds):
    """A job that two of our kills happened to hit is parked by design. It is retried, as an operator would."""

    async def retry(queue):
        parked = [job for job in await queue.listed(["parked"]) if "The process stopped" in job.reason]
        return len([await queue.retry(job.id) for job in parked])

    def wait():
        counts = until_settled(database_url, seconds)
        assert counts.keys() <= {"done", "parked"}, f"after {seconds} s, jobs are {counts}: {_stalled(database_url)}"
        return counts

    wait()
    with closing(Database(database_url)) as database:
        retried = asyncio.run(retry(DurableQueue(database)))
    return wait(), retried


def _held_commands(count, github):
    repo, events, expected = github.tracker[NAME], [], Counter()
    repo.commit({".github/issuelens.yml": _HOLDING_POLICY})
    for each in range(count):
        issue = repo.open_issue(f"Held {each}", labels=("bug",), created_at=now() - timedelta(hours=1))
        comment = repo.comment(issue.number, "@issuelens triage", by="ana")
        events.append(comment_event(repo, comment))
        expected.update([(issue.number, "bug"), (issue.number, f"{issue.ref}:{comment.id}:triage")])
    return events, expected


def _stalled(database_url):
    with closing(Database(database_url)) as database:
        return Counter(job.reason for job in asyncio.run(DurableQueue(database).listed())).most_common()


def _events(tracker, openings, commands):
    """All dated before the first delivery, so that no catch-up can hide a job that the queue lost."""
    repo, earlier = tracker.add_repository(NAME, labels=["bug"], maintainers=["ana", "bo"]), now() - timedelta(hours=1)
    events, expected = [], Counter()
    for each in range(openings):
        issue = repo.open_issue(f"Page {each} fails", f"Error {each}", author=f"user{each}", created_at=earlier)
        events.append(issue_event(repo, issue))
        expected.update([(issue.number, ""), (issue.number, "bug")])
    for each in range(commands):
        if each % _COMMANDS_ON_AN_ISSUE == 0:
            issue = repo.open_issue(f"Report {each}", f"Trace {each}", created_at=earlier, labels=("bug",))
            expected[issue.number, "bug"] += 1
        comment = repo.comment(issue.number, "@issuelens triage", by="ana")
        repo.update(issue.number, updated_at=earlier)
        events.append(comment_event(repo, comment))
        expected[issue.number, f"{issue.ref}:{comment.id}:triage"] += 1
    return events, expected


def _written(github):
    """Each label and assignee, and each comment of ours that stands, by the command that it answers."""
    repo, written = github.tracker[NAME], Counter()
    for number, issue in repo.issues.items():
        written.update((number, label) for label in issue.labels)
        written.update((number, f"@{login}") for login in issue.assignees)
        ours = (as_ours(each, each.author) for each in repo.comments[number].values() if each.author.is_bot)
        written.update((number, each.stamp.command) for each in ours if not each.stamp.undone)
    return written
