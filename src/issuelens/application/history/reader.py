"""Reads repository-wide listings into the mirror. Each page is stored with how far it got, so a kill loses nothing."""

import math
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import Any, Literal

from msgspec.structs import replace

from issuelens.application.ports import Ports
from issuelens.domain.clock import now
from issuelens.domain.history.mirror import Feed, Gap, Mark, SyncState, marks_in_comments, marks_in_events
from issuelens.domain.inbox.scorecard import picks_reversed
from issuelens.domain.tracker.issues import Issue, IssueEvent, Repository
from issuelens.ports.history import Progress
from issuelens.ports.tracker import Page, Quota

Listing = Literal["issues", "events"]
_REPORT_EVERY = 10


class Budget:
    """How many more pages may be read. `allowance` says what a quota can spare."""

    def __init__(self, pages: float, allowance: Callable[[Quota], float]) -> None:
        self.pages = pages
        self._allowance = allowance

    def spend(self, page: Page[Any]) -> None:
        self.pages = min(self.pages - 1, self._allowance(page.quota) if page.quota else math.inf)


class Reader:
    def __init__(
        self, ports: Ports, repository: Repository, state: SyncState, budget: Budget, progress: Progress
    ) -> None:
        self.state = state
        self.budget = budget
        self.issues_read: set[int] = set()
        self.saw_outcomes = False
        self.saw_closings = False
        self.bots: set[str] = set()
        """Those that labelled or assigned, in the events read."""
        self._ports = ports
        self._repository = repository
        self._progress = progress
        self._pages = 0

    async def read_newest(self, listing: Listing, *, leaving: int = 0) -> None:
        """Down to what was read before. What the budget does not reach becomes a gap."""
        feed: Feed = getattr(self.state, listing)
        if self.budget.pages < 1:
            return
        page = await self._page(listing, None, feed.newest)
        # A time in the future would hide everything up to it.
        newest = min(max(map(_time, page.items)), now()) if page.items else feed.newest
        rest = _rest(page, feed.newest)
        await self._store(listing, page, Feed(newest, rest + feed.gaps))
        await self.fill_gaps(listing, leaving=leaving, keeping=len(feed.gaps))

    async def fill_gaps(self, listing: Listing, *, leaving: int = 0, keeping: int = 0) -> None:
        while len((feed := getattr(self.state, listing)).gaps) > keeping and self.budget.pages >= 1 + leaving:
            gap = feed.gaps[0]
            page = await self._page(listing, gap.cursor)
            await self._store(listing, page, Feed(feed.newest, _rest(page, gap.down_to) + feed.gaps[1:]))

    async def read_comments(self) -> None:
        name, since, cursor = self._repository.name, self.state.comments_to, None
        while self.budget.pages >= 1:
            page = await self._spend("comments", self._ports.tracker.list_comments(name, since=since, cursor=cursor))
            reached = min(page.items[-1].updated_at, now()) if page.items else self.state.comments_to
            marks = list(marks_in_comments(page.items, name))
            await self.save(marks=marks, comments_to=reached, comments_complete=page.next is None)
            if (cursor := page.next) is None:
                return

    async def save(self, issues: Sequence[Issue] = (), /, marks: Sequence[Mark] = (), **progress: Any) -> None:
        """`progress` are fields of the state."""
        self.state = replace(self.state, **progress)
        await self._ports.history.remember(self._repository, issues, marks, self.state)

    async def _page(self, listing: Listing, cursor: str | None, since: datetime | None = None) -> Page[Any]:
        tracker, name = self._ports.tracker, self._repository.name
        if listing == "issues":
            return await self._spend(listing, tracker.list_issues(name, since=since, cursor=cursor))
        return await self._spend(listing, tracker.list_events(name, cursor=cursor))

    async def _spend(self, what: str, request: Awaitable[Page[Any]]) -> Page[Any]:
        page = await request
        self.budget.spend(page)
        self._pages += 1
        if self._pages % _REPORT_EVERY == 0:
            self._progress(f"Read {self._pages:,} pages of {self._repository.name}; now its {what}.")
        return page

    async def _store(self, listing: Listing, page: Page[Any], feed: Feed) -> None:
        if listing == "events":
            marks = list(marks_in_events(page.items))
            self.bots.update(mark.actor.lower() for mark in marks if mark.standing == "automation")
            if scorecard := self._ports.scorecard:
                await scorecard.record(list(picks_reversed(self._repository.name, marks)))
            await self.save(marks=marks, events=feed)
            return
        issues = [each for each in page.items if not each.is_pull_request]
        self.issues_read.update(each.number for each in issues)
        self.saw_outcomes |= any(each.labels or each.assignees or each.state_reason for each in issues)
        self.saw_closings |= any(each.state == "closed" and each.comment_count for each in issues)
        await self.save(issues, issues=feed, synced_at=now())


def _time(item: Issue | IssueEvent) -> datetime:
    return item.updated_at if isinstance(item, Issue) else item.at


def _rest(page: Page[Any], down_to: datetime | None) -> tuple[Gap, ...]:
    arrived = down_to is not None and any(_time(item) < down_to for item in page.items)
    return () if arrived or page.next is None else (Gap(page.next, down_to),)
