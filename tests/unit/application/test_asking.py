import pytest

from issuelens.adapters.in_memory.model import Call, ScriptedModel, submit
from issuelens.domain.errors import InvalidResponse, LimitExceeded
from tests.rigs.triage import comments, propose_triage, triage

RULES = "".join(f"Rule {number}: an issue about part {number} of the product is a bug.\n" for number in range(280))
POLICY = {
    ".github/issuelens.yml": "version: 1\ninstructions:\n  labeling: {path: labels.md}",
    "labels.md": f"{RULES}The last rule.",
}


async def test_a_long_policy_and_request_arrive_whole_beside_the_evidence(wire, repo):
    repo.commit(POLICY)
    request, model = "Be careful. " * 2000 + "Look at the last line.", ScriptedModel(submit())
    await propose_triage(wire(model).lens(), repo.open_issue("Crash", "A line of the log.\n" * 3000), request)
    prompt = model.conversations[0].prompt
    assert len(RULES) > 16_000 and POLICY["labels.md"] in prompt and request in prompt
    assert prompt.count("A line of the log.") > 500


async def test_a_policy_that_cannot_fit_stops_the_run_and_is_named(wire, repo):
    repo.commit(POLICY)
    model = ScriptedModel(submit(), context_tokens=8000)
    with pytest.raises(LimitExceeded, match=r"cannot fit whole: Repository policy: labeling \(16,.*CONTEXT_TOKENS"):
        await propose_triage(wire(model).lens(), repo.open_issue("Crash"), needs_model=True)
    assert model.calls == 0


async def test_a_sloppy_verdict_takes_one_call_and_no_filler_is_published(wire, repo):
    sloppy = submit(labels=["bug"], analysis="<think>Hm.</think>It hangs.", workaround="N/A", question=None, mood=3)
    issue, model = repo.open_issue("Crash"), ScriptedModel(sloppy)
    await triage(wire(model).lens(), issue)
    [comment] = comments(repo, issue)
    assert (model.calls, repo.issues[issue.number].labels) == (1, ("bug",))
    assert "It hangs." in comment and "N/A" not in comment and "Hm." not in comment


async def test_a_verdict_with_no_field_is_no_success(wire, repo):
    with pytest.raises(InvalidResponse, match="none of the fields labels"):
        await propose_triage(
            wire(ScriptedModel(always=submit(other=1))).lens(), repo.open_issue("Crash"), needs_model=True
        )


async def test_null_for_a_tools_optional_argument_means_that_it_is_left_out(wire, repo):
    repo.commit({"a.py": "print(1)"})
    read = Call("get_file", {"repository": "acme/widgets", "path": "a.py", "start_line": None})
    model = ScriptedModel(read, submit())
    await propose_triage(wire(model).lens(), repo.open_issue("Crash"))
    assert model.results[0].success
