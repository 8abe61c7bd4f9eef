"""Lists the issues updated in a period, and counts their comments and reactions in as few requests as it can."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Literal

from msgspec.structs import replace

from issuelens.application.concurrency import map_at_once
from issuelens.application.context import Context
from issuelens.application.history import catch_up
from issuelens.application.reading.paging import items, pages
from issuelens.domain.criticals.heat import Activity, Criteria, count_reports, with_comments
from issuelens.domain.errors import LimitExceeded
from issuelens.domain.tracker.issues import Comment, Issue, Repository

MAX_ISSUES = 2500
_AT_ONCE = 8
_ISSUES_WORTH_A_PAGE = 4
"""Listing a repository's comments may save a request for each issue, so one page is risked for this many."""


async def list_window(context: Context, repository: Repository, criteria: Criteria, since: datetime) -> list[Issue]:
    issues: dict[int, Issue] = {}
    state: Literal["all", "open"] = "all" if criteria.include_closed else "open"
    async for page in pages(partial(context.tracker.list_issues, repository.name, state=state, since=since)):
        issues.update({each.number: each for each in page.items if not each.is_pull_request})
        if len(issues) > MAX_ISSUES:
            raise LimitExceeded(f"Over {MAX_ISSUES:,} issues were updated in that period; choose a shorter one.")
    return list(issues.values())


async def measure(
    context: Context, repository: Repository, issues: Sequence[Issue], criteria: Criteria, since: datetime
) -> list[Activity]:
    """Gathers each issue's activity, cheapest source first, and stops once it is clear whether the issue is hot."""
    known = {issue.number: Activity(issue) for issue in issues}

    def undecided() -> list[Activity]:
        return [each for each in known.values() if each.is_undecided(criteria)]

    async def add_listed_comments(wanted_for: Sequence[Activity], start: datetime, spare_pages: int = 0) -> None:
        max_pages = len(wanted_for) // _ISSUES_WORTH_A_PAGE + spare_pages
        for number, comments in (await _list_comments(context, repository, start, max_pages)).items():
            if number in known:
                known[number] = replace(known[number], comments=with_comments(known[number].comments, comments))

    async def settle(activity: Activity) -> None:
        ref = activity.issue.ref
        if activity.unread:
            activity = replace(activity, comments=(await context.tracker.timeline(ref)).comments, all_comments=True)
        if activity.is_undecided(criteria) and activity.issue.thumbs_up:
            activity = replace(activity, reactions=await context.tracker.reactions(ref))
        known[ref.number] = activity

    # The model needs the recent comments too, since they hold the workarounds.
    if discussed := [each for each in known.values() if each.unread]:
        await add_listed_comments(discussed, since, spare_pages=1)
    if candidates := [each.issue for each in undecided()]:
        await context.optional("History", catch_up(context, repository), None)
        await context.ports.history.remember(repository, issues)
        similar = await context.ports.history.similar_to_each(repository, candidates)
        for issue in candidates:
            known[issue.number] = replace(known[issue.number], reports=count_reports(issue, similar[issue.number]))
    if older := [each for each in undecided() if each.unread]:
        await add_listed_comments(older, min(each.issue.created_at for each in older))
    await map_at_once(_AT_ONCE, settle, undecided())
    return list(known.values())


async def _list_comments(
    context: Context, repository: Repository, since: datetime, max_pages: int
) -> dict[int, list[Comment]]:
    comments = defaultdict(list)
    async for comment in items(partial(context.tracker.list_comments, repository.name, since=since), max_pages):
        comments[comment.issue_number].append(comment)
    return comments
