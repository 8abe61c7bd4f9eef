"""`issuelens runs` and `issuelens undo`."""

from typing import Annotated

import msgspec
from cyclopts import Parameter, validators

from issuelens.application.undo import undo as undo_run
from issuelens.domain.runs import RunStatus, RunSummary, proposal_in, receipts_in
from issuelens.entrypoints.cli.output import exit_code, say, show_json, show_outcome, show_proposal
from issuelens.entrypoints.cli.shared import DEFAULTS, Common, at_the_terminal
from issuelens.entrypoints.container import opened

_RUN_HELP = "A run's id, or the start of it."
_STYLES = {"completed": "green", "held": "yellow", "partial": "red", "failed": "red"}


async def runs(
    run: Annotated[str | None, Parameter(help=_RUN_HELP)] = None,
    /,
    *,
    repository: Annotated[str | None, Parameter(help="Only this owner/repo.")] = None,
    status: Annotated[RunStatus | None, Parameter(help="Only runs in this state.")] = None,
    limit: Annotated[int, Parameter(help="How many to list.", validator=validators.Number(gte=1, lte=10_000))] = 20,
    jsonl: Annotated[bool, Parameter(negative="", help="JSON Lines: the run, then each of its events.")] = False,
    common: Common = DEFAULTS,
) -> None:
    container = common.container()
    async with container.cleanup():
        log = container.runs()
        summaries = (
            [await log.summary(run)] if run else await log.recent(repository=repository, status=status, limit=limit)
        )
        events = await log.events(summaries[0].id) if run else []
    if jsonl:
        for entry in (*({"type": "run", "run": each} for each in summaries), *events):
            print(msgspec.json.encode(entry).decode())
        return
    if common.json:
        show_json({"run": summaries[0], "events": events} if run else summaries)
        return
    for summary in summaries:
        _show_summary(summary)
    if not summaries:
        say("No runs.")
    if proposal := proposal_in(events):
        show_proposal(proposal, receipts_in(events).values())


async def undo(run: Annotated[str, Parameter(help=_RUN_HELP)], /, *, common: Common = DEFAULTS) -> int:
    async with opened(common.container(no_model=True)) as lens:
        proposal, receipts = await undo_run(lens, run, at_the_terminal())
    show_outcome(proposal, receipts, as_json=common.json)
    return exit_code(receipts)


def _show_summary(run: RunSummary) -> None:
    when = f"{run.started_at.astimezone():%Y-%m-%d %H:%M}"
    status = (f"{run.status:<9}", _STYLES.get(run.status, ""))
    say((run.id, "cyan"), f"  {when}  ", status, f"  {run.role} {run.subject}  ", (run.headline, "dim"))
