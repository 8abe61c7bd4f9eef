"""Past and running work: the list, one run, undo and retry."""

import re
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Annotated, Any, Literal, get_args

from litestar import Router, get, post
from litestar.params import FromPath, FromQuery, QueryParameter

from issuelens.application.dockets import stalled_jobs, state_of
from issuelens.application.inbox import try_again
from issuelens.application.undo import undo as undo_run
from issuelens.domain.clock import now
from issuelens.domain.errors import InvalidInput
from issuelens.domain.inbox.run_state import ONLY_WITH_STATUS, RunState, State
from issuelens.domain.proposals import ACKNOWLEDGE
from issuelens.domain.runs import ROOT_ROLES, Event, Failed, Gathered, RunSummary
from issuelens.entrypoints.http.pages.cards import Card
from issuelens.entrypoints.http.pages.jobs import stalled
from issuelens.entrypoints.http.pages.site import BROWSER, Page, Site, Sited, go_to
from issuelens.entrypoints.http.pages.timeline import thinking_time, timeline
from issuelens.entrypoints.http.work import RunningRequest

LISTED = 40
_SEARCHED = 500
_BACKSTAGE = (ACKNOWLEDGE, *ROOT_ROLES)
"""Runs of these roles only start other runs, so they are hidden unless they failed or the user asks for them."""
_RUN_ID = re.compile(r"\b[0-9a-f]{8,16}\b")
_BETWEEN_WRITES = timedelta(seconds=30)
"""A run that is being applied looks like a preview between writes, so the page keeps refreshing for this long."""


@get("/")
async def index(
    site: Sited,
    q: Annotated[str, QueryParameter(max_length=200)] = "",
    status: FromQuery[Literal[State, ""]] = "",
    repository: Annotated[str, QueryParameter(max_length=200)] = "",
    everything: FromQuery[bool] = False,
    before: Annotated[float, QueryParameter(ge=0, le=10**10)] = 0,
    job: FromQuery[str] = "",
) -> Page:
    """`job` is one that was just retried or dismissed."""
    is_asked_for = everything or _RUN_ID.search(q) or set(q.lower().split()) & set(_BACKSTAGE)
    find = partial(site.search.find, q, repository=repository, without=() if is_asked_for else _BACKSTAGE)
    found, older = await _in_state(site, find, status, datetime.fromtimestamp(before, UTC) if before else None)
    return await site.page(
        "runs",
        states=found,
        older=older.timestamp() if older else "",
        followed=await site.jobs.job(job) if job else None,
        jobs=[] if before or status not in ("", "failed") else await stalled(site, q, repository),
        filters={"q": q, "status": status, "repository": repository, "everything": everything},
        before=before,
        statuses=get_args(State),
    )


@get("/{run_id:str}")
async def show(site: Sited, run_id: FromPath[str]) -> Page:
    run = await site.runs.summary(run_id)
    events = await site.events(run.id)
    state = await state_of(site.runs, run, events)
    return await site.page(
        "run",
        run=run,
        state=state,
        card=state.docket and Card(state.docket),
        steps=timeline(events, state.docket),
        took=thinking_time(events),
        evidence={title: size for each in events if isinstance(each, Gathered) for title, size in each.parts.items()},
        failure=next((each for each in events[-2:] if isinstance(each, Failed)), None),
        working=state.name == "running" or run.id in await site.being_written(),
        may_go_on=state.name == "proposed" and now() - run.updated_at < _BETWEEN_WRITES,
        jobs=await stalled_jobs(site.jobs, run.id),
    )


@post("/{run_id:str}/undo")
async def undo(site: Sited, run_id: FromPath[str]) -> Page:
    run = await site.runs.summary(run_id)
    started: list[str] = []

    async def reverse(work: RunningRequest[Any]) -> None:
        def watch(undoing: RunSummary, event: Event) -> None:
            started.append(undoing.id)
            work.watch(undoing, event)

        await undo_run(site.lens, run.id, BROWSER, watch=watch)

    await site.start(reverse)
    return go_to(f"/runs/{started[0]}" if started else "/runs")


@post("/{run_id:str}/retry")
async def retry(site: Sited, run_id: FromPath[str]) -> Page:
    state = await site.state_of(run_id)
    run, docket = state.run, state.docket
    if not (docket and state.can_retry):
        raise InvalidInput(f"Run {run.id} has no failed write to try again; reload its page.")
    await site.start(lambda work: try_again(site.lens, docket, work.watch), [run.id])
    return go_to(f"/runs/{run.id}")


async def _in_state(
    site: Site, find: Callable[..., Awaitable[list[RunSummary]]], wanted: State | Literal[""], before: datetime | None
) -> tuple[list[RunState], datetime | None]:
    """One page of runs, and where the next begins. A state is not stored, so each candidate's log is read."""
    status = ONLY_WITH_STATUS.get(wanted) if wanted else None
    candidates = await find(status=status, before=before, limit=(_SEARCHED if wanted else LISTED) + 1)
    found: list[RunState] = []
    for place, run in enumerate(candidates):
        if len(found) == LISTED or place == _SEARCHED:
            return found, candidates[place - 1].started_at
        state = await state_of(site.runs, run)
        if wanted in ("", state.name):
            found.append(state)
    return found, None


router = Router("/runs", route_handlers=[index, show, undo, retry])
