"""The closings that wait in the inbox, a group at a time and side by side, to be decided together."""

from dataclasses import dataclass
from itertools import groupby

from litestar import Router, get, post
from litestar.params import FromQuery

from issuelens.application import inbox as review
from issuelens.application.concurrency import all_of
from issuelens.application.roles.sweep import sweep_backlog
from issuelens.domain.history.mirror import Thread
from issuelens.domain.inbox.docket import Docket
from issuelens.domain.proposals import CLOSING
from issuelens.domain.refs import parse_repository
from issuelens.domain.sweep.findings import Finding, in_groups
from issuelens.domain.triage.report import excerpt
from issuelens.entrypoints.http.bodies import HttpRequest
from issuelens.entrypoints.http.pages.inbox import LISTED, decide_selected
from issuelens.entrypoints.http.pages.repositories import mirror_named
from issuelens.entrypoints.http.pages.site import BROWSER, Page, Site, Sited, form_of, go_to

_READ = 300
_SIDE_BY_SIDE = 9
"""One for each of the keys 1 to 9, which tick them."""


@dataclass(frozen=True)
class Group:
    repository: str
    heading: str
    members: list[tuple[Finding, Docket]]

    @property
    def original(self) -> int | None:
        return self.members[0][0].original


@get("/")
async def show(site: Sited, at: FromQuery[int] = 0, done: FromQuery[str] = "") -> Page:
    return await _page(site, at, done.split()[:LISTED])


@post("/")
async def decide(request: HttpRequest, site: Sited) -> Page:
    """Each `ticked` holds a run's id and those of the effects that its card showed."""
    form = await form_of(request)
    at = int(place) if (place := form.one("at")[:6]).isdecimal() else 0
    if (verdict := form.one("verdict")) not in ("approve", "reject") or not form.one("ticked"):
        return await _page(site, at, [], 400, ["Nothing is selected; tick some issues first."])
    dockets, problems = await decide_selected(site, form.all("ticked"), verdict)
    done = [each.run.id for each in dockets]
    return await _page(site, at, done, 409, problems) if problems else go_to("/closings", at=at, done=" ".join(done))


@post("/sweep")
async def sweep(request: HttpRequest, site: Sited) -> Page:
    name = parse_repository((await form_of(request)).one("repository"))
    await site.start(lambda _: sweep_backlog(site.lens, name, BROWSER, apply=True), patient=True)
    return go_to("/closings")


async def _page(site: Site, at: int, done: list[str], status: int = 200, problems: list[str] | None = None) -> Page:
    groups = await _groups(site)
    at = max(min(at, len(groups) - 1), 0)
    group = groups[at] if groups else None
    return await site.page(
        "closings",
        status,
        group=group,
        threads=await _threads(site, group) if group else {},
        at=at,
        count=len(groups),
        done=await all_of(map(site.state_of, done)),
        problems=problems or [],
        excerpt=excerpt,
    )


async def _groups(site: Site) -> list[Group]:
    runs = await site.runs.recent(status="held", role=CLOSING, limit=_READ)
    dockets = [each for each in await review.dockets_of(site.runs, runs[::-1]) if each.undecided]
    groups = []
    for repository, some in groupby(sorted(dockets, key=_repository), _repository):
        found = {finding: each for each in some if (finding := each.proposal.report_as(Finding))}
        for heading, findings in in_groups(list(found)):
            members = [(each, found[each]) for each in findings]
            parts = range(0, len(members), _SIDE_BY_SIDE)
            groups += [Group(repository, heading, members[start : start + _SIDE_BY_SIDE]) for start in parts]
    return groups


async def _threads(site: Site, group: Group) -> dict[int, Thread]:
    """From the mirror, so that the page need not wait for GitHub. The executor reads each issue afresh."""
    if (mirror := await mirror_named(site, group.repository)) is None:
        return {}
    numbers = [number for finding, _ in group.members for number in (finding.number, finding.original) if number]
    return {each.issue.number: each for each in await site.lens.ports.history.threads(mirror.repository, numbers)}


def _repository(docket: Docket) -> str:
    return docket.proposal.repository


router = Router("/closings", route_handlers=[show, decide, sweep])
