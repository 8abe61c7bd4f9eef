"""`issuelens runs` and `issuelens undo`."""

from typing import Annotated, Any

import msgspec
from cyclopts import Parameter, validators

from issuelens.application.dockets import states_of
from issuelens.application.undo import undo as undo_run
from issuelens.domain.inbox.run_state import TONES, RunState
from issuelens.domain.runs import RunStatus, proposal_in, receipts_in
from issuelens.entrypoints.cli.output import exit_code, say, show_json, show_outcome, show_proposal
from issuelens.entrypoints.cli.shared import DEFAULTS, Common, at_the_terminal

_RUN_HELP = "A run's id, or the start of it."
_STYLES = {"good": "green", "warn": "yellow", "bad": "red"}


async def runs(
    run: Annotated[str | None, Parameter(help=_RUN_HELP)] = None,
    /,
    *,
    repository: Annotated[str | None, Parameter(help="List only those for this owner/repo.")] = None,
    status: Annotated[RunStatus | None, Parameter(help="List only the runs that have this status.")] = None,
    limit: Annotated[int, Parameter(help="How many to list.", validator=validators.Number(gte=1, lte=10_000))] = 20,
    jsonl: Annotated[bool, Parameter(help="Print the run and then each of its events, as JSON Lines.")] = False,
    common: Common = DEFAULTS,
) -> None:
    async with common.wired() as container:
        log = container.runs()
        summaries = (
            [await log.summary(run)] if run else await log.recent(repository=repository, status=status, limit=limit)
        )
        events = await log.events(summaries[0].id) if run else []
        states = await states_of(log, summaries)
    if jsonl:
        for entry in (*({"type": "run", "run": _as_json(each)} for each in states), *events):
            print(msgspec.json.encode(entry).decode())
        return
    if common.json:
        show_json({"run": _as_json(states[0]), "events": events} if run else [_as_json(each) for each in states])
        return
    for state in states:
        _show_summary(state)
    if not summaries:
        say("No runs.")
    if proposal := proposal_in(events):
        show_proposal(proposal, receipts_in(events).values())


async def undo(run: Annotated[str, Parameter(help=_RUN_HELP)], /, *, common: Common = DEFAULTS) -> int:
    async with common.lens(no_model=True) as lens:
        proposal, receipts = await undo_run(lens, run, at_the_terminal())
    show_outcome(proposal, receipts, as_json=common.json)
    return exit_code(receipts)


def _as_json(state: RunState) -> dict[str, Any]:
    return msgspec.structs.asdict(state.run) | {"state": state.name}


def _show_summary(state: RunState) -> None:
    run = state.run
    when = f"{run.started_at.astimezone():%Y-%m-%d %H:%M}"
    status = (f"{state.name:<14}", _STYLES.get(TONES.get(state.name, ""), ""))
    say((run.id, "cyan"), f"  {when}  ", status, f"  {run.role} {run.subject}  ", (state.account, "dim"))
