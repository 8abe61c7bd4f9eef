from msgspec import to_builtins
from msgspec.structs import replace

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.application.roles.triage import TRIAGE_KINDS, TriageJob
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.history.advice import Suggestion
from issuelens.entrypoints.cli.output import show_outcome


async def test_a_triage_shows_what_is_only_suggested_and_where_to_decide(wire, repo, capsys):
    lens = wire(ScriptedModel(submit(labels=[{"name": "bug"}])), issuelens_review=True).lens()
    ref = repo.open_issue("Crash on start").ref
    proposal = await lens.propose(TriageJob(ref), Grant.on_issue(Requester("cli"), ref, TRIAGE_KINDS))
    advice = {
        "labels": [
            Suggestion("bug", 0.9, "often", calibrated=True),
            Suggestion("p1", 0.62, "sometimes", calibrated=True),
            Suggestion("question", 0.1, "rarely", calibrated=True, likely=False),
        ],
        "owners": [Suggestion("ana", 0.9, "once")],
    }

    show_outcome(replace(proposal, report=proposal.report | to_builtins(advice)), None)
    assert [line.strip() for line in capsys.readouterr().out.splitlines() if "?" in line] == [
        "? label p1  only suggested (62%): sometimes",
        "? assign ana  only suggested: once",
    ]

    show_outcome(proposal, await lens.apply(proposal))
    assert f"issuelens inbox show {proposal.run_id}" in capsys.readouterr().out
