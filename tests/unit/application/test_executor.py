import asyncio
import time

import pytest
from msgspec.structs import replace

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.api import IssueLens, IssueLensError, IssueRef, Requester, Review, undo
from issuelens.domain.effects.issue import AddLabel, Assign, React
from issuelens.domain.effects.pace import Booking
from issuelens.domain.errors import OutcomeUnknown, UpstreamFailed
from issuelens.domain.model.attachments import EarlierAnswer
from tests.rigs.triage import comments, named, propose_triage, triage

VERDICT = submit(labels=named("bug"), question="Which version?")


@pytest.fixture
def issue(repo):
    return repo.open_issue("Crash")


@pytest.fixture
def lens(wire):
    return wire(ScriptedModel(always=VERDICT)).lens()


def fail_once(monkeypatch, tracker, method, error, *, after_writing):
    real = getattr(tracker, method)

    async def failing(*arguments):
        monkeypatch.setattr(tracker, method, real)
        if after_writing:
            await real(*arguments)
        raise error

    monkeypatch.setattr(tracker, method, failing)


@pytest.mark.parametrize(("took_effect", "outcome"), [(True, "completed"), (False, "unknown")])
async def test_a_lost_reply_is_settled_by_reading(lens, tracker, repo, issue, monkeypatch, took_effect, outcome):
    fail_once(monkeypatch, tracker, "add_comment", OutcomeUnknown("lost"), after_writing=took_effect)
    proposal, receipts = await triage(lens, issue)
    assert receipts[1].outcome == outcome

    await lens.apply(proposal)
    assert len(comments(repo, issue)) == 1


@pytest.mark.parametrize(("stalls", "outcome"), [(True, "unknown"), (False, "completed")])
async def test_a_write_may_outlast_its_lease_unless_the_process_stalls(
    wire, tracker, repo, issue, monkeypatch, stalls, outcome
):
    add_comment, lease_seconds = tracker.add_comment, 1.5

    async def late(*arguments):
        if stalls:
            time.sleep(lease_seconds)  # nothing renews the lease, so a successor may have posted by now
        await asyncio.sleep(0.01 if stalls else lease_seconds)
        return await add_comment(*arguments)

    monkeypatch.setattr(tracker, "add_comment", late)
    _, receipts = await triage(wire(ScriptedModel(always=VERDICT), issuelens_lease_seconds=lease_seconds).lens(), issue)

    assert (receipts[1].outcome, len(comments(repo, issue))) == (outcome, 0 if stalls else 1)


@pytest.mark.parametrize("then", ["apply", "undo"])
async def test_a_crash_between_a_write_and_its_receipt_loses_nothing(lens, tracker, repo, issue, monkeypatch, then):
    fail_once(monkeypatch, tracker, "add_label", RuntimeError(), after_writing=True)
    proposal = await propose_triage(lens, issue)
    with pytest.raises(RuntimeError):
        await lens.apply(proposal)

    if then == "apply":
        assert [receipt.changed for receipt in await lens.apply(proposal)] == [True, True]
        assert len(tracker.writes) == 2
    else:
        await undo(lens, proposal.run_id, Requester("cli"))
        assert repo.issues[1].labels == ()


async def test_racing_runs_comment_once(wire, repo, issue):
    wordings = [submit(question=f"Which version, {number}?") for number in range(5)]
    lens = wire(ScriptedModel(*wordings)).lens()
    proposals = [await propose_triage(lens, issue) for _ in wordings]

    await asyncio.gather(*map(lens.apply, proposals))

    assert len(comments(repo, issue)) == 1


async def test_a_stale_proposal_says_so(lens, tracker, repo, issue):
    proposal = await propose_triage(lens, issue)
    repo.update(1, body="Never mind, it is a question.")

    assert {receipt.cause for receipt in await lens.apply(proposal)} == {"conflict"}
    assert tracker.writes == []


async def test_the_executor_checks_a_tampered_proposal_itself(lens, tracker, repo, issue):
    other = repo.open_issue("Other")
    smuggled = (AddLabel(other.ref, "bug"), React(issue.ref), AddLabel(issue.ref, "lgtm"), AddLabel(issue.ref, "new"))

    receipts = await lens.apply(replace(await propose_triage(lens, issue), effects=smuggled))

    assert {receipt.cause for receipt in receipts} == {"refused"}
    assert tracker.writes == []


async def test_an_assignee_whom_github_ignores_is_a_failure(lens, issue):
    proposal = replace(await propose_triage(lens, issue), effects=(Assign(issue.ref, "left"),))

    [receipt] = await lens.apply(proposal)

    assert (receipt.outcome, receipt.failed) == ("not_applied", True)


@pytest.mark.parametrize("visibility", ["private", "internal"])
async def test_a_source_that_is_no_longer_public_blocks_publishing(lens, tracker, issue, visibility):
    source = tracker.add_repository("acme/notes")
    proposal = await propose_triage(lens, issue, earlier=[EarlierAnswer("plans", ("acme/notes",))])
    source.info = replace(source.info, visibility=visibility)

    assert all("acme/notes" in receipt.message for receipt in await lens.apply(proposal))
    assert tracker.writes == []


@pytest.mark.parametrize(("patterns", "writes"), [((), 0), (("other/*",), 0), (("ACME/*",), 2)])
async def test_a_confined_host_writes_only_where_the_operator_allows(wire, tracker, issue, patterns, writes):
    container = wire(ScriptedModel(VERDICT))
    container.options.override(type(container.options())(confined=True, repositories=patterns))
    await triage(container.lens(), issue)

    assert len(tracker.writes) == writes


async def test_policy_is_read_again_when_applying(lens, tracker, repo, issue):
    proposal = await propose_triage(lens, issue)
    repo.commit({".github/issuelens.yml": "version: 1\nlimits: {disable: [label], skip_labels: [hush]}"})
    repo.label(1, "hush", by="ana")

    assert {receipt.cause for receipt in await lens.apply(proposal)} == {"refused"}
    assert tracker.writes == []


async def test_a_rejection_is_final(wire, tracker, issue):
    lens = wire(ScriptedModel(VERDICT), issuelens_review=True).lens()
    proposal, _ = await triage(lens, issue)
    label, comment = (effect.id for effect in proposal.effects)

    await lens.apply(proposal, review=Review("ana", rejected=(label,)))
    await lens.apply(proposal, review=Review("bo", approved=(label, comment)))

    assert [method for method, *_ in tracker.writes] == ["add_comment"]
    assert (await lens.ports.runs.summary(proposal.run_id)).status == "completed"


async def test_what_changes_during_a_pause_for_pacing_is_seen(wire, tracker, repo, issue, monkeypatch):
    container = wire(ScriptedModel(VERDICT), issuelens_writes_per_minute=60_000)

    async def reserve_while_the_reporter_edits(pace, count):
        repo.update(1, body="changed")
        return Booking((0.01,) * count, is_made=True)

    monkeypatch.setattr(container.turns(), "reserve_writes", reserve_while_the_reporter_edits)
    await triage(container.lens(), issue)

    assert tracker.writes == []


@pytest.mark.parametrize("ending", ["failed", "cancelled"])
async def test_a_run_that_never_finishes_is_recorded(wire, issue, ending):
    asked = asyncio.Event()

    class Hung(ScriptedModel):
        async def converse(self, conversation):
            asked.set()
            await asyncio.Event().wait()

    lens = wire(Hung(), issuelens_deadline_seconds=0.05 if ending == "failed" else 60).lens()
    running = asyncio.create_task(propose_triage(lens, issue))
    if ending == "cancelled":
        await asked.wait()
        running.cancel()
    with pytest.raises((IssueLensError, asyncio.CancelledError)):
        await running

    [run] = await lens.ports.runs.recent(subject=str(IssueRef("ACME/widgets", 1)))
    assert run.status == ending
    with pytest.raises(IssueLensError, match="never came to a proposal"):
        await lens.stored_proposal(run.id)


async def test_the_operators_secrets_reach_neither_github_nor_the_log(wire, repo, issue):
    lens = wire(
        ScriptedModel(submit(analysis="`hunter2-hunter2`", answer="hunter2-hunter2")), gh_token="hunter2-hunter2"
    ).lens()
    proposal, _ = await triage(lens, issue)

    assert "hunter2" not in comments(repo, issue)[0] + repr(await lens.ports.runs.events(proposal.run_id))


async def test_a_failure_that_ends_an_apply_is_logged_without_secrets(wire, issue, monkeypatch):
    lens = wire(ScriptedModel(VERDICT), gh_token="hunter2-hunter2").lens()
    proposal = await propose_triage(lens, issue)
    error = UpstreamFailed("No way in with hunter2-hunter2.")
    fail_once(monkeypatch, lens.ports.history, "remember_own_writes", error, after_writing=False)

    with pytest.raises(UpstreamFailed):
        await lens.apply(proposal)

    log = repr(await lens.ports.runs.events(proposal.run_id))
    assert "No way in" in log and "hunter2" not in log


async def test_what_was_held_stays_held_in_a_process_without_review(wire, tracker, issue):
    reviewing = wire(ScriptedModel(VERDICT), issuelens_review=True).lens()
    proposal, _ = await triage(reviewing, issue)

    await IssueLens(reviewing.ports).apply(proposal, review=Review("ana", approved=(proposal.effects[0].id,)))

    assert [method for method, *_ in tracker.writes] == ["add_label"]
