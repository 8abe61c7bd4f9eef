"""Turns webhook deliveries into queued jobs, and remembers which repositories send them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

from issuelens.application.lens import IssueLens
from issuelens.application.reading.policy import load_policy
from issuelens.domain.clock import now
from issuelens.domain.events.queue import QueueItem
from issuelens.domain.events.tasks import Delivery, Feed, RecordMerge, Watch, catch_up_job, merge_job
from issuelens.domain.refs import matches_any
from issuelens.domain.team_memory.access import wiki_named_by
from issuelens.domain.team_memory.requests import MergedPull
from issuelens.domain.tracker.pull_requests import PullRequest
from issuelens.ports.queue import Queue, Watchlist
from issuelens.ports.tracker import TrackerReader


@dataclass
class Intake:
    lens: IssueLens
    jobs: Queue
    watchlist: Watchlist
    memory_repositories: tuple[str, ...] = ()
    """Patterns of the repositories whose merges go into team memory."""
    _watched: set[Watch] = field(default_factory=set)

    def wants(self, watch: Watch) -> bool:
        opted_in = watch.feed == "issues" or matches_any(self.memory_repositories, watch.repository)
        return opted_in and matches_any(self.lens.options.repositories, watch.repository)

    async def accept(self, delivery: Delivery) -> QueueItem | None:
        """The job, once it is stored. None if there is nothing to do."""
        for name in delivery.departed:
            for feed in get_args(Feed):
                await self.unwatch(Watch.of(name, feed))
        wanted = set(filter(self.wants, delivery.watches))
        for watch in wanted - self._watched:
            await self.watchlist.add(watch)
            self._watched.add(watch)
        if not wanted:
            return None
        if jobs := list(filter(None, (delivery.for_history, delivery.job))):
            await self.jobs.submit(jobs)
        return delivery.job

    async def unwatch(self, watch: Watch) -> None:
        await self.watchlist.remove(watch)
        self._watched.discard(watch)

    async def look_for_missed(self) -> None:
        """Queues a search for missed events in each repository that has sent some. A first start finds none."""
        self._watched = set(await self.watchlist.seen_until())
        for watch in list(self._watched):
            await self.jobs.submit([catch_up_job(watch, now())])


async def merge_jobs(
    tracker: TrackerReader, repository: str, pulls: Sequence[PullRequest], actor: str = ""
) -> list[QueueItem]:
    """One job for each merge. Jobs for the same wiki run in order, whichever repository they come from."""
    if not pulls:
        return []
    wiki = wiki_named_by((await load_policy(tracker, repository)).config) or repository
    merges = (MergedPull(pull.number, pull.merge_commit_sha or "") for pull in pulls)
    return [merge_job(RecordMerge(repository, merge, actor), wiki) for merge in merges]
