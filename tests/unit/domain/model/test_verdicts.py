import msgspec
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from issuelens.application.asking.schemas import inline_schema
from issuelens.domain.chat.routing import Routing
from issuelens.domain.criticals.verdict import BatchVerdict
from issuelens.domain.model.verdicts import Names, conform, is_answer, with_names
from issuelens.domain.plan.verdict import PlanVerdict
from issuelens.domain.team_memory.editing import MemoryVerdict
from issuelens.domain.text.reasoning import without_reasoning
from issuelens.domain.triage.verdict import TriageVerdict

BUG = {"labels": [{"name": "bug"}]}
MATCH = {"matches": [{"issue": "3", "confidence": 55}]}
CRITICAL = {"number": 7, "kind": "blocking", "priority": "High", "summary": "It is down."}


def read(value, shape):
    return msgspec.convert(conform(value, inline_schema(shape)), shape, strict=False)


@pytest.mark.parametrize(
    ("shape", "sloppy", "clean"),
    [
        (TriageVerdict, BUG | {"workaround": None, "matches": None}, BUG),
        (TriageVerdict, {"labels": ["bug"]}, BUG),
        (TriageVerdict, {"labels": "bug"}, BUG),
        (TriageVerdict, {"labels": '[{"name": "bug"}]'}, BUG),
        (TriageVerdict, {"Label": {"label": "bug"}}, BUG),
        (TriageVerdict, {"labels": ["bug"] * 30}, BUG),
        (TriageVerdict, {"verdict": BUG}, BUG),
        (TriageVerdict, {"name": "submit", "arguments": '{"labels": ["bug"]}'}, BUG),
        (TriageVerdict, BUG | {"close": True, "assignees": ["N/A"], "matches": "none"}, BUG),
        (TriageVerdict, BUG | {"workaround": "N/A", "question": "_None._", "analysis": "Unknown"}, BUG),
        (TriageVerdict, BUG | {"workaround": "No workaround is available."}, BUG),
        (TriageVerdict, BUG | {"workaround": "None at this time.", "question": "No more information needed."}, BUG),
        (TriageVerdict, BUG | {"workaround": "There is no known workaround.", "question": "N/A - it is clear"}, BUG),
        (TriageVerdict, {"labels": [{"name": None}, "bug"], "concern": False, "workaround": False}, BUG),
        (TriageVerdict, BUG | {"concern": "No", "question": "无"}, BUG),
        (TriageVerdict, {"concern": "Spam"}, {"concern": "spam"}),
        (TriageVerdict, {"matches": [{"issue": 3.0, "confidence": "0.55"}]}, MATCH),
        (TriageVerdict, {"analysis": "<think>\nHm.\n</think>\n\nIt hangs."}, {"analysis": "It hangs."}),
        (TriageVerdict, {"question": ["Version?", "System?"]}, {"question": "- Version?\n- System?"}),
        (TriageVerdict, {"matches": [{"issue": 3, "confidence": 0.55, "primaryMatch": "n/a"}]}, MATCH),
        (TriageVerdict, {"matches": {"number": 3, "confidence": "55%"}}, MATCH),
        (BatchVerdict, {"critical": [CRITICAL | {"number": "#7", "priority": "high"}]}, {"critical": [CRITICAL]}),
        (PlanVerdict, {"readiness": "Needs Review", "risks": "None."}, {"readiness": "needs-review"}),
        (Routing, {"steps": [{"job": "plan", "channel": "none", "hours": None}]}, {"steps": [{"job": "plan"}]}),
    ],
)
def test_a_sloppy_verdict_reads_like_a_clean_one(shape, sloppy, clean):
    assert is_answer(sloppy, inline_schema(shape))
    assert read(sloppy, shape) == msgspec.convert(clean, shape)


@pytest.mark.parametrize(
    ("shape", "verdict"),
    [
        (TriageVerdict, {"labels": [{"name": "unknown"}], "workaround": "None of the flags help; use 1.2."}),
        (TriageVerdict, {"matches": [{"issue": "#3", "confidence": 1}]}),
        (MemoryVerdict, {"reason": "None", "edits": [{"path": "A.md", "old": "TBD", "new": "None"}]}),
        (PlanVerdict, {"publication": "none"}),
        (Routing, {"reply": "None.", "steps": [{"job": "notify", "message": "nothing"}]}),
    ],
)
def test_words_that_only_look_like_filler_are_kept(shape, verdict):
    assert read(verdict, shape) == msgspec.convert(verdict, shape)


@pytest.mark.parametrize(
    ("labels", "meant"),
    [
        ("bug, C++", ["bug", "C++"]),
        ("['bug']", ["bug"]),
        ({"bug": "C"}, ["bug"]),
        ({"bug": "it crashes", "C++": True, "C": False}, ["bug", "C++"]),
        ([{"label": "bug", "confidence": 0.9}], ["bug"]),
        (["`bug`", "**C**"], ["bug", "C"]),
        ([{"name": "N/A", "reason": "none fits"}, {"name": ""}], []),
        ("bug, C", ["bug, C"]),
        ("bug, other", ["bug, other"]),
    ],
)
def test_the_real_names_decide_what_a_sloppy_list_means(labels, meant):
    schema = with_names(inline_schema(TriageVerdict), {"labels.name": Names(["bug", "C", "C++", "bug, C"])})
    assert [each["name"] for each in conform({"labels": labels}, schema)["labels"]] == meant


def test_a_long_reason_is_cut_but_a_long_document_goes_back():
    (label,) = read({"labels": [{"name": "bug", "reason": "x" * 420}]}, TriageVerdict).labels
    assert label.reason == "x" * 399 + "…"
    with pytest.raises(msgspec.ValidationError, match="action_plan"):
        read({"action_plan": "x" * 30_001}, PlanVerdict)


@pytest.mark.parametrize("unclear", [{"matches": ["#3"]}, {"matches": [{"issue": "#3", "confidence": "high"}]}])
def test_a_meaning_is_never_guessed(unclear):
    with pytest.raises(msgspec.ValidationError):
        read(unclear, TriageVerdict)


@pytest.mark.parametrize("nothing", [{}, {"error": "no idea"}, {"verdict": {}}])
def test_a_verdict_with_none_of_its_fields_is_no_answer(nothing):
    assert not is_answer(nothing, inline_schema(TriageVerdict))


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Let me see.\n</think>\nIt hangs.", "It hangs."),
        ("It hangs. <thinking>Or not?</thinking>", "It hangs. "),
        ("Let me see.</think>It hangs.", "It hangs."),
        ("[THINK]Hm.[/THINK]It hangs.", "It hangs."),
        ("<seed:think>Hm.</seed:think>It hangs.", "It hangs."),
        ("<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>It hangs.", "It hangs."),
        ("<think>It never ends", ""),
        ("The parser keeps `<think>a</think>` and `</think>`.", None),
        ("```\n<think>a</think>\n```", None),
        ("Output:\n```\nhm\n</think>\n```", None),
        ("The <think> tag is shown to users.", None),
        ("A stray </think> is shown to users.", None),
    ],
)
def test_reasoning_is_dropped_and_a_mention_of_its_tag_is_not(text, kept):
    assert without_reasoning(text) == (text if kept is None else kept)


KEYS = st.sampled_from(["labels", "matches", "name", "issue", "confidence", "analysis", "supporting", "other"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text('[]{}"1.%#a', max_size=6)


@seed(14)
@settings(max_examples=150, deadline=None, database=None)
@given(st.dictionaries(KEYS, st.recursive(LEAVES, lambda it: st.lists(it) | st.dictionaries(KEYS, it), max_leaves=6)))
def test_any_json_is_a_verdict_or_an_objection_and_a_verdict_stays_as_it_is(value):
    try:
        verdict = read(value, TriageVerdict)
    except msgspec.ValidationError:
        return
    assert read(msgspec.to_builtins(verdict), TriageVerdict) == verdict
