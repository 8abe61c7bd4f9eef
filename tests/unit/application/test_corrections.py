"""Taking writes back: by undo, and by a maintainer's hand."""

import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.api import Grant, Requester, undo
from issuelens.application.roles.acknowledge import AcknowledgeJob
from issuelens.domain.effects.issue import PostComment
from issuelens.domain.effects.issue.state import MAX_COMMENT_CHARACTERS, IssueState
from issuelens.domain.errors import OutcomeUnknown
from issuelens.domain.policy import Limits
from issuelens.domain.stamps import Stamp
from issuelens.domain.tracker.issues import Timeline
from tests.rigs.triage import comments, propose_triage, same_as, triage

MAINTAINER = Requester("cli")


@pytest.fixture
def issue(repo):
    return repo.open_issue("Crash")


async def test_undo_finds_a_comment_whose_id_was_never_learned(wire, tracker, repo, issue, monkeypatch):
    lens, add_comment = wire(ScriptedModel(submit(question="Which version?"))).lens(), tracker.add_comment

    async def reply_lost(*arguments):
        await add_comment(*arguments)
        raise OutcomeUnknown("lost")

    monkeypatch.setattr(tracker, "add_comment", reply_lost)
    proposal, [receipt] = await triage(lens, issue)
    assert "id" not in receipt.result

    await undo(lens, proposal.run_id, MAINTAINER)
    assert [each.partition("\n")[0] for each in comments(repo, issue)] == ["_Withdrawn by a maintainer._"]


async def test_undo_names_what_it_cannot_take_back(wire, issue):
    lens = wire().lens()
    eyes = await lens.propose(AcknowledgeJob(issue.ref), Grant.on_issue(MAINTAINER, issue.ref, ["react"]))
    await lens.apply(eyes)

    proposal, receipts = await undo(lens, eyes.run_id, MAINTAINER)
    assert (proposal.notes, receipts) == (("This cannot be undone: react with eyes.",), [])


@pytest.mark.parametrize(("label", "named_again"), [("duplicate", False), ("dupe", False), ("bug", True)])
async def test_removing_a_duplicate_label_rejects_the_original(wire, repo, issue, label, named_again):
    second = repo.open_issue("Crash", "As in #1.")
    lens = wire(ScriptedModel(always=submit(matches=[same_as("#1")]))).lens()
    await triage(lens, second)
    repo.label(second.number, label, by="ana")
    repo.unlabel(second.number, label, by="ana")

    proposal = await propose_triage(lens, second)
    assert bool(proposal.report["duplicates"]["potentialDuplicates"]) == named_again


def test_the_stamp_counts_towards_the_length_of_a_comment(issue):
    def objection_to(length):
        comment = PostComment(issue.ref, "x" * length, Stamp("triage-result"))
        return comment.objection(IssueState(issue, Timeline(), (), Limits(), None), MAINTAINER)

    assert objection_to(MAX_COMMENT_CHARACTERS - 200) is None
    assert "longer than GitHub's 65,536" in objection_to(MAX_COMMENT_CHARACTERS)
