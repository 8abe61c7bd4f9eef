from issuelens.adapters.in_memory.model import Call, ScriptedModel, submit
from issuelens.application.roles.answer import answer_question
from issuelens.application.roles.triage import TRIAGE_KINDS, TriageJob
from issuelens.domain.clock import now
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.telemetry.records import RunTarget
from issuelens.domain.telemetry.view import Tally


async def test_each_target_has_its_repositorys_id(wire, repo):
    issue, tally = repo.open_issue("Crash on start", "It crashes."), Tally(now())
    grant = Grant(Requester("cli"), (repo.info.name,), TRIAGE_KINDS, (issue.ref.key,))
    await wire(ScriptedModel(always=submit())).lens().propose(TriageJob(issue.ref), grant, watch=tally.see)

    targets = [each for each in tally.records(now()) if isinstance(each, RunTarget)]
    assert {(each.relationship, each.repository_id) for each in targets} == {
        (relationship, repo.info.id) for relationship in ("attempted", "read", "source")
    }


async def test_what_a_model_looks_up_is_a_target_unless_the_read_failed(wire, repo):
    issue, tally = repo.open_issue("Crash on start"), Tally(now())
    repo.open_pull_request("Fix it", {"a.py": ""})
    model = ScriptedModel(
        Call("get_issue", {"repository": issue.repository, "issue_number": 1}),
        Call("get_pull_request", {"repository": issue.repository, "pull_number": 2}),
        Call("get_issue", {"repository": issue.repository, "issue_number": 99}),
        Call("get_issue", {"repository": "secret/words", "issue_number": 3}),
        submit(answer="It is fixed."),
    )
    await answer_question(wire(model).lens(), Requester("cli"), repositories=[issue.repository], watch=tally.see)

    targets = [each for each in tally.records(now()) if isinstance(each, RunTarget) and each.number]
    assert [(each.target_kind, each.number) for each in targets] == [("work_item", 1), ("pull_request", 2)]
