from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain import runs
from issuelens.domain.clock import now
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.issue import AddLabel
from issuelens.domain.effects.wiki import WriteWiki
from issuelens.domain.errors import ErrorType, NotFound
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import IssueRef
from issuelens.domain.runs import Usage
from issuelens.domain.telemetry.agent import error_record
from issuelens.domain.telemetry.records import RunError, RunModel, RunTarget
from issuelens.domain.telemetry.view import Tally

LABEL = AddLabel(issue=IssueRef("Acme/Widgets", 1), label="bug")
ASKED = runs.Gathered({})
WHOLE = runs.ModelCalled(Usage("m", 10, 2))


def tally_of(*events, role="triage", subject="acme/widgets#1", tally=None, id="r1"):
    tally, at = tally or Tally(now()), now()
    run = runs.RunSummary(
        id=id, role=role, repository="", subject=subject, origin="user", actor="ana", started_at=at, updated_at=at
    )
    for event in events:
        tally.see(run, event)
    return tally


def completed(*events, **keywords):
    return list(tally_of(*events, **keywords).records(now()))[-1]


def of_type(kind, tally):
    return [record for record in tally.records(now()) if isinstance(record, kind)]


def proposed(*effects, sources=("acme/widgets",)):
    grant = Grant(Requester("user"), ())
    return runs.Proposed(
        Proposal(run_id="r1", role="", repository="", subject="", grant=grant, effects=effects, sources=sources)
    )


def receipt(effect=LABEL, outcome="completed", **fields):
    return runs.Receipted(Receipt(effect_id=effect.id, outcome=outcome, at=now(), **fields))


@pytest.mark.parametrize(
    ("events", "status", "tokens"),
    [
        ([], "not_applicable", None),
        ([ASKED, runs.Settled("cancelled")], "unavailable", None),
        ([ASKED, runs.ModelCalled(Usage("m"))], "unavailable", None),
        ([ASKED, WHOLE, runs.ModelCalled(Usage("m"))], "partial", 10),
        ([ASKED, WHOLE, runs.ToolFinished("1", "get_file", "completed"), runs.Settled("cancelled")], "partial", 10),
        ([ASKED, WHOLE, runs.ToolFinished("1", "get_file", "completed"), proposed()], "complete", 10),
        ([ASKED, runs.ModelFailed(500), WHOLE, WHOLE], "complete", 20),
    ],
)
def test_usage_says_how_much_of_it_is_known(events, status, tokens):
    run = completed(*events)

    assert (run.usage_status, run.input_tokens) == (status, tokens)
    assert run.incomplete_usage == (status in ("partial", "unavailable"))


@given(st.lists(st.tuples(st.sampled_from("ab"), st.none() | st.integers(0, 10**6))))
def test_the_models_add_up_to_the_run(calls):
    tally = tally_of(*(runs.ModelCalled(Usage(*call)) for call in calls))

    counts = [count for _, count in calls if count is not None]
    run = completed(tally=tally)
    assert (run.input_tokens, run.input_tokens_calls) == (sum(counts) if counts else None, len(counts))
    assert sum(each.input_tokens or 0 for each in of_type(RunModel, tally)) == sum(counts)


@pytest.mark.parametrize(
    ("events", "outcome", "writes"),
    [
        ([], "no_action", 0),
        ([receipt()], "no_action", 0),
        ([receipt(outcome="not_applied", cause="held"), runs.Settled("held")], "no_action", 0),
        ([runs.Intended(LABEL.id), receipt(changed=True), receipt()], "confirmed_operations", 1),
        ([receipt(changed=True), runs.Settled("partial")], "partial", 1),
        ([runs.Intended(LABEL.id)], "unknown", 0),
        ([receipt(outcome="not_applied", cause="conflict"), runs.Settled("failed")], "unknown", 0),
    ],
)
def test_only_a_confirmed_change_is_an_operation(events, outcome, writes):
    run = completed(proposed(LABEL), *events)

    assert (run.business_outcome, run.write_operations_succeeded) == (outcome, writes)


def test_the_eyes_are_no_result_and_a_second_attempt_mends_the_first():
    tally = tally_of(proposed(LABEL), receipt(changed=True), role="acknowledge")
    tally_of(runs.Settled("failed"), tally=tally, id="r2")

    run = completed(runs.Settled("completed"), tally=tally, id="r3")
    assert (run.execution_status, run.business_outcome, run.agents_started) == ("completed", "no_action", 3)


def test_a_stored_proposals_writes_count_but_are_not_attributed():
    run = completed(receipt(changed=True))

    assert (run.write_operations_succeeded, run.attribution_complete, run.telemetry_incomplete) == (1, False, True)


def test_targets_are_names_and_numbers():
    wiki = WriteWiki(source="acme/widgets", wiki="Acme/Docs", message="words", changes=(), base="")
    tally = tally_of(proposed(wiki), receipt(wiki, changed=True), role="team-memory")
    tally_of(proposed(sources=()), subject="any words at all", tally=tally, id="r2")

    assert [(t.repository, t.target_kind, t.number, t.relationship) for t in of_type(RunTarget, tally)] == [
        ("acme/widgets", "pull_request", 1, "attempted"),
        ("acme/widgets", "pull_request", 1, "read"),
        ("acme/widgets", "repository", None, "source"),
        ("acme/docs", "wiki", None, "write_succeeded"),
    ]


def test_an_error_is_counted_once_and_without_its_words():
    tool = [runs.ToolStarted("1", "get_file", {"path": "words"})]
    tool.append(runs.ToolFinished("1", "get_file", "not_applied", "not_found", 404, "words"))
    odd_model = runs.ModelCalled(Usage("some words"))
    tally = tally_of(runs.Progressed("words"), odd_model, *tool, runs.Failed("not_found", "words", 404))
    tally.fail(NotFound("words"))
    tally.fail(ValueError("words"))

    errors = [(each.stage, each.error_type) for each in of_type(RunError, tally)]
    assert errors == [("tool", "not_found"), ("agent", "not_found"), ("request", "internal_error")]
    assert "words" not in repr(list(tally.records(now())))


def test_each_type_of_error_has_a_sentence_of_its_own():
    assert len({error_record("agent", each).error_message for each in get_args(ErrorType)}) == len(get_args(ErrorType))
