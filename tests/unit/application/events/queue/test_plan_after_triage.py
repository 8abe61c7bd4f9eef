import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.application.chat.respond import Request, Trigger, respond
from issuelens.domain.errors import Unreachable
from tests.rigs.triage import same_as
from tests.rigs.webhooks import comment_event, issue_event

WISH = "Please draft a plan"
PLAN = submit(action_plan="1. Do it.", design_specification="Keep it small.")
BOTH = ["Which version?", "## Action Plan", "## Design Specification"]


def triage(**more):
    return submit(labels=[{"name": "bug"}], question="Which version?", **more)


def first_lines(comments):
    return [each.partition("\n")[0] for each in comments]


def down(_):
    raise Unreachable("The model is down.")


@pytest.fixture
def issue(repo):
    return repo.open_issue("Login fails", f"It says the token expired. {WISH}.")


async def test_a_new_issue_that_asks_for_a_plan_gets_triage_and_then_one(desk, repo, issue, replies):
    model = ScriptedModel(triage(plan_request=WISH), PLAN)
    desk = desk(model=model)
    job = await desk.deliver(issue_event(repo, issue))
    await desk.deliver(issue_event(repo, issue))

    assert (first_lines(replies()), model.calls, job.state) == (BOTH, 2, "done")


async def test_so_does_a_comment_with_news_and_a_wish(desk, repo, issue, replies):
    model = ScriptedModel(submit(action="triage_and_plan", reason="both"), triage(), PLAN)
    await desk(model=model).deliver(
        comment_event(repo, repo.comment(1, "On Linux too. How would we fix it?", by="ana"))
    )

    assert first_lines(replies()) == BOTH


async def test_a_plan_that_fails_is_tried_again_without_a_second_triage(desk, repo, issue, replies):
    desk = desk(model=ScriptedModel(triage(plan_request=WISH), down, PLAN))
    job = await desk.deliver(issue_event(repo, issue))
    assert job.state != "done" and len(replies()) == 1

    assert (await desk.again(job)).state == "done" and first_lines(replies()) == BOTH


@pytest.mark.parametrize(
    "verdict",
    [
        triage(),
        triage(plan_request="words that nobody wrote"),
        triage(plan_request="Design this for me"),
        triage(plan_request=WISH, concern="spam"),
        triage(plan_request=WISH, matches=[same_as("#1")]),
    ],
    ids=["unasked", "invented", "an outsider", "spam", "duplicate"],
)
async def test_no_plan_follows(desk, repo, issue, verdict):
    twin = repo.open_issue(issue.title, issue.body)
    repo.comment(2, "Design this for me", by="outsider")
    await desk(model=(model := ScriptedModel(verdict, PLAN))).deliver(issue_event(repo, twin))

    assert model.calls == 1


async def test_a_command_does_only_what_it_names(desk, repo, issue):
    model = ScriptedModel(triage(plan_request=WISH), PLAN)
    await desk(model=model).deliver(comment_event(repo, repo.comment(1, "@issuelens triage", by="ana")))

    assert model.calls == 1


@pytest.mark.parametrize(("second", "told"), [(PLAN, "## Action Plan"), (down, "The plan step failed")])
async def test_an_invocation_tells_of_both(wire, issue, second, told):
    opened = Trigger(
        event_name="issues", event_action="opened", repository="acme/widgets", issue_number=1, actor_login="reporter"
    )
    reply = await respond(wire(ScriptedModel(triage(plan_request=WISH), second)).lens(), Request(event=opened))

    assert "Done: label bug" in reply.text and told in reply.text and bool(reply.error) == (second is down)
