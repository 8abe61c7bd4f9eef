"""Triages an issue from inside your own program. docs/embedding.md explains each step.

It runs offline, with an in-memory GitHub and a scripted model. You can replace either with a real one.
"""

import asyncio

from issuelens.adapters.history import LocalHistory
from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.runs import SqlRunLog
from issuelens.adapters.store.turns import SqlTurns
from issuelens.api import TRIAGE_KINDS, Grant, IssueLens, Ports, Requester, TriageJob


async def main() -> None:
    tracker = InMemoryTracker()
    issue = tracker.add_repository("acme/widgets", labels=["bug"]).open_issue("Crash on start")
    model = ScriptedModel(submit(labels=[{"name": "bug"}, {"name": "made-up"}], question="Which version is it?"))
    database = Database()
    lens = IssueLens(
        Ports(
            tracker=tracker,
            runs=SqlRunLog(database),
            turns=SqlTurns(database),
            history=LocalHistory(database),
            model=model,
        )
    )

    grant = Grant.on_issue(Requester("user", "ana"), issue.ref, TRIAGE_KINDS)
    proposal = await lens.propose(TriageJob(issue.ref), grant)
    for effect, receipt in zip(proposal.effects, await lens.apply(proposal), strict=True):
        print(f"{effect.summary}: {receipt.outcome}")
    for refusal in proposal.refusals:
        print(refusal)
    database.close()


asyncio.run(main())
