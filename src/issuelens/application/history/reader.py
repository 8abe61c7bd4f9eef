"""Reads repository-wide listings into the mirror. Each page is stored with how far it got, so a kill loses nothing."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import Any, Literal, TypeVar

from msgspec.structs import replace

from issuelens.application.concurrency import all_of
from issuelens.application.ports import Ports
from issuelens.domain.clock import now
from issuelens.domain.errors import RateLimited
from issuelens.domain.history.mirror import Feed, Gap, Mark, SyncState, Unlisted, marks_in_comments, marks_in_events
from issuelens.domain.history.stretches import Stretch, rest_of, resume_from
from issuelens.domain.inbox.scorecard import picks_reversed
from issuelens.domain.tracker.issues import Comment, Issue, IssueEvent, Repository
from issuelens.ports.history import Progress
from issuelens.ports.tracker import Page, Quota

T = TypeVar("T")
Listing = Literal["issues", "events"]
SIDE_BY_SIDE = 4
"""Pages of one listing that are asked for at once, until GitHub says that this is too fast."""
_LONGEST_PAUSE_SECONDS, _MAX_PAUSES = 120, 10
_REPORT_EVERY = 10


class Budget:
    """How many more pages may be read. `allowance` says what a quota can spare."""

    def __init__(self, pages: float, allowance: Callable[[Quota], float]) -> None:
        self.pages = pages
        self._allowance = allowance
        self._in_flight = 0

    def allows(self, *, leaving: float = 0) -> bool:
        return self.pages >= 1 + leaving

    async def spend(self, request: Awaitable[Page[Any]]) -> Page[Any]:
        self.pages -= 1
        self._in_flight += 1
        try:
            page = await request
        finally:
            self._in_flight -= 1
        if page.quota:
            self.pages = min(self.pages, self._allowance(page.quota) - self._in_flight)
        return page


class Reader:
    """The three listings may be read at the same time, each by one caller. A `patient` one waits out a short limit."""

    def __init__(
        self,
        ports: Ports,
        repository: Repository,
        state: SyncState,
        budget: Budget,
        progress: Progress,
        *,
        patient: bool = False,
    ) -> None:
        self.state = state
        self.budget = budget
        self.issues_read: set[int] = set()
        self.bots: set[str] = set()
        """Those that labelled or assigned, in the events read."""
        self._ports = ports
        self._repository = repository
        self._progress = progress
        self._pages = 0
        self._width = SIDE_BY_SIDE
        self._pauses_left = _MAX_PAUSES * patient
        self._saving = asyncio.Lock()

    async def read_newest(self, listing: Listing, *, divide: bool = False) -> None:
        """Reads the newest page, and records what remains unread as a gap. `divide` makes several, to read at once."""
        feed: Feed = getattr(self.state, listing)
        if not self.budget.allows():
            return
        pages = [first := await self._page(listing, None, feed.newest)]
        if divide and feed.newest is None and self.budget.allows(leaving=len(first.further)):
            pages += [each for each in await all_of(self._page(listing, at) for at in first.further) if each.items]
        # Each part ends at the time at which the next began, so nothing is lost when new items shift the pages.
        ends = [*(_time(page.items[0]) for page in pages[1:]), feed.newest]
        gaps = tuple(gap for page, end in zip(pages, ends, strict=True) for gap in _rest(page, end))
        # A time in the future would hide everything up to it.
        newest = min(max(map(_time, first.items)), now()) if first.items else feed.newest
        items = [item for page in pages for item in page.items]
        await self._store(listing, items, feed.newest, lambda feed: Feed(newest, gaps + feed.gaps))

    async def fill_gaps(self, listing: Listing, *, leaving: float = 0, keeping: int = 0) -> None:
        """Newest first, until `keeping` gaps remain, or only `leaving` pages of the budget."""
        while len(gaps := getattr(self.state, listing).gaps) > keeping and self.budget.allows(leaving=leaving):
            await all_of(self._read_gap(listing, gap) for gap in gaps[: len(gaps) - keeping][: self.width(leaving)])

    async def read_newest_comments(self) -> None:
        """Reads one page of new comments, and records the rest as a gap."""
        if self.budget.allows():
            stretch = Stretch(self.state.comments_since, now())
            page = await self._comments(stretch)
            rest = rest_of(stretch, page.items, page.next)
            since = resume_from(stretch, page.items, more=bool(rest))
            await self._store_comments(
                page, lambda state: replace(state, comments_since=since, comment_gaps=rest + state.comment_gaps)
            )

    async def fill_comment_gaps(self, *, leaving: float = 0) -> None:
        """Reads several gaps at once. If there are too few for that, a long one is split in two."""
        while self.state.comment_gaps and self.budget.allows(leaving=leaving):
            await all_of(map(self._read_stretch, self.state.comment_gaps[: self.width(leaving)]))

    def width(self, leaving: float = 0) -> int:
        """How many requests may go out at once."""
        return int(max(min(self._width, self.budget.pages - leaving), 0))

    async def save(
        self,
        advance: Callable[[SyncState], SyncState],
        issues: Sequence[Issue] = (),
        marks: Sequence[Mark] = (),
        comments: Sequence[Comment] = (),
    ) -> None:
        """Stores a page with the new state. Saves take turns, so the state never counts a page that was not stored."""
        async with self._saving:
            state = advance(self.state)
            await self._ports.history.remember(self._repository, issues, marks, state, comments=comments)
            self.state = state

    async def note(self, **fields: Any) -> None:
        """Stores these fields of the state."""
        await self.save(lambda state: replace(state, **fields))

    async def ask(self, request: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                return await request()
            except RateLimited as limit:
                if not (self._pauses_left and limit.retry_after and limit.retry_after <= _LONGEST_PAUSE_SECONDS):
                    raise
                self._width, self._pauses_left = 1, self._pauses_left - 1
                self._progress(f"GitHub asks for a pause; going on more slowly in {limit.retry_after:.0f} s.")
                await asyncio.sleep(limit.retry_after)

    async def _read_gap(self, listing: Listing, gap: Gap) -> None:
        page = await self._page(listing, gap.cursor)
        if page.cut_off:
            await self.note(unlisted=Unlisted(min(map(_time, page.items), default=now())))
        rest = _rest(page, gap.down_to)
        await self._store(listing, page.items, None, lambda feed: Feed(feed.newest, _swapped(feed.gaps, gap, rest)))

    async def _read_stretch(self, stretch: Stretch) -> None:
        page = await self._comments(stretch)

        def advance(state: SyncState) -> SyncState:
            rest = rest_of(stretch, page.items, page.next, may_halve=len(state.comment_gaps) < self._width)
            return replace(state, comment_gaps=_swapped(state.comment_gaps, stretch, rest))

        await self._store_comments(page, advance)

    async def _comments(self, stretch: Stretch) -> Page[Comment]:
        name = self._repository.name
        return await self._spend(
            lambda: self._ports.tracker.list_comments(name, since=stretch.since, cursor=stretch.cursor)
        )

    async def _page(self, listing: Listing, cursor: str | None, since: datetime | None = None) -> Page[Any]:
        tracker, name = self._ports.tracker, self._repository.name
        if listing == "issues":
            return await self._spend(lambda: tracker.list_issues(name, since=since, cursor=cursor))
        return await self._spend(lambda: tracker.list_events(name, cursor=cursor))

    async def _spend(self, request: Callable[[], Awaitable[Page[Any]]]) -> Page[Any]:
        page = await self.budget.spend(self.ask(request))
        self._pages += 1
        if self._pages % _REPORT_EVERY == 0:
            self._progress(f"Read {self._pages:,} pages of {self._repository.name}.")
        return page

    async def _store_comments(self, page: Page[Comment], advance: Callable[[SyncState], SyncState]) -> None:
        marks = list(marks_in_comments(page.items, self._repository.name))
        await self.save(advance, marks=marks, comments=page.items)

    async def _store(
        self, listing: Listing, items: Sequence[Any], since: datetime | None, advance: Callable[[Feed], Feed]
    ) -> None:
        if listing == "issues":
            self.issues_read.update(each.number for each in items)
            await self.save(lambda state: replace(state, issues=advance(state.issues), synced_at=now()), items)
            return
        marks = list(marks_in_events(each for each in items if since is None or each.at >= since))
        self.bots.update(mark.actor.lower() for mark in marks if mark.standing == "automation")
        if scorecard := self._ports.scorecard:
            await scorecard.record(list(picks_reversed(self._repository.name, marks)))
        await self.save(lambda state: replace(state, events=advance(state.events)), marks=marks)


def _swapped(gaps: tuple[T, ...], read: T, rest: tuple[T, ...]) -> tuple[T, ...]:
    place = gaps.index(read)
    return gaps[:place] + rest + gaps[place + 1 :]


def _time(item: Issue | IssueEvent) -> datetime:
    return item.updated_at if isinstance(item, Issue) else item.at


def _rest(page: Page[Any], down_to: datetime | None) -> tuple[Gap, ...]:
    arrived = down_to is not None and any(_time(item) < down_to for item in page.items)
    return () if arrived or page.next is None else (Gap(page.next, down_to),)
