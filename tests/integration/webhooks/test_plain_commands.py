"""Commands that need no model, in comments that a webhook delivers and in chat."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from issuelens.application.chat.respond import Request, respond
from issuelens.domain.history.advice import Advice, Suggestion
from issuelens.domain.history.mirror import precedent_of
from issuelens.domain.tracker.issues import Label
from tests.rigs.webhooks import comment_event, issue_event
from tests.rigs.worker import desk  # noqa: F401

POLICY = ".github/issuelens.yml"


@pytest.fixture
def issue(repo):
    repo.labels += [Label("good first issue"), Label("dry-run"), Label("needs-info")]
    return repo.open_issue("Login fails after the update", "It worked before.")


@pytest.fixture
def service(desk, issue):  # noqa: F811
    return desk(model=None)


@pytest.fixture
def say(repo):
    async def say(service, text, by="ana", number=1):
        job = await service.deliver(comment_event(repo, repo.comment(number, f"@issuelens {text}", by=by)))
        assert job.state == "done", job.reason
        return repo.issues[number]

    return say


async def test_labels_come_and_go_and_undo_walks_back(service, say, replies):
    all_four = {"bug", "good first issue", "dry-run", "lgtm"}
    assert set((await say(service, 'label BUG "good first issue" dry-run lgtm')).labels) == all_four
    assert set((await say(service, "unlabel bug lgtm")).labels) == all_four - {"bug", "lgtm"}
    assert (set((await say(service, "undo")).labels), replies()) == (all_four, [])


async def test_a_second_undo_reverses_the_change_before(service, say, replies):
    await say(service, "label bug")
    await say(service, "assign me")
    await say(service, "help")
    assert ((after := await say(service, "undo")).labels, after.assignees) == (("bug",), ())
    assert (await say(service, "undo")).labels == ()
    await say(service, "undo")
    assert ("`@issuelens apply`" in replies()[0], "no change of ours" in replies()[1]) == (True, True)


async def test_what_a_person_set_can_be_removed(service, say, repo):
    repo.label(1, "bug", by="bo"), repo.assign(1, "bo", by="bo")
    await say(service, "unlabel bug")
    assert ((after := await say(service, "unassign @bo")).labels, after.assignees) == ((), ())
    assert (await say(service, "undo")).assignees == ("bo",)


async def test_a_type_is_set_changed_and_put_back(service, say, repo):
    repo.add_field("Type", "Bug", "Feature")
    assert [(await say(service, text)).type for text in ("type bug", "type Feature", "undo")] == [
        "Bug",
        "Feature",
        "Bug",
    ]


async def test_duplicate_closes_and_undo_reopens(service, say, repo, replies):
    repo.open_issue("Cannot log in")
    closed = await say(service, "duplicate #1", number=2)
    assert (closed.state_reason, "same problem as #1." in replies(2)[0]) == ("duplicate", True)
    assert (await say(service, "undo", number=2)).state == "open"


async def test_needs_info_sets_policys_label(service, say, repo):
    repo.commit({POLICY: "version: 1\nfollow_up: {label: needs-info}"})
    assert (await say(service, "needs-info Which version is it?")).labels == ("needs-info",)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("label bug enhancment", "no label `enhancment` (nearest: `enhancement`)"),
        ("label good first issue", '`"good first issue"`'),
        ("label", "write it as"),
        ("label p1", "policy never applies"),
        ("assign stranger", "`stranger` cannot be assigned"),
        ("type Bug", "no issue types"),
        ("duplicate #1", "of itself"),
        ("duplicate #99", "no issue `#99`"),
        ("duplicate other/place#1", "of this repository"),
        ("needs-info", "`follow_up.label`"),
        ("apply", "no triage"),
        ("label bug\n@issuelens assign me", "more than one command"),
        ("plan @issuelens triage", "more than one command"),
    ],
)
async def test_what_cannot_be_done_gets_one_reply(service, desk, say, repo, replies, text, told):  # noqa: F811
    repo.commit({POLICY: "version: 1\nlimits: {never_label: [p1]}"})
    after = await say(service, text)
    await desk(model=None).deliver(comment_event(repo, next(iter(repo.comments[1].values()))))
    [reply] = replies()
    assert (told in reply, after.labels, after.state) == (True, (), "open"), reply


@pytest.mark.parametrize("text", ["assign to me", "duplicate 7", "label this as a bug", "undo that"])
async def test_a_sentence_that_no_model_will_read_gets_one_reply(service, desk, say, repo, replies, text):  # noqa: F811
    repo.label(1, "p1", by="bo")
    await say(service, text, by="reporter")
    await say(desk(), text)
    assert replies() == []
    after = await say(service, text)
    await desk(model=None).deliver(comment_event(repo, [*repo.comments[1].values()][2]))
    [reply] = replies()
    assert ("`@issuelens help`" in reply, after.labels, after.assignees) == (True, ("p1",), ())


async def test_history_learns_from_a_commanded_label(service, say, repo, issue):
    history = service.lens.ports.history
    await history.remember(repo.info, [issue])
    await history.remember(repo.info, [await say(service, "label bug")])
    [thread] = await history.threads(repo.info)
    assert precedent_of(thread.issue, thread.marks).labels == ("bug",)


@pytest.mark.parametrize("text", ["label bug", "label bug\n@issuelens assign me"])
async def test_only_a_maintainer_commands(service, say, replies, text):
    assert ((await say(service, text, by="reporter")).labels, replies()) == ((), [])


async def test_a_label_beside_triage_is_its_instruction(desk, issue, say, model):  # noqa: F811
    assert "bug" in (await say(desk(), "triage\n@issuelens label bug")).labels
    assert "label bug" in model.conversations[0].prompt


async def test_a_limit_on_labels_stops_a_type_with_a_reply(service, say, repo, replies):
    repo.add_field("Type", "Bug")
    repo.commit({POLICY: "version: 1\nlimits: {disable: [label]}"})
    assert ((await say(service, "type Bug")).type, "policy turns off" in replies()[0]) == (None, True)


@pytest.fixture
def guessing(service, monkeypatch):
    async def advise(*_):
        return Advice(labels=(Suggestion("p1", 0.6, "on similar issues"),), owners=(Suggestion("bo", 0.6, "did it"),))

    monkeypatch.setattr(service.lens.ports.history, "advise", advise)
    return service


async def test_apply_writes_historys_guesses_though_nothing_is_reviewed(guessing, say, repo, issue, replies):
    await guessing.deliver(issue_event(repo, issue))
    assert (repo.issues[1].labels, await guessing.lens.ports.runs.recent(status="held")) == ((), [])
    assert ((after := await say(guessing, "apply")).labels, after.assignees) == (("p1",), ("bo",))
    await say(guessing, "undo")
    assert ((await say(guessing, "apply")).labels, "before" in replies()[0]) == ((), True)


async def test_chat_shows_its_guesses_and_applies_nobody_elses(guessing, chat, repo):
    assert "Only suggested: label p1, assign bo" in await chat(guessing, "triage acme/widgets#1 dry run")
    assert "no triage" in await chat(guessing, "apply acme/widgets#1")
    assert "Done: label p1" in await chat(guessing, "triage acme/widgets#1 dry run", "apply. Labels only")
    assert repo.issues[1].assignees == ()
    assert "Done: assign bo" in await chat(guessing, "triage acme/widgets#1", "apply")


async def test_a_command_is_done_once_even_if_the_database_is_lost(service, desk, say, repo):  # noqa: F811
    await say(service, "label bug")
    await say(service, "unlabel bug")
    await desk(model=None).deliver(comment_event(repo, next(iter(repo.comments[1].values()))))
    assert repo.issues[1].labels == ()


async def test_a_late_command_gives_way_to_a_later_decision(service, repo, replies):
    late = repo.comment(1, "@issuelens label bug", by="ana")
    repo.label(1, "bug", by="bo"), repo.unlabel(1, "bug", by="bo")
    await service.deliver(comment_event(repo, late))
    assert (repo.issues[1].labels, "bo has decided otherwise" in replies()[0]) == ((), True)


@pytest.fixture
async def held(desk, repo, issue):  # noqa: F811
    service = desk(issuelens_review=True)
    await service.deliver(issue_event(repo, issue))
    assert repo.issues[1].labels == ()
    return service


async def test_apply_writes_what_was_held_and_empties_the_inbox(held, say, replies, model):
    assert ((await say(held, "apply")).labels, "Which version?" in replies()[0]) == (("bug",), True)
    assert (await held.lens.ports.runs.recent(status="held"), len(model.conversations)) == ([], 1)
    assert ((await say(held, "undo")).labels, "Withdrawn" in replies()[0]) == ((), True)


async def test_apply_takes_limits_and_leaves_the_rest_waiting(held, say, replies):
    assert ((await say(held, "apply. No comment")).labels, replies()) == (("bug",), [])
    await say(held, "apply")
    assert "Which version?" in replies()[0]


async def test_apply_refuses_what_no_longer_stands(held, say, repo, replies):
    repo.update(1, body="Never mind; it is about something else.")
    assert ((await say(held, "apply")).labels, "has changed" in replies()[0]) == ((), True)


async def test_apply_does_not_overrule_a_correction(held, say, repo):
    repo.label(1, "bug", by="bo"), repo.unlabel(1, "bug", by="bo")
    assert (await say(held, "apply")).labels == ()


async def test_apply_does_not_write_a_triage_that_came_after_it(held, repo, replies):
    comment = repo.comment(1, "@issuelens apply", by="ana")
    before = comment.created_at - timedelta(minutes=1)
    comment = repo.comments[1][comment.id] = replace(comment, created_at=before, updated_at=before)
    await held.deliver(comment_event(repo, comment))
    assert (repo.issues[1].labels, "triaged again" in replies()[0]) == ((), True)


@pytest.fixture
def chat():
    async def chat(service, *texts):
        request = Request("", "ana", channel="chat")
        for text in texts:
            reply = await respond(
                service.lens, Request(f"@issuelens {text}", "ana", channel="chat", state=request.state)
            )
            request = reply
        return reply.text

    return chat


async def test_chat_remembers_the_issue_and_answers_in_the_chat(service, chat, repo, replies):
    assert "@issuelens label bug owner/repo#123" in await chat(service, "label bug")
    assert "Done: remove label p1" in await chat(service, "label bug p1 acme/widgets#1", "unlabel p1")
    assert "nearest: `question`" in await chat(service, "label acme/widgets#1 questoin")
    await chat(service, "label acme/widgets#1 question. Dry run")
    assert "No duplicate" in await chat(service, "duplicates acme/widgets#1")
    nameless = await respond(service.lens, Request("@issuelens assign me acme/widgets#1", channel="chat"))
    assert "your login is not known" in nameless.text
    assert "`@issuelens undo`" in await chat(service, "help")
    assert (repo.issues[1].labels, replies(), any(repo.reactions.values())) == (("bug",), [], False)


async def test_chat_applies_its_own_preview_and_nobody_elses(desk, issue, chat, repo):  # noqa: F811
    service = desk()
    await chat(service, "triage acme/widgets#1 dry run")
    assert "no triage" in await chat(service, "apply acme/widgets#1")
    await chat(service, "triage acme/widgets#1 dry run", "apply")
    assert repo.issues[1].labels == ("bug",)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("What needs my attention in acme/widgets?", "reporter filed it"),
        ("@issuelens attention acme/widgets", "reporter filed it"),
        ("Whose turn is it in acme/widgets? Email it to me.", "`issuelens attention --send`"),
        ("What needs attention?", "Name one repository"),
        ("Triage acme/widgets#1, and pay attention to the log", "only commands"),
    ],
)
async def test_chat_says_whose_turn_it_is_with_no_model(service, text, told):
    assert told in (await respond(service.lens, Request(text, "ana", channel="chat"))).text
