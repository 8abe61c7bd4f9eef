from functools import partial

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.application.history.backtest import score_model
from issuelens.domain.history.backtest import Neighbour, Prediction
from issuelens.entrypoints.cli.rehearsal import rehearse
from tests.rigs.history import invented
from tests.rigs.triage import named, same_as


async def test_the_model_is_scored_on_the_real_triage_and_sees_no_outcome_or_later_issue(wire):
    cases = [(each, Prediction(each.issue.number, (Neighbour(19, 0.9, True, None),))) for each in invented(30)]
    asked = cases[19][0]
    verdict = submit(labels=named(*asked.labels), matches=[same_as("#19")])
    model = ScriptedModel(always=verdict)

    measures = await score_model(cases, [cases[19]] * 10, partial(rehearse, wire(model).lens(), cases))

    assert {each.name.removeprefix("Model: "): each.value for each in measures} == {
        "precision of labels written": 1.0,
        "coverage of labels written": 1.0,
        "chose the right owner": 0.0,
        "named the original": 1.0,
        'its "same problem" was a recorded duplicate': 1.0,
    }
    conversation = model.conversations[0]
    assert "closed" not in conversation.prompt and asked.assignees[0] not in conversation.prompt.split()
