"""Reads what has become of a run and its effects, and withdraws effects that are no longer wanted."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from issuelens.application.concurrency import all_of
from issuelens.application.ports import Ports
from issuelens.application.run import Run
from issuelens.domain.clock import now
from issuelens.domain.effects.base import Receipt
from issuelens.domain.errors import Conflict, NotFound
from issuelens.domain.events.queue import QueueItem
from issuelens.domain.inbox.docket import Docket
from issuelens.domain.inbox.run_state import RunState
from issuelens.domain.proposals import CLOSING, UNDO, Proposal, Review
from issuelens.domain.runs import Event, Receipted, Reviewed, RunSummary, Settled, receipts_in, status_after
from issuelens.ports.queue import Queue
from issuelens.ports.store import RunLog

JOBS_SEARCHED = 10_000
_ONE_FOR_AN_ISSUE = ("triage", "plan", CLOSING)
"""A proposal of these roles covers the whole issue, so a newer one replaces it."""
_RUNS_SEARCHED = 1000


async def docket_of(log: RunLog, run_id: str) -> Docket:
    run = await log.summary(run_id)
    if docket := Docket.of(run, await log.events(run.id)):
        return docket
    raise NotFound(f"Run {run.id} never came to a proposal; `issuelens runs {run.id}` shows why.")


async def dockets_of(log: RunLog, runs: Sequence[RunSummary]) -> list[Docket]:
    logs = await all_of(log.events(run.id) for run in runs)
    return [docket for run, events in zip(runs, logs, strict=True) if (docket := Docket.of(run, events))]


async def withdraw(ports: Ports, docket: Docket, effect_ids: Collection[str], by: str, why: str) -> Docket:
    """Stops every process from writing these effects. A write that is under way is waited for."""
    if not effect_ids:
        return docket
    await Run(docket.run, ports.runs, ()).save(Reviewed(Review(by, withdrawn=dict.fromkeys(effect_ids, why))))
    for target in {effect.target for effect in docket.proposal.effects}:
        async with ports.turns.lease(target):
            pass
    docket = await docket_of(ports.runs, docket.run.id)
    refusals = {
        each: Receipt(
            effect_id=each,
            outcome="not_applied",
            at=now(),
            cause="refused",
            message=why,
            result=was.result if was else {},
        )
        for each in effect_ids
        if not (was := docket.receipts.get(each)) or (was.outcome == "not_applied" and was.cause != "conflict")
    }
    receipts = docket.receipts | refusals
    still_waits = docket.run.status == "held" and docket.unwritten
    status = (
        "held" if still_waits else status_after(receipts[it.id] for it in docket.proposal.effects if it.id in receipts)
    )
    await Run(docket.run, ports.runs, ()).save(*map(Receipted, refusals.values()), Settled(status))
    return await docket_of(ports.runs, docket.run.id)


async def stalled_jobs(jobs: Queue, run_id: str) -> list[QueueItem]:
    return [job for job in await jobs.listed(limit=JOBS_SEARCHED) if job.run_id == run_id]


async def end_jobs(ports: Ports, run_id: str) -> None:
    """Dismisses the stalled jobs that would resume this run. A running one finds its effects withdrawn, and ends."""
    if ports.jobs:
        for job in await stalled_jobs(ports.jobs, run_id):
            with suppress(Conflict):
                await ports.jobs.dismiss(job.id)


async def keep_newest(ports: Ports, held: Proposal) -> None:
    """Withdraws an issue's older held proposals, except what was approved or the newest may not write."""
    if held.role not in _ONE_FOR_AN_ISSUE:
        return
    runs = await ports.runs.recent(subject=held.subject, status="held", role=held.role)
    if len(runs) > 1:
        newest, *older = await dockets_of(ports.runs, runs)
        for docket in older:
            outdated = [each for each in docket.undecided if docket.versions[each].kind in newest.proposal.grant.kinds]
            await withdraw(ports, docket, outdated, f"run {newest.run.id}", "a newer proposal took its place")


async def state_of(log: RunLog, run: RunSummary, events: Sequence[Event] | None = None) -> RunState:
    events = await log.events(run.id) if events is None else events
    has_written = any(each.outcome != "not_applied" or each.suggestion for each in receipts_in(events).values())
    return RunState(run, events, await _undoing(log, run) if has_written else {}, now())


async def states_of(log: RunLog, runs: Sequence[RunSummary]) -> list[RunState]:
    return await all_of(state_of(log, run) for run in runs)


async def _undoing(log: RunLog, run: RunSummary) -> dict[str, Receipt]:
    """The receipts of later undo runs on the same subject. A success counts, even if a repeat of it failed."""
    receipts: dict[str, Receipt] = {}
    for later in await log.recent(subject=run.subject, role=UNDO, limit=_RUNS_SEARCHED):
        if later.started_at > run.started_at:
            for effect_id, receipt in receipts_in(await log.events(later.id)).items():
                if receipt.outcome == "completed" or effect_id not in receipts:
                    receipts[effect_id] = receipt
    return receipts
