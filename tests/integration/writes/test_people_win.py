import pytest

from issuelens.application import inbox
from issuelens.application.roles.triage import triage_issue
from issuelens.domain.refs import parse_issue
from issuelens.domain.requester import Requester
from tests.rigs.inbox import id_of
from tests.rigs.triage import comments, propose_triage, same_as

EVERYTHING = ["label bug", "label area-auth", "assign ana", "comment"]


async def approved(desk, docket):
    await inbox.decide(desk.lens, docket.run.id, "test", approve=docket.undecided)
    await inbox.carry_out(desk.lens, docket.run.id)
    return [each.summary for each in (await desk.docket(docket.run.id)).written]


@pytest.mark.parametrize(
    ("meanwhile", "told", "withheld"),
    [
        (lambda repo: repo.assign(1, "bo", by="cy"), "cy has assigned bo since", ["assign ana"]),
        (lambda repo: repo.assign(1, "bo", by="bo"), "bo has taken it on since", ["assign ana"]),
        (lambda repo: repo.assign(1, "bo", by="rota[bot]"), "has assigned bo since", ["assign ana"]),
        (lambda repo: repo.label(1, "question", by="bo"), "bo has labelled it question", EVERYTHING[:2]),
        (lambda repo: repo.comment(1, "By design.", by="bo", association="NONE"), "bo has answered", ["comment"]),
        (lambda repo: repo.update(1, locked=True), "was locked", EVERYTHING),
        (lambda repo: (repo.comment(1, "+1", by="eve"), repo.label(1, "p1", by="reporter")), "", []),
    ],
)
async def test_a_write_gives_way_to_what_a_maintainer_did_since(desk_on_github, browsing, meanwhile, told, withheld):
    desk = desk_on_github()
    docket = await desk.hold()
    meanwhile(desk.repo)
    async with browsing(desk) as client:
        notice = (await client.get(f"/inbox/{docket.run.id}/check")).text

    assert told in notice and ("alert" in notice) == bool(told)
    assert await approved(desk, docket) == [each for each in EVERYTHING if each not in withheld]


async def test_our_own_writes_are_not_a_maintainers_though_we_share_their_token(desk_on_github):
    desk = desk_on_github("token")
    docket = await desk.hold()
    await inbox.decide(desk.lens, docket.run.id, "test", approve=[id_of(docket, "label bug")])
    await inbox.carry_out(desk.lens, docket.run.id)

    assert await approved(desk, await desk.docket(docket.run.id)) == EVERYTHING


@pytest.mark.parametrize(("correction", "named_again"), [("tia", False), ("eve", True), ("deleted", False)])
async def test_a_triagers_thumbs_down_and_a_deletion_are_corrections(desk_on_github, repo, correction, named_again):
    desk = desk_on_github(issuelens_review=False)
    repo.triagers.append("tia")
    repo.open_issue("Login fails", "AuthError: the token expired")
    await desk.hold(matches=[same_as("acme/widgets#1")])
    [comment_id] = repo.comments[2]
    if correction == "deleted":
        del repo.comments[2][comment_id]
    else:
        repo.react(2, "-1", by=correction, comment_id=comment_id)

    again = await desk.triage(repo.issues[2], matches=[same_as("acme/widgets#1")])

    assert bool(again.proposal.report["duplicates"]["potentialDuplicates"]) == named_again
    assert len(comments(repo, repo.issues[2])) == (correction != "deleted")


async def test_a_rejection_holds_against_a_proposal_that_was_made_before_it(desk_on_github, repo):
    desk = desk_on_github()
    docket = await desk.hold()
    preview = await propose_triage(desk.lens, repo.issues[1])
    await inbox.decide(desk.lens, docket.run.id, "test", reject=[id_of(docket, each) for each in EVERYTHING[1:3]])

    await desk.lens.with_options(type(desk.lens.options)()).apply(preview)

    assert (repo.issues[1].labels, repo.issues[1].assignees) == (("bug",), ())


async def test_an_issue_has_one_proposal_in_the_inbox_however_its_name_is_spelt(desk_on_github, repo):
    desk = desk_on_github()
    await desk.hold()
    for name in ("ACME/Widgets#1", "acme/widgets#1"):
        last = await triage_issue(desk.lens, parse_issue(name), Requester("user", "ana", name), apply=True)

        assert [run.id for run in await desk.lens.ports.runs.recent(status="held")] == [last.proposal.run_id]
