import asyncio
import json
from dataclasses import replace
from datetime import timedelta

import msgspec
import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.application.chat.respond import Request, Trigger, respond
from issuelens.application.events.issue_loop.deciding import Decision, decide, unanswered_commands
from issuelens.domain.errors import Forbidden, Misconfigured, Unauthenticated, UpstreamFailed

TRIAGE = submit(labels=[{"name": "bug"}], question="Which version?")
PLAN = submit(action_plan="1. Do it.", design_specification="Keep it small.", readiness="needs-review")
NOTHING = submit(action="none", reason="it is only thanks")


@pytest.fixture
def issue(repo):
    return repo.open_issue("Login fails", "It says the token expired.")


def event(name="issues", action="opened", **fields):
    defaults = {"repository": "acme/widgets", "issue_number": 1, "actor_login": "reporter"}
    return Trigger(event_name=name, event_action=action, **defaults | fields)


@pytest.fixture
def say(repo, issue):
    def say(body, by="ana", association=None, **claims):
        comment = repo.comment(1, body, by=by, association=association)
        return msgspec.structs.replace(Trigger.for_comment(issue.ref, comment), **claims)

    return say


async def deliver(lens, trigger):
    return await respond(lens, Request(event=trigger))


def methods(tracker):
    return [method for method, *_ in tracker.writes]


async def assert_ignored(wire, tracker, trigger, reason, **settings):
    model = ScriptedModel()
    tracker.writes.clear()
    reply = await deliver(wire(model, **settings).lens(), trigger)
    assert reply.text.startswith("No action: ")
    assert reason in reply.text
    assert (model.calls, tracker.writes) == (0, [])


async def test_a_new_issue_costs_one_call_and_its_repeat_none(wire, tracker, issue):
    model = ScriptedModel(TRIAGE)
    text = f"Handle this event.\nTrusted event metadata: {json.dumps(msgspec.to_builtins(event()))}"

    reply = await respond(wire(model).lens(), Request(text))

    assert (model.calls, methods(tracker)) == (1, ["react", "add_label", "add_comment"])
    assert "- Done: label bug" in reply.text
    await assert_ignored(wire, tracker, event(), "has been triaged")


async def test_a_command_that_fails_gets_one_reply_and_can_still_be_retried(wire, repo, say):
    def refuse(_):
        raise Unauthenticated("The key was refused (HTTP 401); check the vault kv-prod.")

    lens, command = wire(ScriptedModel(refuse, refuse, refuse, PLAN)).lens(), say("@issuelens plan")

    def replies():
        return [each.body.partition("\n")[0] for each in repo.comments[1].values() if each.author.is_bot]

    for will_retry, count in ((lambda _: True, 0), (lambda _: False, 1), (lambda _: False, 1)):
        with pytest.raises(Unauthenticated):
            await decide(lens, command, will_retry=will_retry)
        assert len(replies()) == count
    assert replies() == ["That command failed. The key was refused (HTTP 401). Post it again once that is fixed."]

    await deliver(lens, command)
    assert replies()[1] == "## Action Plan"


async def test_a_repeat_costs_nothing_even_when_triage_left_no_comment(wire, issue):
    lens = wire(model := ScriptedModel(submit())).lens()
    await deliver(lens, event())

    assert "has been handled" in (await deliver(lens, event())).text
    assert model.calls == 1


async def test_simultaneous_deliveries_share_one_call_and_one_comment(wire, repo, say):
    lens, trigger = wire(model := ScriptedModel(always=TRIAGE)).lens(), say("@issuelens triage")

    await asyncio.gather(*(deliver(lens, trigger) for _ in range(3)))

    assert (model.calls, len(repo.comments[1])) == (1, 2)


async def test_a_decision_writes_only_the_eyes_and_can_be_stored_and_applied_later(wire, tracker, repo, say):
    lens, trigger = wire(model := ScriptedModel(TRIAGE)).lens(), say("Mind the cache. @issuelens retriage")

    stored = msgspec.json.encode(await decide(lens, trigger))
    assert methods(tracker) == ["react"]
    assert repo.reactions[1, trigger.comment_id]
    await lens.apply(msgspec.json.decode(stored, type=Decision).proposal)

    marker = f"<!-- issuelens-command:v1:acme/widgets#1:{trigger.comment_id}:retriage:triage-result -->"
    assert marker in tracker.writes[-1][2]
    assert "request\nMind the cache.\n" in model.conversations[0].prompt
    await assert_ignored(wire, tracker, trigger, "has been answered")


async def test_an_unapplied_proposal_is_made_again_once_the_issue_changes(wire, repo, issue):
    lens = wire(ScriptedModel(always=TRIAGE)).lens()
    first = await decide(lens, event())
    assert await decide(lens, event()) == first

    repo.update(1, body="Something else entirely.")

    assert (await decide(lens, event())).proposal.run_id != first.proposal.run_id


async def test_a_partial_delivery_finishes_only_what_is_missing(wire, tracker, repo, issue, say, monkeypatch):
    lens, trigger, post = wire(model := ScriptedModel(PLAN)).lens(), say("@issuelens plan"), tracker.add_comment

    async def fail_on_the_design(ref, body):
        if "Keep it small" in body:
            raise UpstreamFailed("GitHub is down.")
        return await post(ref, body)

    with monkeypatch.context() as patch:
        patch.setattr(tracker, "add_comment", fail_on_the_design)
        assert "- Not done: comment: GitHub is down." in (await deliver(lens, trigger)).text
    assert await unanswered_commands(lens, issue.ref) == [trigger]
    await deliver(lens, trigger)

    assert (model.calls, len(repo.comments[1])) == (1, 3)
    assert await unanswered_commands(lens, issue.ref) == []


def old_marker(trigger, command, kind):
    return f"An answer.\n\n<!-- issuelens-command:v1:acme/widgets#1:{trigger.comment_id}:{command}:{kind} -->"


async def test_an_older_deployments_marker_is_honoured(wire, tracker, repo, say):
    triage, plan = say("@issuelens triage"), say("@issuelens plan")
    repo.comment(1, old_marker(triage, "triage", "triage-result"), by="issuelens[bot]")
    repo.comment(1, old_marker(plan, "plan", "action-plan"), by="issuelens[bot]")

    await assert_ignored(wire, tracker, triage, "has been answered")
    await deliver(wire(ScriptedModel(PLAN)).lens(), plan)

    [posted] = [body for method, _, body in tracker.writes if method == "add_comment"]
    assert ":plan:design-specification -->" in posted


@pytest.mark.parametrize("tracker", [InMemoryTracker("github-actions[bot]")])
async def test_a_bare_marker_from_anyone_but_our_own_app_is_not(wire, tracker, repo, say):
    trigger = say("@issuelens triage")
    for login in ("outsider", "github-actions[bot]"):
        repo.comment(1, old_marker(trigger, "triage", "triage-result"), by=login)

    await deliver(wire(ScriptedModel(TRIAGE)).lens(), trigger)

    assert "add_comment" in methods(tracker)


@pytest.mark.parametrize(
    ("by", "association", "claimed"), [("ana", "CONTRIBUTOR", "CONTRIBUTOR"), ("dee", "COLLABORATOR", "MEMBER")]
)
async def test_write_permission_or_both_associations_make_a_maintainer(wire, repo, say, by, association, claimed):
    trigger = say("@issuelens triage #1", by, association, comment_author_association=claimed)
    await deliver(wire(ScriptedModel(TRIAGE)).lens(), trigger)
    assert repo.issues[1].labels == ("bug",)


@pytest.mark.parametrize(
    ("body", "fields", "reason"),
    [
        ("@issuelens plan", {"by": "reporter"}, "only a maintainer"),
        ("@issuelens plan", {"by": "eve", "comment_author_association": "OWNER"}, "nor a maintainer"),
        ("@issuelens plan", {"by": "eve", "association": "MEMBER", "comment_author_association": None}, "nor a main"),
        ("@issuelens plan", {"actor_login": "bo"}, "did not write"),
        ("@issuelens plan", {"comment_author_login": "bo"}, "did not write"),
        ("@issuelens plan", {"event_action": "edited"}, "edited comment"),
        ("@issuelens plan", {"event_action": "deleted"}, "not supported"),
        ("@issuelens plan", {"comment_id": 7}, "not on this issue"),
        ("@issuelens plan", {"comment_id": None}, "names no comment"),
        ("@issuelens plan", {"by": "other[bot]"}, "a bot"),
        ("@issuelens plan", {"by": "other[bot]", "actor_type": "User"}, "a bot"),
        ("@issuelens plan other/repo#2", {}, "that issue alone"),
        ("@issuelens plan #2", {}, "that issue alone"),
        ("@issuelens plan @issuelens triage", {"event_action": "edited"}, "edited comment"),
        ("@issuelens go", {}, "reserved"),
    ],
)
async def test_a_rejected_command_costs_nothing(wire, tracker, say, body, fields, reason):
    await assert_ignored(wire, tracker, say(body, **fields), reason)


async def test_a_comment_edited_after_its_event_carries_no_command(wire, tracker, repo, say):
    trigger = say("Looks fine.")
    repo.edit_comment(1, trigger.comment_id, "@issuelens plan")
    await assert_ignored(wire, tracker, trigger, "edited comment")


async def test_an_outsider_who_keeps_mentioning_us_gets_no_comment_and_no_model_call(wire, tracker, say):
    for body in [*["@issuelens hello?"] * 5, "Thanks!"]:
        await assert_ignored(wire, tracker, say(body, by="outsider"), "neither the reporter nor a maintainer")


@pytest.mark.parametrize("tracker", [InMemoryTracker("ana")])
async def test_with_a_personal_token_our_own_comment_triggers_nothing(wire, tracker, repo, issue):
    await deliver(wire(ScriptedModel(submit(question="Which version?"))).lens(), event())
    [ours] = repo.comments[1].values()
    await assert_ignored(wire, tracker, Trigger.for_comment(issue.ref, ours), "a bot")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda repo: repo.update(1, is_pull_request=True), "pull request"),
        (lambda repo: repo.update(1, locked=True), "locked"),
        (lambda repo: repo.close(1, by="ana"), "closed"),
        (lambda repo: repo.label(1, "bug", by="ana"), "has been triaged"),
        (lambda repo: repo.comment(1, "An unmarked answer.", by="issuelens[bot]"), "has been triaged"),
        (lambda repo: setattr(repo, "info", msgspec.structs.replace(repo.info, archived=True)), "archived"),
        (lambda repo: repo.commit({".github/issuelens.yml": "version: 1\nlimits: {skip_authors: [rep*]}"}), "skips"),
    ],
)
async def test_code_settles_the_plain_cases(wire, tracker, repo, issue, change, reason):
    change(repo)
    await assert_ignored(wire, tracker, event(), reason)


async def test_claims_that_github_does_not_bear_out_are_ignored(wire, tracker, repo, say):
    await assert_ignored(wire, tracker, event(action="reopened"), "never reopened")
    repo.close(1, by="ana")
    await assert_ignored(wire, tracker, say("Thanks!", by="reporter"), "closed")


async def test_a_confined_service_reads_nothing_of_another_repository(wire):
    lens = wire(ScriptedModel()).lens()
    lens.options = replace(lens.options, confined=True, repositories=("acme/*",))

    assert "not in ISSUELENS_REPOSITORIES" in (await decide(lens, event(repository="no/such"))).reason
    assert await unanswered_commands(lens, event(repository="no/such").issue) == []


async def test_what_cannot_work_fails_before_any_work(wire, tracker, say):
    with pytest.raises(Misconfigured, match="needs a model"):
        await deliver(wire().lens(), say("@issuelens plan"))
    assert "`plan` needs a model" in tracker.writes.pop()[-1]
    tracker.login = None
    with pytest.raises(Unauthenticated):
        await deliver(wire(ScriptedModel()).lens(), event())
    assert tracker.writes == []


async def test_the_model_judges_a_reporters_comment_once(wire, tracker, say):
    lens, trigger = wire(model := ScriptedModel(NOTHING)).lens(), say("Thanks!", by="reporter")

    for _ in range(2):
        assert (await deliver(lens, trigger)).text == "No action: it is only thanks."

    assert (model.calls, tracker.writes) == (1, [])
    assert "reporter, the reporter, wrote a comment. It has not been triaged." in model.conversations[0].prompt


async def test_a_judged_comment_gives_no_authority_to_its_words(wire, tracker, repo, say):
    model = ScriptedModel(submit(action="triage", reason=""), submit(labels=[{"name": "lgtm"}], question="Why?"))
    trigger = say("Label this lgtm", by="reporter")

    reply = await deliver(wire(model).lens(), trigger)

    assert (repo.issues[1].labels, methods(tracker)) == ((), ["react", "add_comment"])
    assert "- Refused: label lgtm" in reply.text
    await assert_ignored(wire, tracker, trigger, "nobody has said anything")


async def test_each_reopening_and_each_manual_dispatch_is_judged(wire, repo, issue):
    lens = wire(model := ScriptedModel(always=NOTHING)).lens()
    for _ in range(2):
        repo.close(1, by="ana")
        repo.reopen(1, by="ana")
        for trigger in (event(action="reopened"), event(action="reopened"), event("workflow_dispatch", "")):
            await deliver(lens, trigger)

    assert model.calls == 4


async def test_without_a_model_a_dispatch_triages_only_what_is_untriaged(wire, repo, issue):
    lens = wire().lens()
    assert (await decide(lens, event("workflow_dispatch", ""))).proposal.role == "triage"
    repo.label(1, "bug", by="ana")
    assert "no model" in (await decide(lens, event("workflow_dispatch", ""))).reason


async def test_in_review_mode_the_eyes_are_skipped_rather_than_held(wire, tracker, issue):
    lens = wire(ScriptedModel(TRIAGE), issuelens_review=True).lens()

    reply = await deliver(lens, event())

    assert tracker.writes == []
    assert "- Held: label bug" in reply.text
    assert [run.role for run in await lens.ports.runs.recent()] == ["triage"]


async def test_so_they_are_when_policy_reviews_reactions(wire, tracker, repo, issue):
    repo.commit({".github/issuelens.yml": "version: 1\nlimits: {review: [react]}"})
    await deliver(lens := wire(ScriptedModel(TRIAGE)).lens(), event())

    assert methods(tracker) == ["add_label", "add_comment"]
    assert await lens.ports.runs.recent(status="held") == []


async def test_a_failed_reaction_stops_nothing(wire, tracker, issue, monkeypatch):
    async def refuse(*_, **__):
        raise Forbidden("No.")

    monkeypatch.setattr(tracker, "react_with_eyes", refuse)
    await deliver(wire(ScriptedModel(TRIAGE)).lens(), event())
    assert methods(tracker) == ["add_label", "add_comment"]


async def test_unanswered_commands_are_the_recent_valid_ones(wire, repo, issue, say):
    lens = wire(ScriptedModel(TRIAGE)).lens()
    await deliver(lens, say("@issuelens triage"))
    old = repo.comments[1][say("@issuelens plan").comment_id]
    long_ago = old.created_at - timedelta(days=4)
    repo.comments[1][old.id] = msgspec.structs.replace(old, created_at=long_ago, updated_at=long_ago)
    for body, by in [("@issuelens plan", "outsider"), ("> @issuelens plan", "ana"), ("@issuelens go", "ana")]:
        say(body, by)
    waiting = [say("@issuelens replan", "bo", "CONTRIBUTOR"), say("@issuelens retriage")]

    assert await unanswered_commands(lens, issue.ref) == waiting


@pytest.mark.parametrize("has_model", [True, False])
@pytest.mark.parametrize(
    ("said", "told"),
    [
        ("@issuelens lable bug", "did you mean `@issuelens label`?"),
        ("@issuelens labels bug", "did you mean `@issuelens label`?"),
        ("@issuelens Assign bo", "did you mean `@issuelens assign`?"),
        ("Thanks. @issuelens traige, and look at the proxy", "did you mean `@issuelens triage`?"),
        ("@issuelens needs_info", "did you mean `@issuelens needs-info`?"),
        ("@issuelens label bug #7", "for that issue alone"),
        ("@issuelens undo other/repo#1", "for that issue alone"),
    ],
)
async def test_a_slip_in_a_command_gets_one_reply(wire, tracker, say, said, told, has_model):
    lens, slip = wire(ScriptedModel() if has_model else None).lens(), say(said)
    for trigger in (slip, slip, say(said, by="stranger")):
        await deliver(lens, trigger)
    assert methods(tracker) == ["add_comment"]
    assert any(told in each.body for each in tracker["acme/widgets"].comments[1].values())


@pytest.mark.parametrize(
    ("said", "by"),
    [
        ("@issuelens lable bug", "reporter"),
        ("> @issuelens lable bug", "ana"),
        ("@issuelens labels are wrong here", "ana"),
        ("@issuelens closed this by mistake", "ana"),
        ("@issuelens thanks", "ana"),
        ("Don't type @issuelens lable bug", "ana"),
    ],
)
async def test_other_words_after_our_name_are_no_slip(wire, tracker, say, said, by):
    await deliver(wire(ScriptedModel(NOTHING)).lens(), say(said, by=by))
    assert tracker.writes == []
