"""One job for each merged pull request, so that each is recorded, deferred or parked by itself."""

from collections.abc import Sequence

from issuelens.application.reading.policy import load_policy
from issuelens.domain.events.queue import QueueItem
from issuelens.domain.events.tasks import RecordMerge, merge_job
from issuelens.domain.team_memory.access import wiki_named_by
from issuelens.domain.team_memory.requests import MergedPull
from issuelens.domain.tracker.pull_requests import PullRequest
from issuelens.ports.tracker import TrackerReader


async def merge_jobs(
    tracker: TrackerReader, repository: str, pulls: Sequence[PullRequest], actor: str = ""
) -> list[QueueItem]:
    """They queue behind those of every repository that shares the wiki."""
    if not pulls:
        return []
    wiki = wiki_named_by((await load_policy(tracker, repository)).config) or repository
    merges = (MergedPull(pull.number, pull.merge_commit_sha or "") for pull in pulls)
    return [merge_job(RecordMerge(repository, merge, actor), wiki) for merge in merges]
