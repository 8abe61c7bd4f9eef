import xml.etree.ElementTree as ET
from functools import partial

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.application.history.backtest import score_model
from issuelens.domain.history.advice import Suggestion
from issuelens.domain.history.backtest import Miss, Neighbour, Prediction, score_backtest
from issuelens.domain.history.mirror import Precedent
from issuelens.entrypoints.backtest_html import backtest_fragment
from issuelens.entrypoints.cli.rehearsal import rehearse
from tests.rigs.history import START, invented, issue
from tests.rigs.triage import named, same_as

ERROR = "AuthError: the token expired before it was issued"


def case(number, *, labels=(), owner=(), originals=(), similar=(), guess=None, title="It fails"):
    guesses = tuple(Suggestion(name, probability, "", True) for name, probability in (guess or {}).items())
    matches = tuple(Neighbour(each, score, score >= 0.5, None) for each, score in similar)
    precedent = Precedent(issue(number, title, ERROR), labels, owner, originals)
    return precedent, Prediction(number, matches, guesses, guesses[:1], by_bm25=(1,))


CASES = [
    *(case(number, labels=("bug",)) for number in range(1, 6)),
    case(6, originals=(2,), similar=[(2, 0.9)]),
    case(7, originals=(6,), similar=[(3, 0.4), (2, 0.3)]),  # 2 is in its group
    case(8, originals=(1,), similar=[(4, 0.6)]),
    case(9, labels=("bug",), owner=("ana",), guess={"bug": 0.9, "ui": 0.85}, title="<script>alert(1)</script>"),
    case(10, guess={"bug": 0.9}),
]


def test_each_measure_counts_what_it_says():
    backtest = score_backtest("acme/widgets", CASES, START)

    assert [(each.value, each.out_of, each.baseline) for each in backtest.measures] == [
        (0.333, 3, 0.333),  # the original first
        (0.667, 3, 0.333),
        (0.667, 3, 0.333),
        (0.2, 10, None),  # a list shown
        (0.5, 2, None),
        (0.5, 2, None),
        (0.5, 2, None),  # "same problem"
        (0.667, 2, 0.667),  # labels
        (0.5, 2, None),
        (0.333, 3, None),
        (1.0, 1, None),
        (0.0, 1, 0.0),  # owners
        (0.0, 1, 0.0),
        (0.0, 1, None),
        (1.0, 1, None),
    ]
    assert backtest.misses == (
        Miss(9, "<script>alert(1)</script>", "label ui (85%)", "bug"),
        Miss(8, "It fails", "like #4", "duplicate of #1"),
    )
    assert [(each.threshold, each.precision) for each in backtest.curves[0].points[-2:]] == [(0.85, 0.5), (0.9, 1.0)]


def test_the_page_is_well_formed_with_plots_and_keeps_titles_as_text():
    page = ET.fromstring(f"<main>{backtest_fragment(score_backtest('acme/widgets', CASES, START))}</main>")
    assert len(page.findall("svg/polyline")) == 3
    assert "#9 <script>alert(1)</script>" in [cell.text for cell in page.iter("td")]


async def test_the_model_is_scored_on_the_real_triage_and_sees_no_outcome_or_later_issue(wire):
    cases = [(each, Prediction(each.issue.number, (Neighbour(19, 0.9, True, None),))) for each in invented(30)]
    asked = cases[19][0]
    verdict = submit(labels=named(*asked.labels), matches=[same_as("#19")])
    model = ScriptedModel(always=verdict)

    measures = await score_model(cases, [cases[19]], partial(rehearse, wire(model).lens(), cases))

    assert {each.name.removeprefix("Model: "): each.value for each in measures} == {
        "precision of labels written": 1.0,
        "coverage of labels written": 1.0,
        "chose the right owner": 0.0,
        "named the original": 1.0,
        'its "same problem" was a recorded duplicate': 1.0,
    }
    [conversation] = model.conversations
    assert "closed" not in conversation.prompt and asked.assignees[0] not in conversation.prompt.split()
