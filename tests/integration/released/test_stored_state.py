"""What a released version stored still opens, and the work in it goes on.

Each folder beside this file is named after a released commit, and its `make.py` says how it was filled. Never edit one.
"""

import asyncio
import gzip
import json
import tarfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import msgspec
import psycopg
import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.store.database import Database
from issuelens.api import Requester, undo
from issuelens.application import inbox as review
from issuelens.application.events.queue.intake import Intake
from issuelens.application.events.queue.worker import Worker
from issuelens.domain.history.mirror import imported_repository
from issuelens.domain.stamps import our_comments
from issuelens.domain.tracker.issues import Comment, Issue, IssueEvent
from issuelens.entrypoints.http.app import create_app
from tests.rigs.server import client_of
from tests.rigs.triage import comments, named, propose_triage, same_as, triage

RELEASE = Path(__file__).with_name("e218b9e")
APPLIED, DUPLICATE, HELD, REJECTED, PLANNED, DEFERRED, PARKED = range(31, 38)


def unpacked(name):
    return gzip.decompress((RELEASE / name).read_bytes())


def restore_github(tracker, saved):
    maintainers = ["ana", "bo", "cy"]
    repo = tracker.add_repository("acme/widgets", labels=saved["labels"], maintainers=maintainers, files=saved["files"])
    for issue in msgspec.convert(saved["issues"], list[Issue]):
        repo.issues[repo.open_issue(issue.title, number=issue.number).number] = issue
    for comment in msgspec.convert(saved["comments"], list[Comment]):
        repo.comments[comment.issue_number][comment.id] = comment
    for event in msgspec.convert(saved["events"], list[IssueEvent]):
        repo.events[event.issue_number].append(event)
    return repo


@pytest.fixture
def released(database_url, tracker, tmp_path, wire):
    """Today's program, on the release's database and on GitHub as the release left it."""
    dialect, home = database_url.partition(":")[0], tmp_path / "home"
    if dialect == "sqlite":
        with tarfile.open(RELEASE / "sqlite.tar.gz") as archive:
            archive.extractall(home, filter="data")
        database_url = f"sqlite:///{home / 'issuelens.db'}"
    else:
        with psycopg.connect(database_url) as connection:
            connection.execute(unpacked("postgresql.sql.gz"))
    saved, model = json.loads(unpacked(f"{dialect}.json.gz")), ScriptedModel()
    with closing(Database(database_url)) as database:
        container = wire(model, database=database, issuelens_repositories="acme/*", issuelens_retention_days=0)
        repo = restore_github(tracker, saved)
        yield SimpleNamespace(container=container, lens=container.lens(), model=model, repo=repo, **saved["ids"])


async def test_a_held_proposal_is_approved(released):
    docket = await review.docket_of(released.lens.ports.runs, released.held)
    await review.decide(released.lens, released.held, "ana", approve=docket.undecided)
    await review.carry_out(released.lens, released.held)

    issue = released.repo.issues[HELD]
    assert (issue.labels, issue.assignees) == (("bug",), ("ana",))
    assert comments(released.repo, issue)[0].startswith("Which version do you run?")


async def test_an_applied_run_is_not_repeated_and_is_undone(released, tracker):
    await released.lens.apply(await released.lens.stored_proposal(released.applied))
    assert tracker.writes == []

    await undo(released.lens, released.applied, Requester("cli"))
    issue = released.repo.issues[APPLIED]
    assert (issue.labels, issue.assignees) == ((), ())
    assert "Which version" not in comments(released.repo, issue)[0]


async def test_a_rejection_still_holds(released):
    released.model.always = submit(labels=named("question", "bug"))
    proposal = await propose_triage(released.lens, released.repo.issues[REJECTED])

    assert [effect.summary for effect in proposal.effects] == ["label bug"]


async def test_a_deferred_and_a_parked_job_resume(released):
    jobs, released.model.always = released.container.jobs(), submit(labels=named("bug"))
    assert {job.id: job.state for job in await jobs.listed()} == {
        released.deferred: "deferred",
        released.parked: "parked",
    }

    async def ready():
        pass

    worker = Worker(Intake(released.lens, jobs, released.container.watchlist(), ()), ready)
    async with jobs.working(worker.handle), asyncio.timeout(60):
        await jobs.retry(released.parked)
        while await jobs.counts() != {"done": 2}:
            await asyncio.sleep(0.05)
    assert [released.repo.issues[number].labels for number in (DEFERRED, PARKED)] == [("bug",), ("bug",)]


async def test_a_conversation_goes_on(released):
    released.model.always = submit(reply="Noted.")
    async with client_of(create_app(released.container, "127.0.0.1")) as client:
        assert (await client.get(f"/responses/{released.response}")).json()["status"] == "completed"
        for link in ({"conversation": "monday"}, {"previous_response_id": released.response}):
            await client.post("/responses", json={"input": "What was it?", **link})

    # The service also takes up the release's deferred job, whose triage may ask the model meanwhile.
    turns = [each for each in released.model.conversations if each.role == "orchestrator"]
    assert ["walrus" in each.prompt for each in turns] == [True, True]


async def test_the_mirror_and_the_import_are_searched(released):
    history, repeated = released.lens.ports.history, released.repo.issues[10]
    for repository in (released.repo.info, imported_repository("acme/archive")):
        await history.learn(repository)
        assert (await history.advise(repository, repeated)).similar[0].issue.number == 9


async def test_its_comments_are_still_ours(released, tracker):
    identity, kinds = await tracker.identity(), {}
    for number in (APPLIED, DUPLICATE, PLANNED):
        ours = our_comments(await tracker.timeline(released.repo.issues[number].ref), identity)
        kinds[number] = [each.stamp.kind for each in ours if each.is_ours_to_edit]
    assert kinds == {
        APPLIED: ["triage-result"],
        DUPLICATE: ["triage-result"],
        PLANNED: ["action-plan", "design-specification"],
    }

    released.model.always = submit(matches=[same_as(f"#{APPLIED}")])
    await triage(released.lens, released.repo.issues[DUPLICATE])
    assert len(released.repo.comments[DUPLICATE]) == 1
