"""Decisions on held proposals, below the pages and the command line."""

import asyncio
from dataclasses import replace
from datetime import date, timedelta

import msgspec
import pytest

from issuelens.application import inbox as review
from issuelens.application.history import sync_repository
from issuelens.application.undo import undo
from issuelens.domain.clock import now
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.code import OpenDraft
from issuelens.domain.effects.issue import React
from issuelens.domain.effects.messages import Notify
from issuelens.domain.errors import Conflict, InvalidInput, IssueLensError, LimitExceeded, NotFound, Unreachable
from issuelens.domain.grants import Requester
from issuelens.domain.inbox.docket import edited
from issuelens.domain.refs import IssueRef
from issuelens.domain.runs import Proposed, Receipted
from tests.rigs.inbox import HOME, id_of
from tests.rigs.triage import comments, named, propose_triage, same_as


async def carry_out(desk, decision):
    docket = await decision
    await review.carry_out(desk.lens, docket.run.id)
    return await desk.docket(docket.run.id)


def decide(desk, docket, **verdicts):
    return carry_out(desk, review.decide(desk.lens, docket.run.id, "test", **verdicts))


def edit(desk, docket, summary, text):
    effect = docket.effect(id_of(docket, summary))
    return carry_out(desk, review.edit(desk.lens, docket.run.id, "test", effect.id, {next(iter(effect.texts)): text}))


async def fates(desk):
    return {
        (each.kind, each.fate): each.count
        for each in await desk.container.scorecard().tally(desk.repo.info.name, date.min)
    }


async def test_only_what_is_approved_is_written_and_the_rest_goes_on_waiting(desk, tracker):
    docket = await desk.hold()
    assert (docket.run.status, len(docket.undecided), tracker.writes) == ("held", 4, [])

    docket = await decide(desk, docket, approve=[id_of(docket, "label bug")[:8]], reject=[id_of(docket, "assign ana")])
    assert (docket.run.status, [each[2] for each in tracker.writes]) == ("held", ["bug"])

    docket = await decide(desk, docket, approve=docket.undecided)
    assert docket.run.status == "completed" and not docket.setbacks
    assert [each.summary for each in docket.written] == ["label bug", "label area-auth", "comment"]


async def test_a_process_with_review_off_does_not_write_what_is_undecided(desk, tracker):
    docket = await desk.hold()
    desk.lens.options = replace(desk.lens.options, review=False)

    docket = await decide(desk, docket, reject=[id_of(docket, "comment")])
    desk.repo.update(1, body="It is the refresh token.")
    fresh = await review.propose_again(desk.lens, docket.run.id)

    assert ((await desk.docket(fresh.run_id)).run.status, tracker.writes) == ("held", [])


async def unreachable(*_):
    raise Unreachable("GitHub does not answer; try again.")


async def test_an_effect_that_failed_before_it_was_held_is_not_written_undecided(desk, tracker):
    docket = await desk.hold()
    failed = Receipt(effect_id=id_of(docket, "label bug"), outcome="not_applied", at=now(), cause="transport_error")
    others = [Receipted(each) for each in docket.receipts.values() if each.effect_id != failed.effect_id]
    proposal, run = (
        msgspec.structs.replace(docket.proposal, run_id="abc"),
        msgspec.structs.replace(docket.run, id="abc"),
    )
    await desk.lens.ports.runs.append(run, [Proposed(proposal), Receipted(failed), *others])
    desk.lens.options = replace(desk.lens.options, review=False)

    docket = await decide(desk, await desk.docket("abc"), reject=[id_of(docket, "comment")])

    assert (tracker.writes, len(docket.undecided)) == ([], 3)


@pytest.mark.parametrize("count", [1, 4])
async def test_a_proposal_stays_in_the_inbox_through_an_outage(desk, tracker, monkeypatch, count):
    docket = await desk.hold()
    with monkeypatch.context() as outage:
        outage.setattr(tracker, "issue", unreachable)
        docket = await decide(desk, docket, approve=docket.undecided[:count])
    assert (docket.run.status, tracker.writes) == ("held", [])

    docket = await decide(desk, docket, approve=docket.undecided)
    assert (docket.run.status, len(tracker.writes)) == ("completed", 4)


async def test_an_issue_has_one_proposal_in_the_inbox_and_replacing_one_is_no_correction(desk, tracker):
    first = await desk.hold()
    await review.decide(desk.lens, first.run.id, "test", approve=[id_of(first, "label bug")])
    second, last = [await desk.triage(desk.repo.issues[1], labels=named(each)) for each in ("p1", "question")]
    await review.carry_out(desk.lens, first.run.id)

    assert [each.id for each in await desk.lens.ports.runs.recent(status="held")] == [last.run.id]
    assert ([each[2] for each in tracker.writes], await fates(desk)) == (["bug"], {("label", "kept"): 1})
    assert set((await desk.docket(second.run.id)).setbacks) == {"a newer proposal took its place"}


async def test_approving_twice_at_once_writes_once(desk, tracker):
    docket = await desk.hold()
    await asyncio.gather(*(decide(desk, docket, approve=docket.undecided) for _ in range(2)))
    again = await decide(desk, docket, approve=docket.undecided)
    assert (len(tracker.writes), len(again.reviews), again.run.status) == (4, 1, "completed")


@pytest.mark.parametrize(("first", "second"), [("approve", "reject"), ("reject", "approve")])
async def test_the_first_decision_stands(desk, first, second):
    docket = await desk.hold()
    await decide(desk, docket, **{first: docket.undecided[:1]})
    with pytest.raises(Conflict, match="already been"):
        await decide(desk, docket, **{second: docket.undecided})
    assert len((await desk.docket(docket.run.id)).undecided) == 3


async def test_a_preview_cannot_be_approved_or_proposed_again(desk):
    proposal = await propose_triage(desk.lens, desk.repo.open_issue("Login fails"))
    desk.repo.update(1, body="More.")
    with pytest.raises(InvalidInput, match="never held"):
        await review.decide(desk.lens, proposal.run_id, "test", approve=[proposal.effects[0].id])
    with pytest.raises(InvalidInput, match="from the inbox"):
        await review.propose_again(desk.lens, proposal.run_id)


@pytest.mark.parametrize("effect", ["", "zz"])
async def test_an_unknown_effect_is_an_error(desk, effect):
    with pytest.raises(NotFound, match="names no single change"):
        await decide(desk, await desk.hold(), approve=[effect])


@pytest.mark.parametrize(
    ("change", "told"), [({"body": "Never mind."}, "has changed"), ({"state": "closed"}, "closed")]
)
async def test_a_stale_proposal_says_so_and_writes_nothing(desk, tracker, change, told):
    docket = await desk.hold()
    assert await review.staleness(desk.lens, docket.proposal) == ""
    desk.repo.update(1, **change)

    assert told in await review.staleness(desk.lens, docket.proposal)
    assert (await decide(desk, docket, approve=docket.undecided)).is_stale
    assert (tracker.writes, await fates(desk)) == ([], {})


async def test_approval_obeys_the_policy_of_today(desk):
    docket = await desk.hold()
    desk.repo.commit({".github/issuelens.yml": "version: 1\nlimits:\n  never_label: [bug]\n"})
    docket = await decide(desk, docket, approve=docket.undecided)
    assert (desk.repo.issues[1].labels, docket.standing(id_of(docket, "label bug"))) == (("area-auth",), "refused")


async def test_what_was_rejected_is_not_proposed_again_and_counts_as_a_correction(desk):
    desk.repo.open_issue("Login fails", "AuthError: the token expired")
    docket = await desk.hold(matches=[same_as("acme/widgets#1")])
    rejected = [each for each in docket.undecided if each != id_of(docket, "label bug")]
    await decide(desk, docket, approve=[id_of(docket, "label bug")], reject=rejected)

    again = await desk.triage(desk.repo.issues[2], matches=[same_as("acme/widgets#1")])

    [comment] = again.proposal.effects
    assert (comment.stamp.originals, "#1" in comment.text) == ((), False)
    assert await fates(desk) == dict.fromkeys(
        [("label", "kept"), ("label", "rejected"), ("owner", "rejected"), ("duplicate", "rejected")], 1
    )


async def test_undo_and_removals_on_github_count_as_taken_back(desk):
    desk.repo.open_issue("Login fails", "AuthError: the token expired")
    for docket in (first := await desk.hold(matches=[same_as("acme/widgets#1")]), await desk.hold()):
        await decide(desk, docket, approve=docket.undecided)

    await undo(desk.lens, first.run.id, Requester("cli"))
    desk.repo.record(3, "unlabeled", "bug", by="bo", at=now() + timedelta(seconds=5))
    await sync_repository(desk.lens.ports, desk.repo.info)

    assert await fates(desk) == {
        **{("label", "kept"): 1, ("label", "reversed"): 3, ("duplicate", "reversed"): 1},
        **{("owner", "kept"): 1, ("owner", "reversed"): 1},
    }


async def test_a_maintainers_thumbs_down_counts_once_a_triage_sees_it(desk):
    desk.repo.open_issue("Login fails", "AuthError: the token expired")
    docket = await desk.hold(matches=[same_as("acme/widgets#1")])
    await decide(desk, docket, approve=[id_of(docket, "comment")])
    desk.repo.react(2, "-1", by="bo", comment_id=next(iter(desk.repo.comments[2])))

    await desk.triage(desk.repo.issues[2])

    assert await fates(desk) == {("duplicate", "reversed"): 1}


async def test_an_edit_is_written_in_place_of_the_original_once_and_is_not_our_pick(desk, tracker):
    docket = await desk.hold()
    for _ in range(2):
        await edit(desk, docket, "label bug", " QUESTION ")
    await edit(desk, docket, "assign ana", "@bo")
    await edit(desk, docket, "label area-auth", "area-auth")
    done = await edit(desk, docket, "comment", "Which browser?\r\n\r\nThanks.")

    assert [each[2] for each in tracker.writes[:3]] == ["question", "bo", "area-auth"]
    assert done.run.status == "completed" and not done.setbacks
    assert comments(desk.repo, desk.repo.issues[1])[0].startswith("Which browser?\n\nThanks.\n")
    assert await fates(desk) == {("label", "rejected"): 1, ("owner", "rejected"): 1, ("label", "kept"): 1}
    with pytest.raises(Conflict, match="already been edited"):
        await edit(desk, docket, "label bug", "p1")


@pytest.mark.parametrize(("text", "fate"), [("Yes, the same as #1.", "kept"), ("This one is new.", "rejected")])
async def test_a_reworded_comment_rejects_only_the_duplicate_that_it_drops(desk, text, fate):
    desk.repo.open_issue("Login fails", "AuthError: the token expired")
    await edit(desk, await desk.hold(matches=[same_as("acme/widgets#1")]), "comment", text)
    assert await fates(desk) == {("duplicate", fate): 1}


@pytest.mark.parametrize(
    ("summary", "text", "why"),
    [
        ("label bug", "bugg", "no such label"),
        ("label bug", "lgtm", "automation"),
        ("assign ana", "stranger", "cannot be assigned"),
        ("comment", " \n", "is empty"),
    ],
)
async def test_an_impossible_edit_leaves_the_original_waiting(desk, tracker, summary, text, why):
    docket = await desk.hold()
    with pytest.raises(InvalidInput, match=why):
        await edit(desk, docket, summary, text)
    assert ((await desk.docket(docket.run.id)).undecided, tracker.writes) == (docket.undecided, [])


async def test_a_wiki_page_can_be_edited_and_the_edit_undone(desk):
    docket = await desk.hold_wiki()
    await edit(desk, docket, docket.proposal.effects[0].summary, "# Home\r\n\r\nSessions live in Valkey.\r\n")
    assert desk.home_page == "# Home\n\nSessions live in Valkey.\n"
    await undo(desk.lens, docket.run.id, Requester("cli"))
    assert desk.home_page == HOME


async def test_a_wiki_update_that_another_overtook_is_proposed_again(desk):
    docket = await desk.hold_wiki()
    with pytest.raises(IssueLensError, match="not a stale"):
        await review.propose_again(desk.lens, docket.run.id)
    desk.container.wiki().edit("acme/widgets", {"Other.md": "# Other\n"})

    desk.will_move_sessions()
    fresh = await desk.docket((await review.propose_again(desk.lens, docket.run.id)).run_id)
    await decide(desk, fresh, approve=fresh.undecided)

    assert not (await desk.docket(docket.run.id)).unwritten and "Redis" in desk.home_page


def test_an_edit_changes_text_and_never_a_recipient_or_a_target():
    mail = Notify("email", ("ana@example.com",), "Report", "Old")
    draft = OpenDraft(IssueRef("acme/widgets", 1), "branch", "main", "Fix it", "Old")

    assert (edited(mail, {"Message": "New"}).message, edited(draft, {"Description": "New"}).body) == ("New", "New")
    with pytest.raises(InvalidInput, match="name one of Message"):
        edited(mail, {"recipients": "eve@example.com"})
    with pytest.raises(InvalidInput, match="approve or reject it"):
        edited(React(IssueRef("acme/widgets", 1)), {"Comment": "New"})
    with pytest.raises(LimitExceeded):
        edited(mail, {"Message": "x" * 70_000})
