"""GitHub's pending suggestions, through the real client and the simulator."""

from dataclasses import replace
from datetime import date

import pytest

from issuelens.application import inbox
from issuelens.application.chat.respond import Request, Trigger, respond
from issuelens.application.history.suggestions import follow_suggestions
from issuelens.application.job import Draft, Job
from issuelens.application.lens import IssueLens
from issuelens.application.roles.closing import propose_closing
from issuelens.application.roles.triage import triage_issue
from issuelens.application.undo import undo
from issuelens.domain.effects.issue import CloseIssue, SetField, SetType, closing_with_comment
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.history.advice import Advice, Suggestion
from issuelens.domain.history.mirror import precedent_of
from issuelens.domain.inbox.docket import waiting_on_github
from issuelens.domain.sweep.findings import Finding
from issuelens.domain.tracker.suggestions import Change
from tests.rigs.history import fill
from tests.rigs.triage import named, triage

POLICY = {".github/issuelens.yml": "version: 1\nsuggestions: true\n"}


@pytest.fixture(autouse=True)
def _offered(repo):
    repo.commit(POLICY)
    repo.suggestions.enabled = True


def listed(repo, number=1):
    return {each.change.name: each.state for each in repo.suggestions.on_issue[number]}


def decide(repo, name, *, approve, number=1):
    [found] = (each for each in repo.suggestions.on_issue[number] if each.change.name == name)
    repo.suggestions.resolve(number, found.id, approve=approve)


async def put(lens, *effects):
    class Write(Job):
        role, subject = "test", str(effects[0].issue)

        async def draft(self, context):
            return Draft(answer="", effects=effects)

    grant = Grant.on_issue(Requester("event"), effects[0].issue, [each.kind for each in effects])
    proposal = await lens.propose(Write(), grant)
    return proposal, await lens.apply(proposal)


async def test_what_is_held_waits_on_the_issue_once_with_a_safe_reason(desk_on_github, repo):
    desk, issue = desk_on_github(), repo.open_issue("Login fails", "AuthError", labels=("question",))
    verdict = {"labels": [{"name": "p1", "reason": "Ask @bo, see https://evil.example/x"}, {"name": "area-auth"}]}
    for _ in range(2):
        docket = await desk.triage(issue, **verdict)

    assert [each.state for each in repo.suggestions.on_issue[1]] == ["pending"] * 3
    assert [each.summary for each in waiting_on_github(docket).values()] == [
        "label p1",
        "label area-auth",
        "assign ana",
    ]
    assert (repo.issues[1].labels, repo.issues[1].assignees, repo.comments[1]) == (("question",), (), {})
    change = repo.suggestions.on_issue[1][0].change
    assert change.confidence == "medium" and change.reason.startswith("Ask ")
    assert " @bo" not in change.reason and " https://evil" not in change.reason


@pytest.mark.parametrize("off", ["feature", "policy"])
async def test_nothing_is_sent_unless_both_github_and_policy_have_them(desk_on_github, repo, tracker, off):
    desk = desk_on_github()
    repo.suggestions.enabled = off != "feature"
    repo.commit({".github/issuelens.yml": "version: 1"} if off == "policy" else POLICY)
    docket = await desk.hold()
    issue = await desk.lens.ports.tracker.issue(repo.issues[1].ref)
    _, [closing] = await put(desk.lens, CloseIssue(issue.ref, "not_planned", activity=issue.activity))
    assert (tracker.writes, docket.run.status, closing.cause) == ([], "held", "held")


async def test_a_change_that_github_makes_instead_is_taken_back_and_no_more_are_sent(desk_on_github, repo, tracker):
    repo.suggestions.honoured = False
    docket = await desk_on_github().hold()
    assert (repo.issues[1].labels, repo.issues[1].assignees) == ((), ())
    assert "only asked to suggest" in docket.setbacks[0] and "taken back" in docket.setbacks[0]
    assert [name for method, _, name in tracker.writes if method == "suggest"] == ["bug", "area-auth"]


async def test_a_lost_reply_leaves_one_suggestion_that_we_know_of(desk_on_github, repo, github):
    github.fail("POST", "/labels", drop=True, after=True)
    docket = await desk_on_github().hold(labels=named("bug"), assignees=[])
    assert listed(repo) == {"bug": "pending"} and len(waiting_on_github(docket)) == 1


async def test_a_vulnerability_draws_no_suggestions(desk_on_github, repo):
    assert (await desk_on_github().hold(concern="vulnerability")).undecided and listed(repo) == {}


async def test_decisions_on_github_reach_the_inbox_the_scorecard_and_the_history(desk_on_github, repo):
    desk = desk_on_github()
    ports, run = desk.lens.ports, (await desk.hold(question="")).run.id
    decide(repo, "bug", approve=True)
    decide(repo, "area-auth", approve=False)
    decide(repo, "ana", approve=False)
    await follow_suggestions(ports)

    docket = await desk.docket(run)
    assert [docket.standing(each.id) for each in docket.proposal.effects] == ["written", "rejected", "rejected"]
    assert docket.run.status == "completed" and not docket.can_undo
    tally = {(each.kind, each.fate): each.count for each in await ports.scorecard.tally(repo.info.name, date.min)}
    assert tally == {("label", "kept"): 1, ("label", "rejected"): 1, ("owner", "rejected"): 1}
    await desk.hold("Another")  # whose catch-up reads GitHub's own event, in a bot's name
    [thread] = await ports.history.threads(await ports.tracker.repository(repo.info.name), [1])
    assert precedent_of(thread.issue, thread.marks).labels == ("bug",)


async def test_a_dismissal_outlasts_the_database(desk_on_github, repo):
    await desk_on_github().hold()
    decide(repo, "bug", approve=False)
    docket = await desk_on_github(issuelens_review=False).triage(repo.issues[1])
    assert "label bug: a maintainer dismissed that suggestion" in map(str, docket.proposal.refusals)
    assert repo.issues[1].labels == ("area-auth",)


async def test_the_inbox_and_undo_leave_none_pending(desk_on_github, repo):
    desk = desk_on_github()
    docket = await desk.hold()
    bug, area, *_ = (each.id for each in docket.proposal.effects)
    await inbox.decide(desk.lens, docket.run.id, "ana", approve=[bug], reject=[area])
    await inbox.carry_out(desk.lens, docket.run.id)
    assert listed(repo) == {"bug": "approved", "area-auth": "dismissed", "ana": "pending"}
    assert repo.issues[1].labels == ("bug",)

    await undo(desk.lens, docket.run.id, Requester("cli", "ana"))
    assert (listed(repo)["ana"], repo.issues[1].labels) == ("dismissed", ())


@pytest.mark.parametrize(("command", "state"), [("apply", "approved"), ("undo", "dismissed")])
async def test_a_command_settles_them(desk_on_github, repo, command, state):
    desk = desk_on_github()
    await desk.hold()
    await respond(desk.lens, Request(f"@issuelens {command} acme/widgets#1", "ana", channel="chat"))
    assert set(listed(repo).values()) == {state}


async def test_the_inboxs_page_follows_them(desk_on_github, repo, browsing):
    desk = desk_on_github()
    run = (await desk.hold(labels=named("bug"), assignees=[], question="")).run.id
    decide(repo, "bug", approve=False)
    async with browsing(desk) as client:
        await client.get("/inbox/stale")
        assert (await desk.docket(run)).run.status == "completed"


async def test_a_run_that_only_suggested_is_undone_from_its_page(desk_on_github, repo, browsing):
    desk = desk_on_github()
    run = (await desk.hold(labels=named("bug"), assignees=[], question="")).run.id
    async with browsing(desk) as client:
        assert f"/runs/{run}/undo" in (await client.get(f"/runs/{run}")).text
        await undo(desk.lens, run, Requester("cli", "ana"))
        page = (await client.get(f"/runs/{run}")).text
    assert (listed(repo), f"/runs/{run}/undo" in page, "undone" in page) == ({"bug": "dismissed"}, False, True)
    assert await desk.lens.ports.runs.recent(status="held") == []


async def test_a_runs_page_shows_the_guesses_that_apply_would_write(desk_on_github, repo, browsing, monkeypatch):
    async def advise(*_):
        return Advice(labels=(Suggestion("p1", 0.6, "on similar issues"),))

    repo.suggestions.enabled = False
    desk = desk_on_github(issuelens_review=False)
    monkeypatch.setattr(desk.lens.ports.history, "advise", advise)
    lens = IssueLens(replace(desk.lens.ports, model=None), desk.lens.options)
    result = await triage_issue(
        lens, repo.open_issue("It is slow to start", "Always.").ref, Requester("event"), apply=True
    )
    async with browsing(desk) as client:
        page = (await client.get(f"/runs/{result.proposal.run_id}")).text
    assert ("label p1" in page, "@issuelens apply" in page, repo.issues[1].labels) == (True, True, ())


async def test_a_direct_write_carries_its_reason_and_may_be_held_by_github(desk_on_github, repo):
    desk, verdict = desk_on_github(issuelens_review=False), {"labels": [{"name": "bug", "reason": "It crashes"}]}
    await desk.hold(**verdict)
    [sent] = repo.suggestions.on_issue[1]
    assert (sent.state, sent.change.reason, sent.change.confidence) == ("applied", "It crashes", None)

    repo.suggestions.holds_everything = True
    docket = await desk.hold("Printing fails", **verdict)
    assert (listed(repo, 2), docket.run.status, docket.setbacks) == ({"bug": "pending"}, "held", [])


async def test_a_closing_is_suggested_and_its_comment_goes_once_it_is_decided(desk_on_github, repo):
    desk = desk_on_github(issuelens_review=False)
    repo.open_issue("Crash")
    issue = await desk.lens.ports.tracker.issue(repo.open_issue("Crash again").ref)
    close = CloseIssue(issue.ref, "duplicate", 1, activity=issue.activity)
    proposal, _ = await put(desk.lens, *closing_with_comment(close, "The same as the older one."))
    assert (repo.issues[2].state, listed(repo, 2)) == ("open", {"duplicate": "pending"})

    decide(repo, "duplicate", approve=True, number=2)
    await follow_suggestions(desk.lens.ports)
    assert (repo.issues[2].state, repo.originals) == ("closed", {2: 1})
    assert (await desk.docket(proposal.run_id)).run.status == "completed"


async def test_a_field_is_suggested_only_where_no_other_could_be_lost(desk_on_github, repo):
    desk = desk_on_github("token")
    for field in (("Type", "Bug"), ("Priority", "High"), ("Effort", "Small")):
        repo.add_field(*field)
    bare, sized = repo.open_issue("One"), repo.open_issue("Two")
    repo.set_field(2, "Effort", "Small", by="ana")
    for issue in (bare, sized):
        await put(desk.lens, SetType(issue.ref, "bug"), SetField(issue.ref, "High", field="Priority"))

    assert (listed(repo, 1), listed(repo, 2)) == ({"Bug": "pending", "High": "pending"}, {"Bug": "pending"})
    assert (repo.issues[1].options, repo.issues[2].options) == ({}, {"Effort": "Small"})


async def test_with_no_model_and_no_inbox_historys_guess_is_suggested(wire, repo):
    fill(repo, 60)
    repo.commit({".github/label-instructions.md": "Label with care."})  # which only a model can read
    lens = wire().lens()
    lens = lens.with_options(type(lens.options)(without_inbox=True, writes_per_minute=0))
    issue = repo.open_issue("login password token fails", "session cookie logout account")
    await triage(lens, issue, kinds=["label"])
    [guess] = repo.suggestions.on_issue[issue.number]
    assert (guess.change.name, guess.state, repo.issues[issue.number].labels) == ("area-auth", "pending", ())
    assert guess.change.reason and guess.change.confidence


async def suggest_closing(lens, ref):
    finding = Finding.about(await lens.ports.tracker.issue(ref), "abandoned", "Nobody answered.")
    return await propose_closing(lens, ref.repository, finding, Requester("cli"), apply=True)


@pytest.mark.parametrize(
    ("auth", "activity", "returns"),
    [("app", "comment", True), ("app", "edit", True), ("token", "comment", False), ("app", "rejected first", False)],
)
async def test_new_activity_takes_a_suggested_closing_back_and_is_no_rejection(
    desk_on_github, repo, auth, activity, returns
):
    lens, ref = desk_on_github(auth).lens, repo.open_issue("Crash").ref
    await suggest_closing(lens, ref)
    if activity == "edit":
        repo.edit(1, "It still crashes.", by="reporter")
        event = Trigger(event_name="issues", event_action="edited", repository=ref.repository, issue_number=1)
    else:
        event = Trigger.for_comment(ref, repo.comment(1, "It still crashes.", by="stranger"))
    if activity == "rejected first":
        decide(repo, "not_planned", approve=False)

    await respond(lens, Request(event=event))
    await follow_suggestions(lens.ports)

    assert listed(repo) == {"not_planned": "dismissed"}
    assert await lens.ports.runs.recent(status="held") == []
    assert bool(await lens.ports.scorecard.rejected(ref)) == (activity == "rejected first")
    await suggest_closing(lens, ref)
    assert listed(repo) == {"not_planned": "pending" if returns else "dismissed"}


async def test_another_agents_suggested_closing_is_left_alone(desk_on_github, repo):
    ref = repo.open_issue("Crash").ref
    repo.suggestions.receive(1, Change("close_issue", "not_planned"), suggest=True, by="other[bot]")
    await respond(desk_on_github().lens, Request(event=Trigger.for_comment(ref, repo.comment(1, "Hi", by="dee"))))
    assert listed(repo) == {"not_planned": "pending"}
