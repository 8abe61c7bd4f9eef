"""What triage leaves alone, and what it says about that."""

from datetime import timedelta

import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.api import Requester, Review, triage_issue
from issuelens.application.roles.acknowledge import acknowledged
from issuelens.application.roles.triage.backlog import triage_backlog
from issuelens.application.setup.limits import limits_naming_nothing
from issuelens.domain.clock import now
from issuelens.domain.history.advice import Advice, Suggestion
from issuelens.domain.policy import parse_config
from issuelens.domain.tracker.issues import User
from issuelens.domain.triage.backlog import is_triaged
from tests.rigs.triage import comments, named, propose_triage, triage

REPORT = "Sync stops at night", "It stops after the laptop sleeps."


def picking(wire, **verdict):
    return wire(ScriptedModel(always=submit(**verdict))).lens()


@pytest.mark.parametrize(
    ("label", "by"), [("needs-triage", "ana"), ("bug", "ana"), ("needs-triage", "bo"), ("bug", "k8s-ci-robot")]
)
async def test_a_form_or_a_robot_is_no_judgement(tracker, repo, label, by):
    issue = repo.open_issue(*REPORT, author="ana")
    repo.label(1, label, by=by)
    assert not is_triaged(issue, await tracker.timeline(issue.ref), None)


async def test_what_was_said_before_a_transfer_is_no_judgement(tracker, repo):
    old = tracker.add_repository("acme/old")
    old.comment(old.open_issue(*REPORT).number, "Ours.", by="app[bot]")
    issue = old.transfer(1, repo)
    assert not is_triaged(issue, await tracker.timeline(issue.ref), User("app[bot]", is_bot=True))


async def test_a_label_that_a_workflow_listens_for_needs_a_request(wire, tracker, repo, monkeypatch):
    repo.commit({".github/workflows/a.yml": "on: issues\njobs:\n  a:\n    if: github.event.label.name == 'p1'\n"})
    lens, issue = picking(wire, labels=[{"name": "p1", "quote": "das ist p1"}]), repo.open_issue(*REPORT)
    proposal, _ = await triage(lens, issue, "Is it like the p1 from last week?")
    assert ".github/workflows/a.yml listens" in proposal.refusals[0].why

    monkeypatch.setattr(tracker, "file", None)  # the same commit is not read again
    await triage(lens, issue, "Ich finde, das ist P1.")
    assert repo.issues[1].labels == ("p1",)


async def test_an_outcome_and_a_rival_are_refused(wire, repo):
    repo.commit({".github/issuelens.yml": "version: 1\nexclusive_labels: [['area-*']]\n"})
    for number in (1, 2, 3):
        repo.open_issue("Old", created_at=now() - timedelta(9))
        repo.label(number, "shipped", by="ana")
        repo.close(number, by="ana")
    issue = repo.open_issue(*REPORT, labels=("enhancement",))
    await triage(picking(wire, labels=named("shipped", "bug", "area-sync", "area-auth")), issue)
    assert repo.issues[4].labels == ("enhancement", "area-sync")


async def test_a_quoted_request_assigns_someone_whom_nothing_else_points_to(wire, repo):
    lens = picking(wire, assignees=[{"name": "cy", "quote": "cy should take this one"}])
    await triage(lens, issue := repo.open_issue(REPORT[0], "cy should take this one"))
    assert repo.issues[1].assignees == ()
    await triage(lens, issue, "cy should take this one")
    assert repo.issues[1].assignees == ("cy",)


async def test_with_no_model_the_words_are_said_to_be_unread(wire, repo):
    issue = repo.open_issue(*REPORT)
    await triage(wire().lens(), issue, "and add the label Windows", command="acme/widgets#1:7:triage")
    assert "was not read" in comments(repo, issue)[0]


@pytest.mark.parametrize(
    ("title", "author", "policy", "labels"),
    [
        (".", "reporter", "", ()),
        ("Dependency Dashboard", "renovate[bot]", "", ()),
        ("Dependency Dashboard", "renovate-bot", "", ()),
        ("Dependency Dashboard", "renovate[bot]", "triage_bots: [renovate]", ("bug",)),
    ],
)
async def test_an_empty_issue_and_a_bots_are_left_alone(wire, repo, title, author, policy, labels):
    repo.commit({".github/issuelens.yml": f"version: 1\n{policy}"})
    await triage(picking(wire, labels=named("bug")), repo.open_issue(title, ".", author=author))
    assert repo.issues[1].labels == labels


@pytest.mark.parametrize(("origin", "reactions"), [("event", 0), ("command", 1)])
async def test_a_bots_issue_gets_no_reaction_unasked(wire, tracker, repo, origin, reactions):
    issue = repo.open_issue("Dependency Dashboard", author="renovate[bot]")
    async with acknowledged(wire().lens(), issue.ref, Requester(origin), None, None):
        pass
    assert len(tracker.writes) == reactions


@pytest.mark.parametrize(("title", "concern"), [("SQL injection in search", "none"), ("Odd search", "vulnerability")])
async def test_a_vulnerability_goes_to_the_inbox_and_gets_no_analysis(wire, tracker, repo, title, concern):
    lens = picking(wire, labels=named("bug"), analysis="See db.py.", answer="See db.py.", concern=concern)
    proposal, _ = await triage(lens, issue := repo.open_issue(title, "Type a quote."))

    assert (tracker.writes, "vulnerability" in proposal.answer, "db.py" in repr(proposal)) == ([], True, False)
    assert [run.id for run in await lens.ports.runs.recent(status="held")] == [proposal.run_id]
    await lens.apply(proposal, review=Review("ana", tuple(each.id for each in proposal.effects)))
    assert "security policy" in comments(repo, issue)[0]


@pytest.mark.parametrize("review", [True, False])
async def test_in_review_historys_guesses_wait_for_approval(wire, tracker, repo, monkeypatch, review):
    lens = wire(issuelens_review=review).lens()

    async def advise(*_):
        return Advice(labels=(Suggestion("bug", 0.6, ""), Suggestion("p1", 0.5, "")))

    monkeypatch.setattr(lens.ports.history, "advise", advise)
    proposal = await propose_triage(lens, repo.open_issue(*REPORT, labels=("p1",)))
    assert [each["name"] for each in proposal.report["labels"]] == ["bug"]
    assert [each.cause for each in await lens.apply(proposal)] == ["held"] * review


async def test_a_locked_issue_can_be_previewed_but_is_not_written_to(wire, tracker, repo):
    lens, issue = picking(wire, labels=named("bug")), repo.open_issue(*REPORT, locked=True)
    proposal = (await triage_issue(lens, issue.ref, Requester("cli"))).proposal
    await lens.apply(proposal)
    assert ([each.summary for each in proposal.effects], tracker.writes) == (["label bug"], [])


async def test_a_preview_of_the_backlog_uses_nothing_up(wire, repo):
    lens = wire().lens()
    repo.open_issue(*REPORT)
    runs = [await triage_backlog(lens, "acme/widgets", Requester("cli"), apply=apply) for apply in (0, 0, 1, 1)]
    assert [len(each.steps) for each in runs] == [1, 1, 1, 0]
    assert runs[-1].summary.startswith("Still waiting for a person after an earlier run: 1")


async def test_a_limit_that_names_nothing_is_reported(tracker, repo):
    text = "version: 1\nlimits:\n  never_label:\n  - Bugg\n  - BUG\n  - area-*\n  - security, p0\n"
    text += "  never_assign: [ana, anna]"
    slips = await limits_naming_nothing(tracker, "acme/widgets", parse_config(text.encode(), "issuelens.yml"))
    assert [each.split("“")[1].split("”")[0] for each in slips] == ["Bugg", "security, p0", "anna"]


async def test_blank_issues_do_not_use_up_every_backlogs_limit(wire, repo):
    lens = picking(wire, labels=named("bug"))
    repo.open_issue(*REPORT)
    repo.open_issue("asdf", "asdf")
    for _ in range(2):
        await triage_backlog(lens, "acme/widgets", Requester("cli"), apply=True, limit=1)
    assert repo.issues[1].labels == ("bug",)
