"""Finds what a push merged, from metadata alone. The action and the webhook both start here."""

from collections.abc import Sequence
from datetime import timedelta
from math import ceil

from issuelens.application.concurrency import all_of, together
from issuelens.domain.errors import Refused
from issuelens.domain.refs import IssueRef
from issuelens.domain.team_memory import pushes
from issuelens.domain.team_memory.pushes import Merges, Push
from issuelens.domain.team_memory.requests import MergedPull, objection_to_merge
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.tracker.pull_requests import PullRequest
from issuelens.ports.tracker import TrackerReader

_PAGE = 100
_ASKED_ONE_BY_ONE = 100
_NO_LIMIT = 10**6  # the tracker raises when it has too many to look through, whereas a limit would cut silently
_CLOCK_SKEW = timedelta(days=1)


async def discover_push(tracker: TrackerReader, push: Push) -> Merges:
    """The pull requests that a push merged. Raises rather than return an incomplete list."""
    source = await tracker.repository(push.repository.full_name)
    if not push.is_on_default_branch(source):
        return Merges(source)
    pushes.check_push(push, source)
    shas = await _commits(tracker, source, push)
    pulls = pushes.merged_by(shas, await _candidates(tracker, source, push, shas), source)
    # Last, so that a branch which is rewritten meanwhile is noticed.
    tip = await tracker.commit_sha(source.name, source.default_branch)
    if tip != push.after:
        pushes.check_still_on_branch(push, await tracker.compare(source.name, push.after, tip, per_page=1))
    return Merges(source, pulls, push, len(shas), tip)


async def discover_pull(tracker: TrackerReader, ref: IssueRef) -> Merges:
    async with together() as group:
        source = group.create_task(tracker.repository(ref.repository))
        pull = group.create_task(tracker.pull_request(ref))
    if objection := objection_to_merge(MergedPull(ref.number), pull.result(), source.result()):
        raise Refused(f"{ref}: {objection}")
    return Merges(source.result(), (pull.result(),))


async def _commits(tracker: TrackerReader, source: Repository, push: Push) -> list[str]:
    first = await tracker.compare(source.name, push.before, push.after, per_page=_PAGE)
    pushes.check_range(push, first)
    numbers = range(2, ceil(first.total_commits / _PAGE) + 1)
    rest = await all_of(tracker.compare(source.name, push.before, push.after, per_page=_PAGE, page=n) for n in numbers)
    return pushes.inventory(push, [first, *rest])


async def _candidates(
    tracker: TrackerReader, source: Repository, push: Push, shas: Sequence[str]
) -> Sequence[PullRequest]:
    if len(shas) <= _ASKED_ONE_BY_ONE:
        replies = await all_of(tracker.pull_requests_of_commit(source.name, sha) for sha in shas)
        return [pull for reply in replies for pull in reply]
    # A workflow's token has 1,000 requests an hour. Whatever this push merged was merged after its base was made.
    ends = await all_of(tracker.commit(source.name, sha, per_page=1) for sha in (push.before, push.after))
    since = min(commit.at for commit in ends) - _CLOCK_SKEW
    return await tracker.merged_pull_requests(source.name, source.default_branch, since=since, limit=_NO_LIMIT)
