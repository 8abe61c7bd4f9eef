import asyncio
import math
import subprocess
import sys
from contextlib import closing

import pytest

from issuelens.adapters.store.database import Database
from issuelens.api import Requester, undo
from issuelens.application.events.queue.intake import Intake
from issuelens.application.events.queue.worker import Worker
from issuelens.domain.errors import OutcomeUnknown
from issuelens.domain.events.tasks import opening_job
from issuelens.entrypoints.http.pages import site
from tests.rigs.inbox import Desk
from tests.rigs.triage import comments, propose_triage


def approve(client, docket):
    return client.post(f"/inbox/{docket.run.id}", data={"approve": " ".join(docket.undecided)})


async def until(is_so):
    async with asyncio.timeout(60):
        while not await is_so():
            await asyncio.sleep(0.02)


async def is_empty(desk):
    return not await desk.lens.ports.runs.recent(status="held")


async def test_approvals_wait_in_sight_and_outlast_a_restart(wire, repo, tmp_path, browsing, monkeypatch):
    monkeypatch.setattr(site, "_SECONDS_TO_WAIT", 0)
    with closing(Database(f"sqlite:///{tmp_path}/db")) as database:
        desk = Desk.wired(wire, repo, database=database, issuelens_drain_seconds=0, issuelens_max_requests=2)
        dockets = [await desk.hold() for _ in range(5)]

        async def never(*_):
            await asyncio.Event().wait()

        with monkeypatch.context() as stuck:
            stuck.setattr(desk.lens.ports.tracker, "add_assignee", never)
            async with browsing(desk) as client:
                pages = [await approve(client, each) for each in dockets]
                assert {each.status_code for each in pages} == {200}
                assert "Working on 5 proposals" in pages[-1].text
        assert len(await desk.lens.ports.runs.recent(status="held")) == 5

        async with browsing(desk):
            await until(lambda: is_empty(desk))
    assert [(each.assignees, len(comments(repo, each))) for each in repo.issues.values()] == [(("ana",), 1)] * 5


@pytest.mark.parametrize(("status", "then"), [(502, "retry"), (401, "retry"), (504, "dismiss")])
async def test_a_failed_approval_stays_until_it_is_written_or_dismissed(desk_on_github, github, browsing, status, then):
    desk = desk_on_github()
    docket, jobs = await desk.hold(), desk.container.jobs()
    fault = github.fail("POST", "/assignees", status=status, times=math.inf)
    async with browsing(desk) as client:
        await approve(client, docket)
        await until(jobs.listed)
        assert "Finish writing" in (await client.get("/inbox")).text
        fault.times = 0

        await client.post(f"/inbox/{docket.run.id}" + "/dismiss" * (then == "dismiss"))
        await until(lambda: is_empty(desk))

    assert (desk.repo.issues[1].assignees, await jobs.listed()) == (("ana",) if then == "retry" else (), [])


async def test_a_comment_that_lands_after_its_timeout_is_not_posted_again(desk_on_github, github, repo):
    lens, issue = desk_on_github(issuelens_review=False, issuelens_settle_seconds=30).lens, repo.open_issue("Crash")
    first, second = await propose_triage(lens, issue), await propose_triage(lens, issue)
    github.fail("POST", "/comments", status=504, lands_after=0.3)

    receipts = [(await lens.apply(each))[-1] for each in (first, second)]

    assert [(each.outcome, each.changed) for each in receipts] == [("completed", True), ("completed", False)]
    assert len(comments(repo, issue)) == 1


async def test_a_comment_that_lands_too_late_has_its_double_withdrawn(desk_on_github, repo, monkeypatch):
    lens, issue = desk_on_github(issuelens_review=False).lens, repo.open_issue("Crash")
    proposal = await propose_triage(lens, issue)
    add_comment, sent = lens.ports.tracker.add_comment, []

    async def first_lands_with_the_second(*request):
        sent.append(request)
        if len(sent) == 1:
            raise OutcomeUnknown("GitHub answered 504.")
        return [await add_comment(*each) for each in sent][-1]

    monkeypatch.setattr(lens.ports.tracker, "add_comment", first_lands_with_the_second)

    assert [(await lens.apply(proposal))[-1].outcome for _ in range(2)] == ["unknown", "completed"]

    kept, double = comments(repo, issue)
    assert "Which version" in kept and double.startswith("_This was posted twice")


async def test_undo_ends_the_job_that_would_finish_the_run(desk_on_github, github, repo):
    async def ready():
        pass

    desk, issue = desk_on_github(issuelens_review=False), repo.open_issue("Login fails", "AuthError: the token expired")
    jobs = desk.container.jobs()
    worker = Worker(Intake(desk.lens, jobs, desk.container.watchlist()), ready)
    github.fail("POST", "/assignees|/comments", times=2)
    await jobs.submit([opening_job(issue)])
    await jobs.run_due(worker.handle)
    [waiting] = await jobs.listed()
    assert repo.issues[1].labels

    await undo(desk.lens, waiting.run_id, Requester("cli"))

    assert await jobs.counts() == {"done": 1}
    assert (await worker.handle(waiting)).state == "done", "a node that had already taken the job"
    assert (repo.issues[1].labels, repo.issues[1].assignees, comments(repo, issue)) == ((), (), [])


NODE = """
import asyncio, os, sys
from issuelens.application.events.queue.intake import Intake
from issuelens.application.events.queue.worker import Worker
from issuelens.domain.errors import Refused
from issuelens.domain.events.queue import QueueItem
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.settings import Settings

container = Container(settings=Settings(issuelens_home=sys.argv[1], issuelens_lease_seconds=0.5))
container.override_providers(tracker=None, history=None, model=None, wiki=None, images=None)
jobs, began = container.jobs(), []

async def handle(job):
    async def work():
        began.append(job.id)
        while not job.crashes and (job.id == "bystander" or len(began) < 2):
            await asyncio.sleep(0.01)
        if job.id == "killer":
            os._exit(9)
        raise Refused("fine")

    return await Worker(Intake(container.lens(), jobs, None), work).handle(job)

async def main():
    async with jobs.working(handle):
        await jobs.submit([QueueItem(id=it, key=it, kind="", subject="", task="") for it in ("killer", "bystander")])
        while await jobs.listed(["queued", "running"]):
            await asyncio.sleep(0.02)
    print([(job.id, job.state) for job in sorted(await jobs.listed(["done", "parked"]), key=lambda job: job.id)])

asyncio.run(main())
"""


def test_a_job_that_kills_its_process_twice_is_parked_and_its_neighbour_is_not(tmp_path):
    command = [sys.executable, "-c", NODE, str(tmp_path / "home")]
    lives = [subprocess.run(command, capture_output=True, text=True, timeout=90) for _ in range(3)]

    assert [each.returncode for each in lives] == [9, 9, 0], lives[-1].stderr
    assert lives[-1].stdout == "[('bystander', 'done'), ('killer', 'parked')]\n"
