"""`issuelens jobs`."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any, get_args

import msgspec
from cyclopts import App, Parameter, validators

from issuelens.domain.errors import Conflict
from issuelens.domain.events.queue import STALLED, JobState, QueueItem
from issuelens.entrypoints.cli import PLAIN_FLAGS, UsageError
from issuelens.entrypoints.cli.output import say, show_json
from issuelens.entrypoints.cli.shared import DEFAULTS, Common
from issuelens.ports.queue import Queue

Ids = Annotated[str, Parameter(help="The jobs, by the ids that `issuelens jobs` shows.")]
Every = Annotated[bool, Parameter(name="--all", help="Do this for every parked and deferred job.")]
app = App(name="jobs", default_parameter=PLAIN_FLAGS)
_STYLES = {"parked": "red", "deferred": "yellow", "done": "green"}


@app.default
async def jobs(
    *,
    state: Annotated[
        JobState | None,
        Parameter(help="List jobs in this state. Default: deferred (retried later) and parked (waiting for you)."),
    ] = None,
    limit: Annotated[int, Parameter(help="How many to list.", validator=validators.Number(gte=1, lte=10_000))] = 50,
    common: Common = DEFAULTS,
) -> None:
    async with common.wired() as container:
        listed = await container.jobs().listed([state] if state else STALLED, limit)
        counts = await container.jobs().counts()
    if common.json:
        show_json({"counts": {each: counts.get(each, 0) for each in get_args(JobState)}, "jobs": _as_json(listed)})
        return
    for job in listed:
        _show(job)
    say(", ".join(f"{counts[each]:,} {each}" for each in get_args(JobState) if each in counts) or "No jobs", ".")


@app.command
async def retry(*ids: Ids, every: Every = False, common: Common = DEFAULTS) -> None:
    """Run parked or deferred jobs now."""
    await _change(ids, every, common, lambda queue, job_id: queue.retry(job_id))


@app.command
async def dismiss(*ids: Ids, every: Every = False, common: Common = DEFAULTS) -> None:
    """Cancel parked or deferred jobs."""
    await _change(ids, every, common, lambda queue, job_id: queue.dismiss(job_id))


async def _change(
    ids: Sequence[str], every: bool, common: Common, change: Callable[[Queue, str], Awaitable[QueueItem]]
) -> None:
    if bool(ids) == every:
        raise UsageError("Name the jobs, or give --all.")
    async with common.wired() as container:
        queue, changed = container.jobs(), []
        stalled = await queue.listed(limit=sum((await queue.counts()).values())) if every else []
        for job_id in ids or [job.id for job in reversed(stalled)]:
            try:
                changed.append(await change(queue, job_id))
            except Conflict:
                if not every:  # with --all, the job has simply started since it was listed
                    raise
            else:
                if not common.json:
                    _show(changed[-1])
    if common.json:
        show_json(_as_json(changed))
    elif not changed:
        say("No job is parked or deferred.")


def _show(job: QueueItem) -> None:
    until = f" until {job.not_before.astimezone():%Y-%m-%d %H:%M}" if job.not_before else ""
    state = (f"{job.state}{until}", _STYLES.get(job.state, ""))
    say((job.id, "cyan"), f"  {job.kind} {job.subject}  ", state, "  ", (job.reason, "dim"))


def _as_json(listed: Sequence[QueueItem]) -> list[dict[str, Any]]:
    internal = ("key", "series", "task")
    return [{name: value for name, value in msgspec.to_builtins(job).items() if name not in internal} for job in listed]
