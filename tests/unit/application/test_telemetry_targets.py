from issuelens.adapters.in_memory.model import ScriptedModel, submit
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
