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
from issuelens.application.dockets import state_of
from issuelens.application.history.attention import read_attention
from issuelens.application.ports import Options
from issuelens.application.reading.policy import Policy, load_policy
from issuelens.application.roles.criticals import find_criticals
from issuelens.application.roles.criticals.job import CriticalsJob
from issuelens.domain.attention.report import SHOWN
from issuelens.domain.clock import now
from issuelens.domain.criticals.report import CriticalsReport
from issuelens.domain.effects.issue import PickKind
from issuelens.domain.errors import IssueLensError, NotFound
from issuelens.domain.history.mirror import MirrorStatus
from issuelens.domain.inbox.scorecard import Fate, Tally, week_of
from issuelens.domain.policy import Capability, Instructions, Limits
from issuelens.domain.refs import matches_any, same_name
from issuelens.domain.runs import proposal_in
from issuelens.entrypoints.backtest_html import backtest_fragment
from issuelens.entrypoints.http.pages.jobs import stalled
from issuelens.entrypoints.http.pages.site import BROWSER, Page, Site, Sited, go_to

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
        return go_to(f"/repositories/{mirrors[0].repository.name}", imported=mirrors[0].imported)
    return await site.page("repositories", mirrors=mirrors)


@get("/{owner:str}/{name:str}")
async def show(site: Sited, owner: FromPath[str], name: FromPath[str], imported: FromQuery[bool] = False) -> Page:
    mirror = await _known(site, owner, name, imported)
    repository = mirror.repository
    scan = next(iter(await site.lens.ports.runs.recent(subject=repository.name, role=CriticalsJob.role, limit=1)), None)
    proposal = proposal_in(await site.runs.events(scan.id)) if scan else None
    backtest = await site.lens.ports.history.last_backtest(repository)
    weeks = [week_of(now()) - timedelta(weeks=back) for back in reversed(range(WEEKS))]
    return await site.page(
        "repository",
        mirror=mirror,
        jobs=[] if mirror.imported else await stalled(site, repository=repository.name),
        scan=scan,
        scan_state=scan and (await state_of(site.runs, scan)).name,
        criticals=proposal and proposal.report_as(CriticalsReport),
        backtest=backtest and Markup(backtest_fragment(backtest)),
        trends=_trends(await site.scorecard.tally(repository.name, weeks[0]), weeks),
    )


@get("/{owner:str}/{name:str}/policy")
async def policy(site: Sited, owner: FromPath[str], name: FromPath[str]) -> Page:
    """Reads the policy from GitHub. The page fetches this after it has loaded."""
    repository = (await _known(site, owner, name)).repository
    try:
        loaded = await load_policy(site.lens.ports.tracker, repository.name)
    except IssueLensError as error:
        writes = "unknown: the policy cannot be read" if error.transient else "stopped: the policy is broken"
        return site.render("policy", problem=str(error), writes=writes, is_broken=True)
    capabilities = get_args(Capability)
    instructions = dict(
        zip(capabilities, await all_of(_instructions(loaded, each) for each in capabilities), strict=True)
    )
    limits = {limit: values for limit, values in msgspec.structs.asdict(loaded.limits).items() if values}
    broken = [capability for capability, each in instructions.items() if isinstance(each, str)]
    return site.render(
        "policy",
        problem="",
        repository=repository,
        path=loaded.config_path,
        instructions=instructions,
        limits=limits,
        writes=_writes(site.lens.options, repository.name, loaded.limits, broken),
        is_broken=bool(broken),
    )


@get("/{owner:str}/{name:str}/attention")
async def attention(
    site: Sited,
    owner: FromPath[str],
    name: FromPath[str],
    limit: FromQuery[int] = SHOWN,
    imported: FromQuery[bool] = False,
) -> Page:
    repository = (await _known(site, owner, name, imported)).repository
    context = site.lens.reader(BROWSER, repository.name)
    return await site.page(
        "attention", report=(await read_attention(context, repository)).first(max(limit, 0)), imported=imported
    )


@post("/{owner:str}/{name:str}/scan")
async def scan(site: Sited, owner: FromPath[str], name: FromPath[str]) -> Page:
    repository = (await _known(site, owner, name)).repository.name
    await site.start(lambda _: find_criticals(site.lens, repository, BROWSER))
    return go_to(f"/repositories/{repository}")


async def mirror_named(site: Site, name: str, imported: bool = False) -> MirrorStatus | None:
    """If a repository was both synced and imported, `imported` chooses between the two."""
    named = (each for each in await site.lens.ports.history.mirrors() if same_name(each.repository.name, name))
    return min(named, key=lambda each: each.imported != imported, default=None)


async def _known(site: Site, owner: str, name: str, imported: bool = False) -> MirrorStatus:
    if mirror := await mirror_named(site, f"{owner}/{name}", imported):
        return mirror
    raise NotFound(f"IssueLens has no history of {owner[:40]}/{name[:100]}; `issuelens sync` reads it.")


async def _instructions(loaded: Policy, capability: Capability) -> Instructions | str:
    """The capability's instructions, or a message that says why they cannot be read."""
    try:
        return await loaded.instructions(capability)
    except IssueLensError as error:
        return str(error)


def _writes(options: Options, repository: str, limits: Limits, broken: Sequence[str]) -> str:
    if not matches_any(options.repositories, repository):
        return "off: not in ISSUELENS_REPOSITORIES"
    if broken:
        return f"partly stopped: the policy for {', '.join(broken)} is broken"
    held = "held for review" if options.review else f"{', '.join(limits.review)} held" if limits.review else ""
    return (
        "; ".join(filter(None, [held, f"{', '.join(limits.disable)} off" if limits.disable else ""]))
        or "as policy allows"
    )


def _trends(tallies: Sequence[Tally], weeks: Sequence[date]) -> list[Trend]:
    trends = {kind: Trend(kind, {week: Counter() for week in weeks}) for kind in get_args(PickKind)}
    for tally in tallies:
        trends[tally.kind].weeks.setdefault(tally.week, Counter())[tally.fate] = tally.count
    picked = {"label", "owner", "duplicate", *(tally.kind for tally in tallies)}  # not every tracker has types
    return [trend for kind, trend in trends.items() if kind in picked]


router = Router("/repositories", route_handlers=[index, show, attention, policy, scan])
