"""How a request reaches the coding loop and the hands. Their own rules are tested with them."""

import asyncio
from dataclasses import replace

import msgspec
import pytest

from issuelens.adapters.in_memory.coding import InMemoryDrafts, InMemoryGit, InMemoryMemory, InMemoryWorkflows
from issuelens.adapters.in_memory.model import Call, ScriptedModel, submit
from issuelens.adapters.in_memory.sandbox import InMemorySandbox
from issuelens.adapters.sandbox.fetch import VaultedWeb
from issuelens.application import inbox as review
from issuelens.application.chat.respond import Request, Trigger, respond
from issuelens.application.events.issue_loop.deciding import unanswered_commands
from issuelens.application.roles.fix.job import FixJob, carry_out, fix_grant
from issuelens.domain.fix.verification import Execution
from issuelens.domain.grants import Requester
from issuelens.ports.coding import CodingPorts
from tests.rigs.coding import MEND, PROJECT, WRITE_TEST, hand_in, operator


def unittest(_, files):
    return Execution(int("tests/test_half.py" in files and b"//" in files["stats.py"].content), "")


@pytest.fixture
def issue(repo):
    repo.commit(PROJECT)
    return repo.open_issue("mean([1, 2]) is 1", "It should be 1.5.")


@pytest.fixture
def enabled(wire, tracker):
    def enabled(*script, project=None, **keys):
        workshop = CodingPorts(
            operator=operator(project, **keys),
            sandbox=InMemorySandbox(python3=unittest),
            git=InMemoryGit(tracker),
            drafts=InMemoryDrafts(tracker),
            workflows=InMemoryWorkflows(),
            web=VaultedWeb({}),
            memory=InMemoryMemory(),
            poll_seconds=0.001,
        )
        return wire(ScriptedModel(*script), workshop=workshop).lens()

    return enabled


def go(repo, issue):
    return Request(event=Trigger.for_comment(issue.ref, repo.comment(issue.number, "@issuelens go", by="ana")))


async def test_a_maintainers_go_ends_in_one_draft(enabled, repo, issue):
    lens, request = enabled(WRITE_TEST, MEND, hand_in()), go(repo, issue)
    assert await unanswered_commands(lens, issue.ref) == [request.event]

    reply = await respond(lens, request)

    [pull] = repo.pull_requests.values()
    assert pull.draft
    assert pull.url in reply.text
    assert "has been answered" in (await respond(enabled(), request)).text


async def test_go_stays_reserved_in_a_repository_that_the_operator_did_not_list(enabled, tracker):
    other = tracker.add_repository("acme/other", maintainers=["ana"])
    assert "reserved" in (await respond(enabled(), go(other, other.open_issue("Broken")))).text
    assert tracker.writes == []


async def test_go_waits_for_its_worker_and_reports_what_came_of_it(enabled, repo, issue):
    lens = enabled(project={"actions": {"workflow": "worker.yml", "ref": "main", "profiles": ["editor"]}})
    replying, dispatched = asyncio.create_task(respond(lens, go(repo, issue))), lens.ports.workshop.workflows.dispatched
    while not (dispatched or replying.done()):
        await asyncio.sleep(0.001)

    dispatched[0].run = msgspec.structs.replace(dispatched[0].run, state="failed")

    assert "The worker ended as failed" in (await replying).text
    assert (len(dispatched), len(repo.comments[1])) == (1, 2)


async def test_go_in_chat_finds_its_worker_again_when_the_caller_has_standing_instructions(enabled, issue):
    lens = enabled(submit(), project={"actions": {"workflow": "worker.yml", "ref": "main", "profiles": ["editor"]}})
    request = Request(f"@issuelens go {issue.ref}", channel="chat", instructions="Keep patches small.")
    replying, dispatched = asyncio.create_task(respond(lens, request)), lens.ports.workshop.workflows.dispatched
    while not (dispatched or replying.done()):
        await asyncio.sleep(0.001)

    dispatched[0].run = msgspec.structs.replace(dispatched[0].run, state="failed")

    assert "The worker ended as failed" in (await replying).text


@pytest.mark.parametrize("profile", ["editor", "researcher"])
async def test_approving_a_held_dispatch_collects_its_result_once(enabled, issue, profile):
    lens = enabled(project={"actions": {"workflow": "worker.yml", "ref": "main", "profiles": [profile]}})
    lens.options, dispatched = replace(lens.options, review=True), lens.ports.workshop.workflows.dispatched
    job = FixJob(issue.ref, guidance="Be brief.", profile=profile)
    held, _ = await carry_out(lens, job, fix_grant(Requester("cli"), issue.ref))
    docket = await review.decide(lens, held.run_id, "test", approve=[held.effects[0].id])
    await review.carry_out(lens, held.run_id)
    dispatched[0].run = msgspec.structs.replace(dispatched[0].run, state="failed")

    collected, _ = await review.collect(lens, docket)

    assert "The worker ended as failed" in collected.answer and len(dispatched) == 1
    assert await review.collect(lens, await review.docket_of(lens.ports.runs, held.run_id)) is None


async def test_hands_are_for_chat_and_their_notes_stay_in_one_conversation(enabled):
    routed, done = submit(steps=[{"job": "hands"}]), submit(answer="Done.")
    note = Call("emit_note", {"note": "MY-NOTE"})
    lens = enabled(routed, routed, note, done, routed, done, routed, done, hands_in_chat=True)

    assert "not available" in (await respond(lens, Request("Keep a note"))).text
    for conversation in ("ana/1", "ana/1", "bo/1"):
        assert (await respond(lens, Request("My notes", channel="chat", conversation=conversation))).text == "Done."

    prompts = [each.prompt for each in lens.ports.model.conversations if each.role == "hands"]
    assert ["MY-NOTE" in each for each in prompts] == [False, True, False]


@pytest.mark.parametrize(("forbids", "workers"), [("everything", 0), ("comment", 1)])
async def test_a_limit_that_only_the_model_can_read_is_read_before_a_worker_starts(
    enabled, repo, issue, forbids, workers
):
    project = {"actions": {"workflow": "worker.yml", "ref": "main", "profiles": ["editor"]}}
    lens = enabled(submit(limits=[{"quote": "nichts schreiben", "forbids": [forbids]}]), project=project)
    command = repo.comment(1, "@issuelens go, aber nichts schreiben", by="ana")
    replying = asyncio.create_task(respond(lens, Request(event=Trigger.for_comment(issue.ref, command))))
    dispatched = lens.ports.workshop.workflows.dispatched
    while not (dispatched or replying.done()):
        await asyncio.sleep(0.001)
    for each in dispatched:
        each.run = msgspec.structs.replace(each.run, state="failed")

    await replying

    assert (len(dispatched), len(repo.comments[1])) == (workers, 1)
