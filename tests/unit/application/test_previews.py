from datetime import timedelta

import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.application import previews
from issuelens.application.previews import previewed
from issuelens.application.roles.direct import write_to_issue
from issuelens.application.roles.triage import TRIAGE_KINDS, TriageJob, triage_issue
from issuelens.domain.clock import now
from issuelens.domain.effects.issue import React
from issuelens.domain.grants import Grant, Requester


@pytest.fixture
def lens(wire):
    return wire(ScriptedModel(submit(question="Which version?"), submit(question="Which system?"))).lens()


@pytest.fixture
def asked(repo):
    ref = repo.open_issue("Crash on start").ref
    return TriageJob(ref), Grant.on_issue(Requester("cli"), ref, TRIAGE_KINDS)


async def test_the_latest_preview_is_taken_up_once(lens, asked):
    assert await previewed(lens, *asked) is None
    await lens.propose(*asked)
    latest = await lens.propose(*asked)

    assert (await previewed(lens, *asked)).effects == latest.effects
    await lens.apply(latest)
    assert await previewed(lens, *asked) is None


async def test_a_preview_is_found_behind_many_runs_of_other_roles(lens, asked):
    shown = await lens.propose(*asked)
    for _ in range(25):
        await write_to_issue(lens, [React(asked[0].issue)], Requester("cli"))

    assert (await previewed(lens, *asked)).run_id == shown.run_id


async def test_other_instructions_are_another_request(lens, asked):
    await lens.propose(*asked)
    job, _ = asked

    assert (
        await previewed(lens, job, Grant.on_issue(Requester("cli", words="Be brief"), job.issue, TRIAGE_KINDS)) is None
    )


@pytest.mark.parametrize("change", ["title", "activity", "age"])
async def test_a_preview_goes_out_of_date(lens, asked, repo, monkeypatch, change):
    await lens.propose(*asked)
    if change == "age":
        monkeypatch.setattr(previews, "now", lambda: now() + timedelta(days=2))
    elif change == "title":
        repo.update(1, title="Crash on exit", updated_at=repo.issues[1].updated_at)
    else:
        repo.update(1, updated_at=now() + timedelta(seconds=1))

    assert await previewed(lens, *asked) is None


async def test_a_preview_with_nothing_to_write_is_applied_once(wire, repo):
    lens = wire(ScriptedModel(submit(), submit(question="Which version?"))).lens()
    issue = repo.open_issue("Crash on start").ref
    await triage_issue(lens, issue, Requester("cli"))

    assert (await triage_issue(lens, issue, Requester("cli"), apply=True)).receipts == []
    assert not repo.comments.get(1)
    await triage_issue(lens, issue, Requester("cli"), apply=True)
    assert ["Which version?" in each.body for each in repo.comments[1].values()] == [True]
