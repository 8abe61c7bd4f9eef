"""Finds the events that never arrived, since GitHub sends none twice by itself."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from issuelens.application.events.issue_loop.deciding import COMMANDS_EXPIRE_AFTER
from issuelens.application.events.queue.intake import Intake, merge_jobs
from issuelens.application.reading.paging import items
from issuelens.application.reading.policy import load_policy
from issuelens.domain.clock import now
from issuelens.domain.errors import NotFound
from issuelens.domain.events.queue import QueueItem
from issuelens.domain.events.tasks import Watch, comment_job, follow_up_job, opening_job, reopening_job
from issuelens.domain.text.strict_yaml import InvalidFile
from issuelens.domain.tracker.issues import Issue, Repository
from issuelens.ports.tracker import IssueFeed, TrackerReader

LONGEST_DOWNTIME = timedelta(days=7)
"""Older issues are left to a backlog triage."""
_OVERLAP = timedelta(minutes=5)
"""GitHub's listings can lag, and its clock is not ours. A job that is found twice is stored once."""
_MAX_MERGES = 1000


async def catch_up(intake: Intake, watch: Watch) -> str:
    started, tracker = now(), intake.lens.ports.tracker
    seen_until = (await intake.watchlist.seen_until()).get(watch)
    repository = await _find(tracker, watch.repository) if seen_until and intake.wants(watch) else None
    if not (seen_until and repository):
        await intake.unwatch(watch)
        return "The repository is not served any more."
    since = max(seen_until, started - LONGEST_DOWNTIME).replace(microsecond=0)  # GitHub's times are whole seconds
    find = _issue_jobs if watch.feed == "issues" else _merge_jobs
    jobs = await find(tracker, repository, since)
    for job in jobs:  # one by one, so that no delivery waits behind them
        await intake.jobs.submit([job])
    await intake.watchlist.advance(watch, started - _OVERLAP)
    with suppress(InvalidFile):  # each event on an issue reports an invalid policy already
        if watch.feed == "issues" and (await load_policy(tracker, repository.name)).config.follow_up.label:
            await intake.jobs.submit([follow_up_job(repository.name, started)])
    return f"Checked {len(jobs)} events."


async def _find(tracker: TrackerReader, name: str) -> Repository | None:
    try:
        return await tracker.repository(name)
    except NotFound:
        return None


async def _issue_jobs(feed: IssueFeed, repository: Repository, since: datetime) -> list[QueueItem]:
    listing = items(partial(feed.list_issues, repository.name, since=since))
    issues = {each.number: each async for each in listing if not each.is_pull_request}
    if not issues:  # a comment and a reopening both update their issue
        return []
    new = [each for _, each in sorted(issues.items()) if each.created_at >= since and each.state == "open"]
    comments = items(partial(feed.list_comments, repository.name, since=since))
    fresh = max(since, now() - COMMANDS_EXPIRE_AFTER)
    said = [
        comment_job(issues[each.issue_number].ref, each)
        async for each in comments
        if each.issue_number in issues and each.created_at >= fresh
    ]
    return [*map(opening_job, new), *await _reopening_jobs(feed, repository, issues, since), *filter(None, said)]


async def _reopening_jobs(
    feed: IssueFeed, repository: Repository, issues: dict[int, Issue], since: datetime
) -> list[QueueItem]:
    reopened = {number: each for number, each in issues.items() if each.state_reason == "reopened"}
    jobs = []
    if reopened:
        async for event in items(partial(feed.list_events, repository.name)):
            if event.at < since:
                break
            if event.kind == "reopened" and (issue := reopened.pop(event.issue_number, None)):
                jobs.append(reopening_job(issue, event.actor.login, event.id))
    return jobs


async def _merge_jobs(tracker: TrackerReader, repository: Repository, since: datetime) -> list[QueueItem]:
    name, branch = repository.name, repository.default_branch
    pulls = await tracker.merged_pull_requests(name, branch, since=since, limit=_MAX_MERGES)
    return await merge_jobs(tracker, name, sorted(pulls, key=lambda pull: pull.merged_at or since))
