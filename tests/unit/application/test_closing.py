"""Closing an issue, and the label that says an issue waits for its reporter."""

import dataclasses

import pytest

from issuelens.application import inbox
from issuelens.application.job import Draft, Job
from issuelens.application.undo import undo
from issuelens.domain.effects.issue import CloseIssue, EndWaiting, StartWaiting, closing_with_comment
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.refs import IssueRef

COPY = IssueRef("acme/widgets", 2)


class Write(Job):
    role, subject = "test", str(COPY)

    async def draft(self, context):
        return Draft(answer="", effects=self.effects)


async def write(lens, effects, origin="cli"):
    job = Write()
    job.effects = effects
    proposal = await lens.propose(job, Grant.on_issue(Requester(origin, "ana"), COPY, [each.kind for each in effects]))
    return proposal, await lens.apply(proposal)


async def approve(lens, proposal):
    await inbox.decide(lens, proposal.run_id, "ana", approve=[each.id for each in proposal.effects])
    return await inbox.carry_out(lens, proposal.run_id)


def closing(repo):
    return closing_with_comment(CloseIssue(COPY, "duplicate", 1, repo.issues[2].activity), "Thank you; see #1.")


@pytest.fixture
def lens(wire, repo):
    repo.open_issue("Crash")
    repo.open_issue("Crash again")
    return wire().lens()


@pytest.mark.parametrize("origin", ["cli", "user", "event"])
async def test_no_setting_closes_an_issue_unattended(lens, repo, origin):
    loosest = dataclasses.replace(lens.options, review=False, without_inbox=True, started_by_maintainer=True)
    _, receipts = await write(lens.with_options(loosest), closing(repo), origin)
    assert [each.cause for each in receipts] == ["held", "held"]
    assert (repo.issues[2].state, repo.comments[2]) == ("open", {})


async def test_an_approval_closes_with_one_comment_and_undo_reopens_for_good(lens, repo):
    proposal, _ = await write(lens, closing(repo))
    await approve(lens, proposal)
    await inbox.carry_out(lens, proposal.run_id)
    assert (repo.issues[2].state_reason, repo.originals, len(repo.comments[2])) == ("duplicate", {2: 1}, 1)

    await undo(lens, proposal.run_id, Requester("cli", "ana"))
    assert repo.issues[2].state == "open"
    _, [again, _] = await write(lens, closing(repo))
    assert again.message == "a person has reopened it before"

    await write(lens, [CloseIssue(COPY, "completed")], "command")
    assert repo.issues[2].state_reason == "completed"


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda repo: repo.comment(2, "It is not the same.", by="reporter"),
        lambda repo: repo.update(2, body="More detail"),
        lambda repo: repo.close(2, "completed", by="bo"),
        lambda repo: repo.close(2, "duplicate", by="bo"),
        lambda repo: repo.close(1, "duplicate", by="bo", original=2),
    ],
)
async def test_nothing_is_written_once_things_have_moved_on(lens, repo, tracker, meanwhile):
    proposal, _ = await write(lens, closing(repo))
    meanwhile(repo)
    assert {each.outcome for each in await approve(lens, proposal)} == {"not_applied"}
    assert tracker.writes == []


async def test_undo_leaves_a_later_closing_alone(lens, repo):
    proposal, _ = await write(lens, closing(repo))
    await approve(lens, proposal)
    repo.reopen(2, by="bo")
    repo.close(2, by="bo")
    await undo(lens, proposal.run_id, Requester("cli", "ana"))
    assert repo.issues[2].state == "closed"


async def test_the_waiting_label_comes_and_goes_unattended(lens, repo):
    repo.label(2, "status: needs info", by="ana")
    await write(lens, [EndWaiting(COPY, "status: needs info")], "event")
    assert repo.issues[2].labels == ()
    await write(lens, [StartWaiting(COPY, "status: needs info")], "event")
    assert repo.issues[2].labels == ("status: needs info",)
