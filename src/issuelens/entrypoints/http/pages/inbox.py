"""The held proposals, and a maintainer's decisions on them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from litestar import Router, get, post
from litestar.params import FromPath, FromQuery

from issuelens.application import inbox as review
from issuelens.application.concurrency import all_of
from issuelens.application.dockets import state_of, states_of
from issuelens.application.history.suggestions import follow_suggestions
from issuelens.domain.errors import IssueLensError, Refused
from issuelens.domain.inbox.docket import EDITED, Docket
from issuelens.domain.proposals import CLOSING
from issuelens.domain.refs import parse_issue, parse_repository
from issuelens.domain.runs import RunSummary
from issuelens.domain.triage.report import excerpt
from issuelens.entrypoints.http.bodies import HttpRequest
from issuelens.entrypoints.http.errors import described
from issuelens.entrypoints.http.pages.cards import Card, draft_name
from issuelens.entrypoints.http.pages.jobs import stalled
from issuelens.entrypoints.http.pages.repositories import mirror_named
from issuelens.entrypoints.http.pages.site import BROWSER, Page, Site, Sited, address, form_of, go_to

LISTED = 30


@get(["/", "/{run_id:str}"])
async def show(
    site: Sited, run_id: FromPath[str] = "", done: FromQuery[str] = "", replaces: FromQuery[str] = ""
) -> Page:
    """`replaces` is the stale run whose place this one took. An edit of it that was not written is offered again."""
    old = await review.docket_of(site.runs, replaces) if replaces else None
    return await _inbox(site, run_id, done.split()[:LISTED], replaced=old)


@get("/stale")
async def stale_ones(site: Sited) -> Page:
    """Tells which listed proposals are stale. The page fetches this after it has loaded."""
    await follow_suggestions(site.lens.ports)
    proposals = [each.proposal for each in await review.dockets_of(site.runs, await _waiting(site))]
    await site.staleness.catch_up(site.lens, proposals)
    return site.render("stale", stale=[each.run_id for each in proposals if site.staleness.is_stale(each.run_id)])


@get("/{run_id:str}/check")
async def check(site: Sited, run_id: FromPath[str]) -> Page:
    """The checks that need GitHub. The page fetches them after it has loaded, so that it appears at once."""
    docket = await review.docket_of(site.runs, run_id)
    proposal, objections = docket.proposal, {}
    stale, problem, ended, labels = "", "", "", []
    try:
        await site.service.find_repositories()
        review.require_reach(site.lens, proposal)
        stale = await site.staleness.check(site.lens, proposal)
        ended = await review.why_not_again(site.lens, proposal)
        objections = {} if stale else await review.objections(site.lens, docket)
        if any(effect.kind == "label" for effect in proposal.effects):
            labels = [each.name for each in await site.lens.ports.tracker.labels(parse_repository(proposal.repository))]
    except IssueLensError as error:
        problem = str(error) if isinstance(error, Refused) else f"It could not be checked for changes. {error}"
    return site.render(
        "check", proposal=proposal, stale=stale, ended=ended, problem=problem, labels=labels, objections=objections
    )


@get("/{run_id:str}/issue")
async def issue(site: Sited, run_id: FromPath[str]) -> Page:
    """Fetches the issue's text, which only a triage's proposal includes."""
    found = await site.lens.ports.tracker.issue(parse_issue((await site.runs.summary(run_id)).subject))
    return site.render("issue", issue=found, excerpt=excerpt(found))


@post("/{run_id:str}")
async def decide(request: HttpRequest, site: Sited, run_id: FromPath[str]) -> Page:
    form = await form_of(request)
    await site.service.find_repositories()
    effect, texts = form.one("edit"), dict(zip(form.all("name"), form.all("text"), strict=False))
    try:
        if effect:
            docket = await review.edit(site.lens, run_id, BROWSER.login, effect, texts)
        else:
            approve, reject = form.one("approve").split(), form.one("reject").split()
            docket = await review.decide(site.lens, run_id, BROWSER.login, approve=approve, reject=reject)
    except IssueLensError as error:
        return await _inbox(site, run_id, status=described(error)[0], problems=[str(error)], drafts={effect: texts})
    await _write(site, [docket])
    saved = draft_name(docket.run.subject, docket.effect(effect)) if effect else ""
    if docket.undecided and (await site.runs.summary(docket.run.id)).status == "held":
        # With no effect in focus, the next key would decide them all.
        later = (each for each in form.all("later") if each in docket.undecided)
        return go_to(f"{address(f'/inbox/{docket.run.id}', saved=saved)}#effect-{next(later, docket.undecided[0])}")
    following = form.one("next")
    waits = (
        following
        and following not in await site.being_written()
        and (await site.runs.summary(following)).status == "held"
    )
    return go_to(f"/inbox/{following}" if waits else "/inbox", done=docket.run.id, saved=saved)


@post("/")
async def decide_several(request: HttpRequest, site: Sited) -> Page:
    """Each `selected` holds a run's id and those of the effects that its row showed."""
    form = await form_of(request)
    if (verdict := form.one("verdict")) not in ("approve", "reject") or not form.one("selected"):
        return await _inbox(site, "", status=400, problems=["Nothing is selected; tick some proposals first."])
    dockets, problems = await decide_selected(site, form.all("selected"), verdict)
    done = [each.run.id for each in dockets]
    return await _inbox(site, "", done, 409, problems) if problems else go_to("/inbox", done=" ".join(done))


async def decide_selected(site: Site, selection: Sequence[str], verdict: str) -> tuple[list[Docket], list[str]]:
    """Returns the proposals that were decided, and a message for each one that could not be."""
    await site.service.find_repositories()
    dockets, problems = [], []
    for selected in selection[:LISTED]:
        run_id, _, effects = selected.partition(" ")
        try:
            dockets.append(await review.decide(site.lens, run_id, BROWSER.login, **{verdict: effects.split()}))
        except IssueLensError as error:
            problems.append(f"Run {run_id[:8]} was left as it is. {error}")
    await _write(site, dockets)
    return dockets, problems


@post("/{run_id:str}/again")
async def propose_again(site: Sited, run_id: FromPath[str]) -> Page:
    fresh = await site.start(lambda _: review.propose_again(site.lens, run_id), patient=True)
    return go_to(f"/inbox/{fresh.run_id}", replaces=run_id)


@post("/{run_id:str}/dismiss")
async def dismiss(site: Sited, run_id: FromPath[str]) -> Page:
    await review.dismiss(site.lens, run_id, BROWSER.login)
    return go_to("/inbox")


async def _write(site: Site, dockets: Sequence[Docket]) -> None:
    """Queues the approved changes, and waits briefly for them to be written unless other work is ahead."""
    await site.service.start_jobs()
    is_first = not await review.queued(site.jobs)
    for docket in dockets:
        await review.carry_out_later(site.jobs, docket)
    with suppress(TimeoutError):
        async with asyncio.timeout(site.seconds_to_wait if is_first else 0):
            while await review.queued(site.jobs):
                await asyncio.sleep(0.02)


async def _waiting(site: Site) -> list[RunSummary]:
    writing = await site.being_written()
    held = await site.runs.recent(status="held", limit=LISTED + len(writing))
    return [run for run in held if run.id not in writing][:LISTED]


def _edits_carried_over(old: Docket, new: Docket) -> dict[str, dict[str, str]]:
    """The maintainer's unwritten edits to `old`, keyed by the matching effect in `new`, or else by their old id."""
    editors = {draft_name(new.run.subject, each): each.id for each in new.proposal.effects}
    lost = (each for each in old.proposal.effects if each.reason == EDITED and old.standing(each.id) != "written")
    return {editors.get(draft_name(old.run.subject, each), each.id): each.texts for each in lost}


async def _inbox(
    site: Site,
    run_id: str,
    done: Sequence[str] = (),
    status: int = 200,
    problems: Sequence[str] = (),
    drafts: dict[str, dict[str, str]] | None = None,
    replaced: Docket | None = None,
) -> Page:
    writing = await site.being_written()
    listed = [each for each in await states_of(site.runs, await _waiting(site)) if each.docket]
    ids = [each.run.id for each in listed]
    shown = run_id or next(iter(ids), "")
    docket = await review.docket_of(site.runs, shown) if shown else None
    if docket and replaced:
        drafts = _edits_carried_over(replaced, docket)
    place = ids.index(docket.run.id) if docket and docket.run.id in ids else -1
    mirror = await mirror_named(site, docket.run.repository) if docket else None
    backtest = await site.lens.ports.history.last_backtest(mirror.repository) if mirror else None
    return await site.page(
        "inbox",
        status,
        listed=listed,
        state=docket and await state_of(site.runs, docket.run),
        staleness=site.staleness,
        needs_check=any(map(site.staleness.is_due, ids)),
        jobs=await stalled(site),
        has_closings=bool(await site.runs.recent(status="held", role=CLOSING, limit=1)),
        card=docket and Card(docket, backtest),
        chosen=bool(run_id),
        previous=ids[place - 1] if place > 0 else "",
        following=next(iter(ids[place + 1 :]), ""),
        done=await all_of(site.state_of(each) for each in done),
        writing=writing,
        problems=problems,
        drafts=drafts or {},
        reviewing=site.lens.options.review,
    )


router = Router(
    "/inbox", route_handlers=[show, stale_ones, check, issue, decide, decide_several, propose_again, dismiss]
)
