"""Triage learns, proposes and sets issue types and single-select fields."""

import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.application.history import sync_repository
from issuelens.application.history.backtest import run_backtest
from issuelens.application.undo import undo
from issuelens.domain.grants import Requester
from issuelens.domain.history.mirror import precedent_of
from issuelens.domain.history.options import stands_for
from issuelens.domain.tracker.fields import FieldValue
from tests.rigs.history import invented
from tests.rigs.triage import named, triage

KINDS = {"area-auth": ("bug", "Bug"), "area-sync": ("enhancement", "Feature"), "area-print": ("question", "Task")}
LOGIN = ("login password token fails", "session cookie logout account")


def fill(repo, count, typed_from=1):
    """Issues have labels up to that number, and from there on a type and a priority instead."""
    repo.add_field("Type", "Bug", "Feature", "Task")
    priority = repo.add_field("Priority", "High", "Low")
    for each in (precedent.issue for precedent in invented(count)):
        label, kind = KINDS[each.labels[0]]
        typed = {"type": kind, "fields": (FieldValue(priority.id, "Priority", "High" if kind == "Bug" else "Low"),)}
        sorted_as = typed if each.number >= typed_from else {"labels": (label,)}
        repo.open_issue(each.title, each.body, created_at=each.created_at, **sorted_as)


async def test_history_sets_them_never_learns_from_itself_and_undo_is_final(wire, repo):
    fill(repo, 150)
    lens, issue = wire().lens(), repo.open_issue(*LOGIN)
    proposal, _ = await triage(lens, issue)
    assert repo.issues[issue.number].options == {"Type": "Bug", "Priority": "High"}
    assert repo.issues[issue.number].labels == () and not proposal.refusals

    await sync_repository(lens.ports, repo.info)
    [thread] = await lens.ports.history.threads(repo.info, [issue.number])
    assert thread.issue.type == "Bug" and precedent_of(thread.issue, thread.marks).options == ()

    await undo(lens, proposal.run_id, Requester("cli", "ana"))
    await triage(wire().lens(), issue)
    assert repo.issues[issue.number].options == {}


async def test_a_tracker_that_moved_to_types_keeps_what_its_labels_taught(wire, repo):
    fill(repo, 160, typed_from=153)
    issue = repo.open_issue(*LOGIN)
    proposal, _ = await triage(wire().lens(), issue)
    assert (repo.issues[issue.number].type, repo.issues[issue.number].labels) == ("Bug", ())
    assert not proposal.refusals


async def test_the_backtest_scores_each_apart_from_the_labels(wire, repo):
    fill(repo, 100)
    ports = wire().lens().ports
    await sync_repository(ports, repo.info)
    backtest, cases, _ = await run_backtest(ports.history, repo.info, lambda _: None)
    measures = {each.name: each for each in backtest.measures}
    assert measures["Type: first guess"].value > 0.9 > measures["Type: first guess"].baseline
    assert measures["Priority: first guess"].out_of == 20 and measures["Labels written: precision"].out_of == 0
    [types] = (each for each in backtest.findings if each.kind == "type")
    assert types.supported and types.written.matched == types.written.out_of > 15
    assert "`label` holds types and fields too" in backtest.policy
    assert cases[-1][0].as_filed.options == {}


async def test_a_model_sees_the_options_and_fills_only_what_is_empty(wire, repo):
    fill(repo, 10)
    issue = repo.open_issue(*LOGIN, type="Task", milestone="2.0", parent=repo.issues[1].ref)
    model = ScriptedModel(always=submit(fields=named("Type → Bug", "Priority → Low", "Priority → High")))
    await triage(wire(model).lens(), issue)
    assert repo.issues[issue.number].options == {"Type": "Task", "Priority": "Low"}
    prompt = model.conversations[0].prompt
    assert "Priority → High" in prompt and "Type → Bug" not in prompt
    assert "type: Task; milestone: 2.0" in prompt and "Its parent issue" in prompt


@pytest.mark.parametrize(("words", "expected"), [("", {}), ("Set its type to Bug", {"Type": "Bug"})])
async def test_a_type_that_nobody_here_uses_is_set_only_on_request(wire, repo, words, expected):
    repo.add_field("Type", "Bug")
    await triage(wire(ScriptedModel(always=submit(fields=named("Type → Bug")))).lens(), repo.open_issue(*LOGIN), words)
    assert repo.issues[1].options == expected


async def test_a_field_hidden_from_outsiders_stays_out_of_a_public_triage(wire, repo):
    repo.add_field("Customer", "Initech", members_only=True)
    issue = repo.set_field(repo.open_issue(*LOGIN).number, "Customer", "Initech", by="ana")
    model = ScriptedModel(always=submit(answer="Done."))
    await triage(wire(model).lens(), issue, "Which customer is it?")
    assert "Initech" not in model.conversations[0].prompt


@pytest.mark.parametrize("limit", ["review", "disable"])
async def test_a_limit_on_labels_holds_for_types_and_fields(wire, repo, limit):
    fill(repo, 10)
    repo.commit({".github/issuelens.yml": f"version: 1\nlimits:\n  {limit}: [label]"})
    issue = repo.open_issue(*LOGIN)
    _, receipts = await triage(wire(ScriptedModel(always=submit(fields=named("Type → Bug")))).lens(), issue)
    assert repo.issues[issue.number].options == {}
    assert [each.cause for each in receipts] == ["held"] * (limit == "review")


async def test_a_type_that_github_drops_in_silence_is_a_failure(wire, repo, tracker):
    fill(repo, 10)
    repo.triagers.append(tracker.login)
    _, [receipt] = await triage(
        wire(ScriptedModel(always=submit(fields=named("Type → Bug")))).lens(), repo.open_issue(*LOGIN)
    )
    assert receipt.failed and "GitHub ignored" in receipt.message


@pytest.mark.parametrize(
    ("option", "labels", "others"),
    [
        ("Type → Bug", ["bug", "kind/bug", "C-bug", "type: bug", "🐛 Bug"], ["not a bug", "area/bug-reporter"]),
        ("Type → Feature", ["enhancement", "feature-request", "kind/feature"], ["feature: sync"]),
        ("Priority → High", ["priority: high", "P-high", "high priority"], ["high", "severity: high"]),
        ("Priority → P1", ["p1", "priority/P1"], ["p2"]),
    ],
)
def test_which_labels_stand_for_an_option(option, labels, others):
    assert [each for each in labels + others if stands_for(each, option)] == labels
