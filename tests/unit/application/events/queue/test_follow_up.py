"""The loop for missing information, from GitHub's deliveries to its writes."""

import pytest

from issuelens.api import Requester, follow_up
from issuelens.application import inbox
from issuelens.domain.tracker.issues import Label
from tests.rigs.follow_up import FILES, WAITING, filled, let_pass
from tests.rigs.webhooks import comment_event, issue_event


@pytest.fixture(autouse=True)
def _loop_is_on(repo):
    repo.labels.append(Label(WAITING))
    repo.commit(FILES)


@pytest.fixture
async def asked(desk, repo):
    desk = desk(model=None)
    await desk.deliver(issue_event(repo, repo.open_issue("Saving fails", filled(version="idk"))))
    return desk


async def held(desk):
    return await inbox.dockets_of(desk.lens.ports.runs, await desk.lens.ports.runs.recent(status="held"))


async def test_it_asks_once_for_just_what_is_missing(asked, repo, replies):
    [question] = replies()
    assert "- Version" in question and "Steps" not in question and "Anything else" not in question
    assert repo.issues[1].labels == (WAITING,)

    await asked.deliver(comment_event(repo, repo.comment(1, "No idea.", by="reporter")))
    assert (repo.issues[1].labels, replies()) == ((), [question])


@pytest.mark.parametrize(
    ("body", "author", "asks"),
    [
        (filled(), "dee", False),
        (filled(version="idk"), "ana", False),
        ("It fails twice.", "dee", False),
        ("", "dee", True),
    ],
)
async def test_whom_it_asks(desk, repo, replies, body, author, asks):
    await desk(model=None).deliver(issue_event(repo, repo.open_issue("Saving fails", body, author=author)))
    assert (bool(replies()), WAITING in repo.issues[1].labels) == (asks, asks)


async def test_a_models_question_brings_the_label_too(desk, repo, replies):
    await desk().deliver(issue_event(repo, repo.open_issue("Saving fails", "It fails twice.")))
    assert "Which version?" in replies()[0] and repo.issues[1].labels == ("bug", WAITING)


async def test_only_the_reporters_own_new_edit_ends_the_wait(asked, repo):
    await asked.deliver(issue_event(repo, repo.issues[1], "edited"))  # it was made before we asked
    await asked.deliver(issue_event(repo, repo.update(1, title="Saving a note fails"), "edited", by="ana"))
    await asked.deliver(comment_event(repo, repo.comment(1, "Me too", by="dee")))
    assert repo.issues[1].labels == (WAITING,)

    await asked.deliver(issue_event(repo, repo.update(1, body=filled()), "edited"))
    assert repo.issues[1].labels == ()


async def test_a_reply_takes_off_a_maintainers_label_and_is_triaged(desk, repo):
    repo.label(repo.open_issue("Saving fails", "It fails twice.").number, WAITING, by="ana")
    await desk().deliver(comment_event(repo, repo.comment(1, "It is 1.2.", by="reporter")))
    assert repo.issues[1].labels == ("bug",)


async def test_one_reminder_and_then_one_proposal_that_a_rejection_ends(asked, repo, replies):
    for days, comments in ((13, 1), (2, 2), (5, 2), (11, 2), (0, 2)):
        let_pass(repo, days)
        await asked.catch_up()
        assert len(replies()) == comments
    [docket] = await held(asked)
    assert (docket.proposal.effects[0].summary, repo.issues[1].state) == ("close as not planned", "open")

    await inbox.decide(asked.lens, docket.run.id, "ana", reject=docket.undecided)
    await inbox.carry_out(asked.lens, docket.run.id)
    repo.label(1, "bug", by="ana")
    await asked.catch_up()
    assert await held(asked) == []


async def test_a_reply_whose_event_was_lost_is_found_and_not_reminded(asked, repo, replies):
    repo.comment(1, "It is 1.2.", by="reporter")
    let_pass(repo, 40)
    await asked.catch_up()
    assert (repo.issues[1].labels, len(replies()), await held(asked)) == ((), 1, [])


@pytest.mark.parametrize(("editor", "labels", "comments"), [("reporter", (), 1), ("ana", (WAITING,), 2)])
async def test_the_reporters_edit_is_found_when_its_event_was_lost(asked, repo, replies, editor, labels, comments):
    repo.edit(1, filled(), by=editor)
    let_pass(repo, 15)
    await asked.catch_up()
    assert (repo.issues[1].labels, len(replies())) == (labels, comments)


async def test_neither_a_bot_nor_a_passer_by_stops_the_clock(asked, repo):
    for login in ("stale[bot]", "acme-ci-robot", "dee"):
        await asked.deliver(comment_event(repo, repo.comment(1, "+1", by=login)))
    for days in (15, 16):
        let_pass(repo, days)
        await asked.catch_up()
    [docket] = await held(asked)
    assert sum("A gentle reminder" in each.body for each in repo.comments[1].values()) == 1
    assert docket.proposal.answer.endswith("others have written since: dee.")


async def test_a_held_reminder_goes_stale_when_the_reporter_answers(asked, repo, replies):
    let_pass(repo, 15)
    [step] = (await follow_up(inbox.holding(asked.lens), "acme/widgets", Requester("event"), apply=True)).steps
    repo.comment(1, "It is 1.2.", by="reporter")
    await inbox.decide(asked.lens, step.proposal.run_id, "ana", approve=[step.proposal.effects[0].id])
    await inbox.carry_out(asked.lens, step.proposal.run_id)
    assert len(replies()) == 1


async def test_closings_that_wait_do_not_crowd_out_a_reminder(wire, repo, monkeypatch):
    monkeypatch.setattr("issuelens.application.roles.follow_up.MOST_IN_A_ROUND", 1)
    repo.open_issue("Printing hangs")
    for title in ("Saving fails", "Icons blur"):
        repo.label(repo.open_issue(title).number, WAITING, by="ana")
    let_pass(repo, 16)
    repo.label(1, WAITING, by="ana")
    let_pass(repo, 15)
    for number in (2, 3):  # so that they are listed first
        repo.update(number)
    result = await follow_up(wire().lens(), "acme/widgets", Requester("event"), apply=True)
    assert "reminder" in [each.proposal.role for each in result.steps]


@pytest.mark.parametrize(
    ("meanwhile", "by", "state"),
    [
        (lambda _: None, "ana", "closed"),
        (lambda _: None, "dee", "open"),
        (lambda repo: repo.maintainers.append("acme-bot"), "acme-bot", "open"),
        (lambda repo: repo.comment(1, "It is 1.2.", by="reporter"), "ana", "open"),
        (lambda repo: repo.edit(1, filled(), by="reporter"), "ana", "open"),
        (lambda repo: repo.unlabel(1, WAITING, by="ana"), "ana", "open"),
    ],
)
async def test_close_takes_a_maintainer_and_a_wait_with_no_answer(asked, repo, meanwhile, by, state):
    meanwhile(repo)
    await asked.deliver(comment_event(repo, repo.comment(1, "@issuelens close", by=by)))
    assert repo.issues[1].state == state


async def test_an_issue_on_which_nothing_is_due_costs_only_its_timeline(wire, repo, github, connect):
    for number in range(1, 7):
        repo.label(repo.open_issue(f"Report {number}").number, WAITING, by="ana")
    repo.comment(6, "It is 1.2.", by=repo.issues[6].author.login)
    container = wire()
    container.tracker.override(connect())

    result = await follow_up(container.lens(), "acme/widgets", Requester("cli"))

    assert [each.proposal.subject for each in result.steps] == ["acme/widgets#6"]
    asked_for = [each.path.rpartition("/")[2] for each in github.requests]
    assert (asked_for.count("timeline"), asked_for.count("labels")) == (7, 1)
