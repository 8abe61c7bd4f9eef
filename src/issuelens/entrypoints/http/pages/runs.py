"""Past and running work: the list, one run, undo, and the jobs that stalled."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, get_args

from litestar import Router, get, post
from litestar.params import FromPath, FromQuery, QueryParameter

from issuelens.application.inbox import try_again
from issuelens.application.undo import undo as undo_run
from issuelens.domain.clock import now
from issuelens.domain.errors import InvalidInput
from issuelens.domain.grants import Requester
from issuelens.domain.inbox.docket import Docket
from issuelens.domain.runs import Event, Failed, Gathered, RunStatus, RunSummary
from issuelens.entrypoints.http.pages.cards import Card
from issuelens.entrypoints.http.pages.site import Page, Sited, go_to
from issuelens.entrypoints.http.pages.timeline import thinking_time, timeline
from issuelens.entrypoints.http.work import RunningRequest

LISTED = 40
_JOBS_LISTED = 10
_BETWEEN_WRITES = timedelta(seconds=30)
"""Until it has been quiet for so long, a run that is being applied looks like a preview."""


@get("/")
async def index(
    site: Sited,
    q: Annotated[str, QueryParameter(max_length=200)] = "",
    status: FromQuery[Literal[RunStatus, ""]] = "",
    before: Annotated[float, QueryParameter(ge=0, le=10**10)] = 0,
) -> Page:
    until = datetime.fromtimestamp(before, UTC) if before else None
    found = await site.search.find(q, status=status or None, before=until, limit=LISTED + 1)
    jobs = [] if q or status or before else await site.jobs.listed(limit=_JOBS_LISTED + 1)
    return await site.page(
        "runs",
        runs=found[:LISTED],
        older=found[LISTED - 1].started_at.timestamp() if len(found) > LISTED else "",
        jobs=jobs[:_JOBS_LISTED],
        more_jobs=len(jobs) > _JOBS_LISTED,
        q=q,
        status=status,
        before=before,
        statuses=get_args(RunStatus),
    )


@get("/{run_id:str}")
async def show(site: Sited, run_id: FromPath[str]) -> Page:
    run = await site.runs.summary(run_id)
    events = await site.events(run.id)
    docket = Docket.of(run, events)
    return await site.page(
        "run",
        run=run,
        card=docket and Card(docket),
        steps=timeline(events, docket),
        took=thinking_time(events),
        evidence={title: size for each in events if isinstance(each, Gathered) for title, size in each.parts.items()},
        failure=next((each for each in events[-2:] if isinstance(each, Failed)), None),
        working=run.status == "running" or run.id in await site.being_written(),
        may_go_on=run.status == "proposed" and now() - run.updated_at < _BETWEEN_WRITES,
        can_undo=docket is not None and docket.can_undo,
        can_retry=docket is not None and docket.can_retry,
    )


@post("/{run_id:str}/undo")
async def undo(site: Sited, run_id: FromPath[str]) -> Page:
    run = await site.runs.summary(run_id)
    started: list[str] = []

    async def reverse(work: RunningRequest[Any]) -> None:
        def watch(undoing: RunSummary, event: Event) -> None:
            started.append(undoing.id)
            work.watch(undoing, event)

        await undo_run(site.lens, run.id, Requester("user", "browser"), watch=watch)

    await site.start(reverse)
    return go_to(f"/runs/{started[0]}" if started else "/runs")


@post("/{run_id:str}/retry")
async def retry(site: Sited, run_id: FromPath[str]) -> Page:
    run = await site.runs.summary(run_id)
    docket = Docket.of(run, await site.runs.events(run.id))
    if not (docket and docket.can_retry):
        raise InvalidInput(f"Run {run.id} has no failed write to try again; reload its page.")
    await site.start(lambda work: try_again(site.lens, docket, work.watch), [run.id])
    return go_to(f"/runs/{run.id}")


@post("/jobs/{job_id:str}/retry")
async def retry_job(site: Sited, job_id: FromPath[str]) -> Page:
    await site.service.start_jobs()
    await site.jobs.retry(job_id)
    return go_to("/runs")


@post("/jobs/{job_id:str}/dismiss")
async def dismiss_job(site: Sited, job_id: FromPath[str]) -> Page:
    await site.jobs.dismiss(job_id)
    return go_to("/runs")


router = Router("/runs", route_handlers=[index, show, undo, retry, retry_job, dismiss_job])
