"""The whole sync. It leaves half the hourly quota to everything else, and goes on from there next time."""

import math
from collections.abc import Coroutine
from datetime import timedelta

from msgspec.structs import replace

from issuelens.application.concurrency import all_of
from issuelens.application.history.approvals import credit_approvals
from issuelens.application.history.reader import Budget, Reader
from issuelens.application.history.timelines import mend_threads, read_unlisted_events
from issuelens.application.ports import Ports
from issuelens.application.reading.issue import read_issue
from issuelens.domain.clock import now
from issuelens.domain.errors import NotFound
from issuelens.domain.history.mirror import EDITION, Feed, MirrorStatus, SyncState
from issuelens.domain.tracker.issues import Issue, Repository
from issuelens.ports.history import Progress

_SWEEP_EVERY = timedelta(days=7)
_ALWAYS_SWEEP_UP_TO = 500
_PAGE = 100
_KEPT_FOR_ISSUES = 200
"""Pages. Issues matter most, so the other listings leave these alone until all issues are read."""


async def sync_repository(
    ports: Ports,
    repository: Repository,
    *,
    progress: Progress = lambda _: None,
    max_pages: int | None = None,
    afresh: bool = False,
) -> MirrorStatus:
    """`afresh` reads everything again, and so finds every deleted or transferred issue at once."""
    status = await ports.history.status(repository)
    state = replace(SyncState(), wrote_before=status.sync.wrote_before) if afresh else status.sync
    if state.edition < EDITION:
        state = replace(state, issues=Feed(), events=Feed(), edition=EDITION)
    budget = Budget(max_pages or math.inf, lambda quota: quota.remaining - quota.limit / 2)
    if _sweep_is_due(status) and 2 * status.issues / _PAGE < budget.pages:
        state = replace(state, issues=Feed())
    from_the_top = state.issues.newest is None
    held = await ports.history.issues(repository) if from_the_top else []
    reader = Reader(ports, repository, state, budget, progress, patient=True)
    await reader.read_newest("issues")
    side_by_side = budget.allows(leaving=_KEPT_FOR_ISSUES)
    await all_of([reader.fill_gaps("issues"), *(_read_the_others(reader, _KEPT_FOR_ISSUES) if side_by_side else ())])
    if reader.state.has_every_issue and (from_the_top or state.swept_at is None):
        # A page can shift while it is being read, so absence from the listing is only a suspicion.
        missing = [issue for issue in held if issue.number not in reader.issues_read]
        checked = missing[: int(max(min(budget.pages, len(missing)), 0))]
        await ports.history.forget(repository, [each.number for each in checked if await is_gone(ports, each)])
        budget.pages -= len(checked)
        await reader.note(swept_at=now())
    if side_by_side:
        await all_of([reader.fill_gaps("events"), reader.fill_comment_gaps()])
    else:
        await all_of(_read_the_others(reader))
    await read_unlisted_events(ports, repository, reader, progress)
    await mend_threads(ports, repository, reader, before=state)
    await credit_approvals(ports, repository, reader, since=state.events.newest)
    progress(f"Indexing {repository.name}.")
    await ports.history.learn(repository, progress)
    return await ports.history.status(repository)


async def is_gone(ports: Ports, issue: Issue) -> bool:
    """Deleted, or transferred to another repository."""
    try:
        await read_issue(ports.tracker, issue.ref)
    except NotFound:
        return True
    return False


def _read_the_others(reader: Reader, leaving: int = 0) -> list[Coroutine[None, None, None]]:
    async def events() -> None:
        await reader.read_newest("events", divide=True)
        await reader.fill_gaps("events", leaving=leaving)

    async def comments() -> None:
        await reader.read_newest_comments()
        await reader.fill_comment_gaps(leaving=leaving)

    return [events(), comments()]


def _sweep_is_due(status: MirrorStatus) -> bool:
    """Whether to read all the issues again, which is the only way to find deleted and transferred ones."""
    swept_at = status.sync.swept_at
    overdue = swept_at is not None and now() - swept_at > _SWEEP_EVERY
    return status.sync.complete and (overdue or status.issues <= _ALWAYS_SWEEP_UP_TO)
