"""The backtest's findings, from made-up predictions through triage's real decision."""

import random
import xml.etree.ElementTree as ET

import msgspec
import pytest
from msgspec.structs import replace

from issuelens.application.setup.starter import Survey, starter_policy
from issuelens.domain.history.advice import Record, Suggestion
from issuelens.domain.history.backtest import Backtest, Neighbour, Prediction
from issuelens.domain.history.mirror import Precedent
from issuelens.domain.history.rates import Rate, rate_of
from issuelens.domain.history.scoring import score_backtest
from issuelens.domain.policy import Config, Limits, parse_config
from issuelens.domain.tracker.issues import User
from issuelens.domain.triage.rehearsal import replayed_writes
from issuelens.entrypoints.backtest_html import backtest_fragment
from tests.rigs.history import START, issue


def sure(*names, record=None):
    return tuple(Suggestion(name, 0.9, "", calibrated=True, record=record) for name in names)


def backtest_of(recent, limits=None):
    """Each of the newest fifth is given as what people did, what history guessed, and changes to the issue."""
    cases = []
    for number, (people, guess, *changes) in enumerate([({}, {})] * (4 * len(recent)) + recent, 1):
        filed = replace(issue(number, f"Fault {number}", "It fails"), **dict(*changes))
        cases.append((Precedent(filed, **people), Prediction(number, **guess)))
    config = Config(version=1, limits=limits or Limits())
    return score_backtest("acme/widgets", cases, list(replayed_writes(cases, config)), START, config.limits)


def finding(backtest, kind):
    return next(each for each in backtest.findings if each.kind == kind)


def measure(backtest, name):
    return next((each.value, each.out_of) for each in backtest.measures if each.name == name)


def limits_in(lines):
    return parse_config(f"version: 1\n{lines}".encode(), "issuelens.yml").limits


def labelled(count, people, *guesses):
    return [({"labels": people}, {"labels": sure(*guesses)})] * count


def test_an_assignment_that_nobody_took_counts_as_wrong():
    guess = {"owners": sure("ana")}
    backtest = backtest_of(
        [({"assignees": ("ana",)}, guess)] * 20 + [({"assignees": ("bo",)}, guess), *[({}, guess)] * 60]
    )
    owners = finding(backtest, "assign")
    assert (owners.written, owners.where_decided, owners.supported) == (Rate(20, 81), Rate(20, 21), False)
    assert "The same person took 20 of 81 (24%, likely 16% to 35%)." in owners.sentences
    assert measure(backtest, "Owners written: precision") == (0.247, 81)
    assert {point.precision for point in backtest.curves[1].points} == {0.247}, "the inbox shows this one"
    assert owners.misses[0].actual == "bo" and "assign" in limits_in(backtest.policy).review


def test_labels_are_given_with_and_without_bare_issues_which_do_not_decide():
    backtest = backtest_of(labelled(30, ("bug",), "bug") + labelled(30, (), "bug"))
    labels = finding(backtest, "label")
    assert (labels.where_decided, labels.written, labels.supported) == (Rate(30, 30), Rate(30, 60), True)
    assert "30 of 30 (100%" in labels.sentences[1] and "30 of 60 (50%" in labels.sentences[3]
    assert labels.sentences[2].startswith("Even the low end"), "the verdict follows the rate that it is about"
    assert measure(backtest, "Labels written: precision, counting unlabelled issues") == (0.5, 60)
    assert limits_in(backtest.policy).review == ("assign", "comment")


def test_only_what_triage_would_write_and_people_judged_is_scored():
    poor = sure("ui", record=Record(1, 9))
    backtest = backtest_of(
        [
            ({"labels": ("bug",)}, {"labels": (*sure("bug", "lgtm", "barred"), *poor), "owners": poor}),
            ({"labels": ("bug",)}, {"labels": sure("bug")}, {"author": User("ci[bot]", is_bot=True)}),
            ({"unjudged": ("bug",)}, {"labels": sure("bug"), "owners": sure("ana")}, {"assignees": ("ana",)}),
        ],
        Limits(never_label=("barred",), disable=("label",)),
    )
    assert [(each.name, each.written, each.on_bare_issues) for each in backtest.labels] == [("bug", Rate(1, 1), 0)]
    assert finding(backtest, "assign").written == Rate(0, 0)
    assert "only have suggested 1 likely owner," in finding(backtest, "assign").sentences[1]


def test_a_handful_of_cases_gives_no_rate_and_turns_nothing_on():
    backtest = backtest_of(labelled(4, ("bug",), "bug"))
    assert not any(each.supported or "%" in "".join(each.sentences) for each in backtest.findings)
    assert measure(backtest, "Labels written: precision") == (None, 4) and not backtest.curves[0].points


def test_a_good_rate_from_few_cases_is_not_yet_enough():
    labels = finding(backtest_of(labelled(10, ("bug",), "bug") + labelled(2, ("ui",), "bug")), "label")
    assert not labels.supported and labels.sentences[-1].startswith("It may be below the 75% needed")


def test_a_poor_label_is_barred_by_lines_that_keep_the_rest_of_the_policy():
    odd = 'a "b", c: #d'
    present = Limits(never_label=("wontfix",), review=("label", "wiki"), disable=("label", "react"))
    backtest = backtest_of(labelled(90, ("bug",), "bug") + labelled(10, ("bug",), odd), present)
    assert limits_in(backtest.policy) == Limits(
        never_label=("wontfix", odd), review=("assign", "comment", "wiki"), disable=("react",)
    )
    starter = parse_config(starter_policy(Survey(), backtest).encode(), "issuelens.yml")
    assert starter.limits == Limits(never_label=(odd,), review=("assign", "comment"))


@pytest.mark.parametrize(("recorded", "supported"), [(0, False), (1, False), (12, True)])
def test_comments_are_judged_by_the_recorded_duplicates(recorded, supported):
    guess = {"similar": (Neighbour(1, 0.9, True, None),)}
    backtest = backtest_of([({"originals": (1,) * (place < recorded)}, guess) for place in range(30)])
    comments = finding(backtest, "comment")
    assert (comments.written, comments.supported) == (Rate(recorded, 30), supported)
    assert ("too few to check" in comments.sentences[-1]) == (not supported)
    assert measure(backtest, "Duplicates: original in the top 1") == (1.0 if supported else None, recorded)
    assert measure(backtest, "Similar issues: list held a recorded original")[0] == (0.4 if supported else None)


def test_the_page_links_each_miss_and_keeps_other_peoples_text_as_text():
    changes = {"title": "<script>alert(1)</script>", "url": "javascript:alert(1)"}
    backtest = backtest_of([*labelled(11, ("<b>",), "<b>"), ({"labels": ("ui",)}, {"labels": sure("<b>")}, changes)])
    page = ET.fromstring(f"<main>{backtest_fragment(backtest)}</main>")
    assert [each.get("href") for each in page.iter("a")] == ["https://github.com/acme/widgets/issues/60"]
    assert {changes["title"], "<b>"} <= {each.text for each in page.iter("bdi")}
    assert page.findall(".//svg/polyline")


def test_a_backtest_that_the_release_stored_opens_with_a_warning():
    stored = """{"repository": "acme/widgets", "at": "2026-01-01T00:00:00Z", "issues": 90,
      "measures": [{"name": "Labels: micro-F1", "value": 0.5, "out_of": 18, "baseline": 0.25, "baseline_name": "most"},
                   {"name": "Owners written: precision", "value": 1.0, "out_of": 2}],
      "curves": [{"title": "Labels",
                  "points": [{"threshold": 0.8, "precision": 0.9, "coverage": 0.4}], "acts_from": 0.8}],
      "misses": [{"number": 7, "title": "It fails", "predicted": "label ui (85%)", "actual": "bug"}]}"""
    page = backtest_fragment(msgspec.json.decode(stored, type=Backtest))
    assert all(each in page for each in ("0.500", "too few", "label ui (85%)", "<svg", "An earlier version"))


def test_the_likely_range_holds_the_true_rate_about_19_times_in_20():
    chance, held = random.Random(0), 0
    for _ in range(1000):
        truth = chance.random()
        low, high = rate_of(chance.random() < truth for _ in range(chance.randint(10, 60))).likely_range
        held += low <= truth <= high
    assert 930 < held < 975
