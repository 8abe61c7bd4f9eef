"""Reads a repository's latest changes into its mirror before a task. It never waits for a whole sync."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from issuelens.application.concurrency import all_of, together
from issuelens.application.context import Context
from issuelens.application.history.reader import SIDE_BY_SIDE, Budget, Reader
from issuelens.application.history.sync import is_gone
from issuelens.domain.history.advice import Advice, Similar
from issuelens.domain.history.mirror import EDITION, IMPORTED, MirrorStatus
from issuelens.domain.refs import same_name
from issuelens.domain.tracker.issues import Issue, Repository
from issuelens.ports.history import History

MAX_PAGES = 10
_SEARCH_WORDS = 3


@dataclass
class _Queue:
    """Callers who arrive during a catch-up share the next one, which sees everything from before they arrived."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    started: int = 0
    finished: int = 0


_queues: WeakKeyDictionary[History, dict[tuple[str, int], _Queue]] = WeakKeyDictionary()


async def consult_history(context: Context, repository: Repository, issue: Issue) -> Advice:
    """History's advice on the issue, after reading the latest changes into the mirror."""
    history = context.ports.history
    # New issues seldom change the closest match, so check that it still exists while they are being read.
    async with together() as group:
        early = group.create_task(_confirmed_match(context, repository, issue))
        status = await catch_up(context, repository)
    if not (status.imported or status.sync.has_every_issue):
        words = sorted(dict.fromkeys(re.findall(r"\w+", issue.title)), key=len, reverse=True)[:_SEARCH_WORDS]
        if words:
            search = context.tracker.search_issues(repository.name, " ".join(words))
            await history.remember(repository, await context.optional("GitHub's search", search, ()))
    advice = await history.advise(repository, issue)
    closest = _closest(advice.similar)
    if closest and closest.number != early.result() and not status.imported and await _is_gone(context, closest):
        await history.forget(repository, [closest.number])
        return await consult_history(context, repository, issue)
    if status.sync.may_hold_our_writes and same_name(issue.repository, repository.name):
        context.note("History only suggests for now, as it may hold our own earlier choices; run `issuelens sync`.")
        labels, owners = ([replace(each, calibrated=False) for each in kind] for kind in (advice.labels, advice.owners))
        return replace(advice, labels=tuple(labels), owners=tuple(owners))
    return advice


async def catch_up(context: Context, repository: Repository) -> MirrorStatus:
    """At most ten pages and a quarter of the remaining quota, newest first. Says so if that left something out."""
    history = context.ports.history
    if repository.host != IMPORTED:
        queue = _queues.setdefault(history, {}).setdefault((repository.host, repository.id), _Queue())
        arrived = queue.started
        async with queue.lock:
            if queue.finished <= arrived:
                queue.started += 1
                read = _read_news(context, repository)
                if await context.optional(f"The latest issues of {repository.name}", read, False):
                    queue.finished = queue.started
    status = await history.status(repository)
    if not (status.imported or status.sync.complete):
        context.note(status.summary)
    return status


async def _confirmed_match(context: Context, repository: Repository, issue: Issue) -> int | None:
    """The number of the strongest match in the mirror as it stands, if that issue is still there."""
    history = context.ports.history
    if repository.host == IMPORTED or not (await history.status(repository)).issues:
        return None
    closest = _closest((await history.similar_to_each(repository, [issue]))[issue.number])
    return closest.number if closest and not await _is_gone(context, closest) else None


def _closest(similar: Iterable[Similar]) -> Issue | None:
    return next((each.issue for each in similar if each.strong), None)


async def _is_gone(context: Context, match: Issue) -> bool:
    """Listings do not show deletions, and a strong match may be named in public."""
    return await context.optional(str(match.ref), is_gone(context.ports, match), False)


async def _read_news(context: Context, repository: Repository) -> bool:
    before = (await context.ports.history.status(repository)).sync
    budget = Budget(MAX_PAGES, lambda quota: (quota.remaining + 1) // 4 - 1)
    first = before.synced_at is None
    state = replace(before, edition=EDITION) if first else before
    reader = Reader(context.ports, repository, state, budget, progress=lambda _: None)
    await all_of([reader.read_newest("issues"), reader.read_newest("events"), reader.read_newest_comments()])
    # Read only what is new since the last catch-up. Older unread stretches are left to a sync.
    await reader.fill_gaps("issues", keeping=len(before.issues.gaps), leaving=1)
    await reader.fill_gaps("events", keeping=len(before.events.gaps))
    if first and reader.state.events.gaps:
        identity = await context.tracker.identity()
        await reader.note(wrote_before=identity is not None and identity.login.lower() in reader.bots)
    if reader.state.has_every_issue:
        # A few pages with each triage, so that a mirror gains its older comments even if nobody syncs it.
        await reader.fill_comment_gaps(leaving=0 if first else max(budget.pages - SIDE_BY_SIDE, 0))
    return True
