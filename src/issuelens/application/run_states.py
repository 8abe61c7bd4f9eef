"""Reads what has become of runs, for every place that shows one."""

from collections.abc import Sequence

from issuelens.application.concurrency import all_of
from issuelens.domain.clock import now
from issuelens.domain.effects.base import Receipt
from issuelens.domain.inbox.run_state import RunState
from issuelens.domain.proposals import UNDO
from issuelens.domain.runs import Event, RunSummary, receipts_in
from issuelens.ports.store import RunLog

_RUNS_SEARCHED = 1000


async def state_of(log: RunLog, run: RunSummary, events: Sequence[Event] | None = None) -> RunState:
    events = await log.events(run.id) if events is None else events
    has_written = any(each.outcome != "not_applied" for each in receipts_in(events).values())
    return RunState(run, events, await _undoing(log, run) if has_written else {}, now())


async def states_of(log: RunLog, runs: Sequence[RunSummary]) -> list[RunState]:
    return await all_of(state_of(log, run) for run in runs)


async def _undoing(log: RunLog, run: RunSummary) -> dict[str, Receipt]:
    """An undo is a run of its own on the same subject. A success stands, whatever a repeat of it came to."""
    receipts: dict[str, Receipt] = {}
    for later in await log.recent(subject=run.subject, role=UNDO, limit=_RUNS_SEARCHED):
        if later.started_at > run.started_at:
            for effect_id, receipt in receipts_in(await log.events(later.id)).items():
                if receipt.outcome == "completed" or effect_id not in receipts:
                    receipts[effect_id] = receipt
    return receipts
