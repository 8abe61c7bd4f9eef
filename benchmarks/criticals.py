"""Critical scans, the backlog and planning, through the GitHub simulator with an instant model.

    python -m benchmarks.criticals ARCHIVE

The archive's last issues are moved into the window.
"""

import asyncio
import random
import sys
import tempfile
import time
from collections.abc import Awaitable
from typing import TypeVar

from benchmarks.project import move_into_last_day
from issuelens.adapters.in_memory.model import Call, ScriptedModel, submit
from issuelens.adapters.in_memory.repository import InMemoryRepository
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.application.roles.criticals.job import CriticalsJob, criticals_grant
from issuelens.application.roles.plan import PLAN_KINDS, PlanJob
from issuelens.application.roles.triage.backlog import triage_backlog
from issuelens.domain.grants import Grant, Requester
from issuelens.entrypoints.container import Container, opened
from issuelens.entrypoints.settings import Settings
from issuelens.ports.model import Conversation
from tests.rigs.github import Simulator, load_archive

T = TypeVar("T")
NAME = "bench/tracker"
WINDOW, BACKLOG, FILES = 1000, 50, 60_000


def fill(tracker: InMemoryTracker, archive: str) -> InMemoryRepository:
    repo, chance = load_archive(tracker, NAME, archive, limit=3 * WINDOW), random.Random(0)
    move_into_last_day(repo, list(repo.issues.values())[-WINDOW:], chance)
    words = sorted({word for issue in repo.issues.values() for word in issue.title.lower().split() if word.isalpha()})
    folders = ["/".join(chance.sample(words, 2)) for _ in range(FILES // 20)]
    paths = (f"{chance.choice(folders)}/{'_'.join(chance.sample(words, 2))}.rs" for _ in range(FILES))
    repo.commit(dict.fromkeys(paths, b"fn main() {}\n" * 300))
    return repo


def reply_to(asked: Conversation) -> Call:
    if asked.role == "plan":
        return submit(action_plan="1. Mend it.", design_specification="Simply.", readiness="needs-review")
    return submit(question="Which version?") if asked.role == "triage" else submit()


async def measure(github: Simulator, ask, repo: InMemoryRepository, home: str) -> None:
    model, requester = ScriptedModel(always=reply_to), Requester("cli")
    container = Container(
        settings=Settings(
            issuelens_embedding_model="off", issuelens_home=home, issuelens_writes_per_minute=0, **github.settings()
        )
    )
    container.override_providers(model=model, wiki=None, images=None)

    async def timed(name: str, work: Awaitable[T]) -> T:
        requests, calls, start = len(ask("requests")), model.calls, time.perf_counter()
        cpu = time.process_time()
        result = await work
        print(f"{name}, time: {time.perf_counter() - start:.2f} s")
        print(f"{name}, CPU: {time.process_time() - cpu:.2f} s")
        print(f"{name}, GitHub: {len(ask('requests')) - requests} requests")
        print(f"{name}, model: {model.calls - calls} calls")
        return result

    async with opened(container) as lens:
        for state in ("cold", "warm"):
            scan = await timed(f"{state} scan", lens.propose(CriticalsJob(NAME), criticals_grant(requester, NAME)))
        print(f"scan, listed: {scan.report['totalIssues']} issues")
        print(f"scan, hot: {scan.report['criticalIssues']} issues")
        await timed(f"sync and backlog preview of {BACKLOG}", triage_backlog(lens, NAME, requester, limit=BACKLOG))
        await timed("applying that preview", triage_backlog(lens, NAME, requester, limit=BACKLOG, apply=True))
        ref = repo.issues[max(repo.issues)].ref
        await timed(
            f"plan among {FILES:,} files", lens.propose(PlanJob(ref), Grant.on_issue(requester, ref, PLAN_KINDS))
        )


def main(archive: str) -> None:
    tracker = InMemoryTracker()
    repo = fill(tracker, archive)
    github = Simulator(tracker, validate=False)
    github.lift_quotas()
    with github.in_own_process() as ask, tempfile.TemporaryDirectory() as home:
        asyncio.run(measure(github, ask, repo, home))


if __name__ == "__main__":
    main(*sys.argv[1:])
