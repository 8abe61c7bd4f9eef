"""Reads an issue's suggestions, and tells a closing that went stale from one that a maintainer rejected."""

from datetime import datetime

from msgspec.structs import replace

from issuelens.application.concurrency import all_of
from issuelens.domain.chat.commands import MENTION
from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.suggestions import Suggested
from issuelens.ports.tracker import TrackerReader


async def read_suggestions(tracker: TrackerReader, ref: IssueRef) -> tuple[Suggested, ...] | None:
    """GitHub lists both as dismissed. One that a bot took back after new activity is given as invalidated.

    With a personal token the account is a maintainer's too, so there every dismissal counts as a rejection.
    """

    async def judged(each: Suggested) -> Suggested:
        by_a_bot = each.author and each.author.is_bot
        went_stale = by_a_bot and each.withdrawn_at and await is_overtaken(tracker, ref, each, each.withdrawn_at)
        return replace(each, state="invalidated") if went_stale else each

    listed = await tracker.suggestions(ref)
    return listed and tuple(await all_of(map(judged, listed)))


async def is_overtaken(tracker: TrackerReader, ref: IssueRef, suggested: Suggested, until: datetime) -> bool:
    """Whether a person commented or edited the issue while it waited. An `undo` is a rejection, and does not count."""

    def is_meanwhile(at: datetime) -> bool:
        return suggested.made_at is not None and suggested.made_at <= at <= until

    comments = (await tracker.timeline(ref)).comments
    if said := [each.body for each in comments if is_meanwhile(each.created_at) and not each.author.is_robot]:
        return f"{MENTION}undo" not in said[-1]
    edit = await tracker.last_edit(ref)
    return edit is not None and is_meanwhile(edit.at)
