"""Made the files beside it. It runs only in a checkout of commit e218b9e: `PYTHONPATH=. python make.py FOLDER`."""

import asyncio
import gzip
import json
import re
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec

from issuelens.adapters.archive import read_archive
from issuelens.adapters.github.webhooks import read_delivery
from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.api import Grant, Requester
from issuelens.application import review
from issuelens.application.deliveries import Intake
from issuelens.application.plan import PLAN_KINDS, PlanJob
from issuelens.application.sync import sync_repository
from issuelens.domain.mirror import imported_repository
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.http.app import create_app
from issuelens.entrypoints.settings import Settings
from tests.rigs.history import fill, rows
from tests.rigs.postgres import running_postgres
from tests.rigs.server import client_of
from tests.rigs.triage import named, same_as, triage
from tests.rigs.webhooks import issue_event

LABELS = ["bug", "question", "duplicate", "area-auth", "area-sync", "area-print"]
ERROR = "AuthError: the refresh token for tenant storage was revoked early"


async def use(home, url):
    """Does a little of everything. Returns what GitHub then holds, and the ids that tests need."""
    tracker, model = InMemoryTracker(), ScriptedModel()
    owners = {"area_owners.md": "## Auth\n- **Keywords**: login\n- **Owners**: @ana\n"}
    repo = tracker.add_repository("acme/widgets", labels=LABELS, maintainers=["ana", "bo", "cy"], files=owners)
    fill(repo, 30, labelled_by="bo")
    settings = {"issuelens_writes_per_minute": 0, "issuelens_repositories": "acme/*", "issuelens_database_url": url}
    container = Container(settings=Settings(issuelens_home=str(home), **settings))
    container.override_providers(tracker=tracker, model=model, wiki=None, images=None)
    lens, ids = container.lens(), {}
    await sync_repository(lens.ports, repo.info, progress=print)

    async def triaged(lens, title, body, **verdict):
        model.steps.append(submit(**verdict))
        return (await triage(lens, repo.open_issue(title, body)))[0].run_id

    verdict = {"labels": named("bug"), "assignees": named("ana"), "question": "Which version do you run?"}
    ids["applied"] = await triaged(lens, "Login fails", ERROR, **verdict)
    await triaged(lens, "Login fails again", ERROR, matches=[same_as("#31")])
    ids["held"] = await triaged(review.holding(lens), "Login is slow", "It takes a minute.", **verdict)
    ids["rejected"] = await triaged(review.holding(lens), "Login hint", "What is it for?", labels=named("question"))
    docket = await review.docket_of(lens.ports.runs, ids["rejected"])
    await review.decide(lens, ids["rejected"], "ana", reject=docket.undecided)
    await review.carry_out(lens, ids["rejected"])

    model.steps.append(submit(action_plan="1. Renew the token.", design_specification="Renew it early."))
    planned = repo.open_issue("Renew tokens", "Before they expire.").ref
    await lens.apply(await lens.propose(PlanJob(planned), Grant.on_issue(Requester("cli"), planned, PLAN_KINDS)))

    archive = home / "archive.jsonl"
    archive.write_text("\n".join(map(json.dumps, rows(20))))
    imported = imported_repository("acme/archive")
    await lens.ports.history.load(imported, *read_archive(archive, imported.name))
    archive.unlink()
    for each in (imported, repo.info):
        await lens.ports.history.learn(each)

    lens.options = replace(lens.options, confined=True)
    intake = Intake(lens, container.jobs(), container.watchlist(), ())

    async def stall(job):
        return job.deferred("GitHub is down.", 20) if job.subject.endswith("#36") else job.parked("The key is wrong.")

    async with intake.jobs.working(stall):
        for state in ("deferred", "parked"):
            event = issue_event(repo, repo.open_issue(f"Export {state}", "It stops half way."))
            ids[state] = (await intake.accept(read_delivery(event.name, event.body))).id
        while len(await intake.jobs.listed()) < 2:
            await asyncio.sleep(0.05)

    model.always = submit(reply="Noted.")
    async with client_of(create_app(container, "127.0.0.1")) as client:
        said = await client.post("/responses", json={"input": "My codeword is walrus", "conversation": "monday"})
        ids["response"] = said.json()["id"]
    await container.cleanup().aclose()
    comments = [comment for each in repo.comments.values() for comment in each.values()]
    events = [event for each in repo.events.values() for event in each]
    github = {"labels": LABELS, "files": owners, "issues": list(repo.issues.values())}
    return msgspec.json.encode({"ids": ids, "comments": comments, "events": events, **github})


def main(folder):
    with tempfile.TemporaryDirectory() as home:
        (folder / "sqlite.json.gz").write_bytes(gzip.compress(asyncio.run(use(Path(home), ""))))
        with tarfile.open(folder / "sqlite.tar.gz", "w:gz") as archive:
            archive.add(home, ".")
    with tempfile.TemporaryDirectory() as home, running_postgres() as postgres:
        url = postgres.new_database()
        (folder / "postgresql.json.gz").write_bytes(gzip.compress(asyncio.run(use(Path(home), url))))
        dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url])
        (folder / "postgresql.sql.gz").write_bytes(gzip.compress(re.sub(rb"(?m)^\\\w*restrict .*\n", b"", dump)))


main(Path(sys.argv[1]))
