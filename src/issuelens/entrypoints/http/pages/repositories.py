"""How a repository stands: its history, policy and critical issues, and how good our picks have been."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import get_args

import msgspec
from litestar import Router, get, post
from litestar.params import FromPath, FromQuery
from markupsafe import Markup

from issuelens.application.concurrency import all_of
from issuelens.application.history.attention import read_attention
from issuelens.application.reading.policy import Policy, load_policy
from issuelens.application.roles.criticals import CriticalsJob, find_criticals
from issuelens.domain.attention.report import SHOWN
from issuelens.domain.clock import now
from issuelens.domain.criticals.report import CriticalsReport
from issuelens.domain.effects.issue import PickKind
from issuelens.domain.errors import IssueLensError, NotFound
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.history.mirror import MirrorStatus
from issuelens.domain.inbox.scorecard import Fate, Tally, week_of
from issuelens.domain.policy import Capability, Instructions
from issuelens.domain.refs import matches_any, same_name
from issuelens.domain.runs import proposal_in
from issuelens.entrypoints.backtest_html import backtest_fragment
from issuelens.entrypoints.http.pages.site import Page, Site, Sited, go_to

WEEKS = 12


@dataclass(frozen=True)
class Trend:
    kind: PickKind
    weeks: dict[date, Counter[Fate]]

    @property
    def total(self) -> Counter[Fate]:
        return sum(self.weeks.values(), Counter())

    @property
    def peak(self) -> int:
        return max(each.total() for each in self.weeks.values())


@get("/")
async def index(site: Sited) -> Page:
    mirrors = await site.lens.ports.history.mirrors()
    if len(mirrors) == 1:
        return go_to(f"/repositories/{mirrors[0].repository.name}")
    return await site.page("repositories", mirrors=mirrors)


@get("/{owner:str}/{name:str}")
async def show(site: Sited, owner: FromPath[str], name: FromPath[str]) -> Page:
    mirror = await _known(site, owner, name)
    repository = mirror.repository
    scan = await site.search.latest(repository.name, CriticalsJob.role)
    proposal = proposal_in(await site.runs.events(scan.id)) if scan else None
    backtest = await site.lens.ports.history.last_backtest(repository)
    weeks = [week_of(now()) - timedelta(weeks=back) for back in reversed(range(WEEKS))]
    return await site.page(
        "repository",
        mirror=mirror,
        writable=matches_any(site.lens.options.repositories, repository.name),
        reviewing=site.lens.options.review,
        scan=scan,
        criticals=proposal and proposal.report_as(CriticalsReport),
        backtest=backtest and Markup(backtest_fragment(backtest)),
        trends=_trends(await site.scorecard.tally(repository.name, weeks[0]), weeks),
    )


@get("/{owner:str}/{name:str}/policy")
async def policy(site: Sited, owner: FromPath[str], name: FromPath[str]) -> Page:
    """Read from GitHub now, so the page loads it afterwards."""
    repository = (await _known(site, owner, name)).repository
    try:
        loaded = await load_policy(site.lens.ports.tracker, repository.name)
    except IssueLensError as error:
        return site.render("policy", problem=str(error))
    capabilities = get_args(Capability)
    instructions = dict(
        zip(capabilities, await all_of(_instructions(loaded, each) for each in capabilities), strict=True)
    )
    limits = {limit: values for limit, values in msgspec.structs.asdict(loaded.limits).items() if values}
    return site.render(
        "policy", problem="", repository=repository, path=loaded.config_path, instructions=instructions, limits=limits
    )


@get("/{owner:str}/{name:str}/attention")
async def attention(site: Sited, owner: FromPath[str], name: FromPath[str], limit: FromQuery[int] = SHOWN) -> Page:
    """Of the mirror that the pages know by this name, which may be an import."""
    repository = (await _known(site, owner, name)).repository
    context = site.lens.reader("attention", Grant(Requester("user", "browser"), (repository.name,)))
    return await site.page("attention", report=(await read_attention(context, repository)).first(max(limit, 0)))


@post("/{owner:str}/{name:str}/scan")
async def scan(site: Sited, owner: FromPath[str], name: FromPath[str]) -> Page:
    repository = (await _known(site, owner, name)).repository.name
    await site.start(lambda _: find_criticals(site.lens, repository, Requester("user", "browser")))
    return go_to(f"/repositories/{repository}")


async def mirror_named(site: Site, name: str) -> MirrorStatus | None:
    """GitHub's own, rather than an import of the same name."""
    named = (each for each in await site.lens.ports.history.mirrors() if same_name(each.repository.name, name))
    return min(named, key=lambda each: each.imported, default=None)


async def _known(site: Site, owner: str, name: str) -> MirrorStatus:
    if mirror := await mirror_named(site, f"{owner}/{name}"):
        return mirror
    raise NotFound(f"IssueLens has no history of {owner[:40]}/{name[:100]}; `issuelens sync` reads it.")


async def _instructions(loaded: Policy, capability: Capability) -> Instructions | str:
    """Or why they cannot be read."""
    try:
        return await loaded.instructions(capability)
    except IssueLensError as error:
        return str(error)


def _trends(tallies: Sequence[Tally], weeks: Sequence[date]) -> list[Trend]:
    trends = {kind: Trend(kind, {week: Counter() for week in weeks}) for kind in get_args(PickKind)}
    for tally in tallies:
        trends[tally.kind].weeks.setdefault(tally.week, Counter())[tally.fate] = tally.count
    picked = {"label", "owner", "duplicate", *(tally.kind for tally in tallies)}  # not every tracker has types
    return [trend for kind, trend in trends.items() if kind in picked]


router = Router("/repositories", route_handlers=[index, show, attention, policy, scan])
