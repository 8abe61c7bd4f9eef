import pytest

from issuelens.domain.text.intent import (
    asks_for_label,
    asks_to_assign,
    policy_sets_duplicate_rubric,
    sets_duplicate_rubric,
)


@pytest.mark.parametrize(
    ("words", "asked"),
    [
        ("add lgtm", True),
        ("Label issue 1 as `LGTM`", True),
        ("Label https://github.com/a/b/issues/1 as lgtm", True),
        ("label a/b#1 bug, p1 and lgtm", True),
        ("use the lgtm label", True),
        ("Don't assign anyone, but add lgtm", True),
        ("lgtm, please triage", False),
        ("Triage it; the last one had lgtm", False),
        ("don't add lgtm", False),
        ("Never, ever use lgtm. Do not apply the lgtm label", False),
        ("add bug but not lgtm", False),
        ("add lgtm-bot", False),
    ],
)
def test_a_label_must_be_asked_for(words, asked):
    assert asks_for_label(words, "lgtm", ["bug", "p1"]) == asked


@pytest.mark.parametrize(
    ("words", "asked"),
    [
        ("Assign acme/widgets#1 to bo and Ana.", True),
        ("@ana can take it", True),
        ("交给 @ana", True),
        ("Assign ana/widgets#1", False),
        ("Assign https://github.com/bo/ana#1", False),
        ("Assign it and mail ana@example.com or bo@ana.example", False),
        ("Triage what ana filed. Assign someone", False),
        ("Assign anyone except @ana", False),
        ("Don't assign ana", False),
        ("Assign someone, @ana is away", False),
    ],
)
def test_an_assignee_must_be_asked_for(words, asked):
    assert asks_to_assign(words, "ana") == asked


@pytest.mark.parametrize(
    ("words", "in_a_request", "in_policy"),
    [
        ("Find duplicates of a/b#1, and is it a duplicate?", False, False),
        ("Also search acme/core for duplicates.", False, False),
        ("Treat the same crash id as a duplicate", True, True),
        ("Lower the threshold to 60", True, True),
        ("An identical exit code is enough.", False, True),
    ],
)
def test_only_a_rubric_replaces_the_rubric(words, in_a_request, in_policy):
    assert (sets_duplicate_rubric(words), policy_sets_duplicate_rubric(words)) == (in_a_request, in_policy)
