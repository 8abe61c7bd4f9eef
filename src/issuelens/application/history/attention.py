"""Reads whose turn it is from a repository's mirror."""

import asyncio

from msgspec.structs import replace

from issuelens.application.concurrency import together
from issuelens.application.context import Context
from issuelens.application.history.catch_up import catch_up
from issuelens.application.reading.policy import load_policy
from issuelens.domain.attention.report import Attention
from issuelens.domain.attention.turns import whose_turn
from issuelens.domain.clock import now
from issuelens.domain.history.mirror import IMPORTED
from issuelens.domain.policy import Config
from issuelens.domain.tracker.issues import Repository


async def read_attention(context: Context, repository: Repository, waiting_label: str | None = None) -> Attention:
    """`waiting_label` replaces policy's `follow_up.label`. An import has no policy."""
    history, config = context.ports.history, Config(version=1)
    async with together() as group:
        group.create_task(catch_up(context, repository))
        if repository.host != IMPORTED:
            config = (await load_policy(context.tracker, repository.name)).config
    still_open = [each.number for each in await history.issues(repository) if each.state == "open"]
    threads = await history.threads(repository, still_open)
    if unread := sum(bool(each.issue.comment_count) and not each.remarks for each in threads):
        context.note(f"The comments of {unread:,} open issues are not in the history, so their turn is not known.")
    # Titles are redacted now, since Markdown's escapes would disguise a secret later.
    threads = [replace(each, issue=replace(each.issue, title=context.redacted(each.issue.title))) for each in threads]
    label = waiting_label or config.follow_up.label
    report = await asyncio.to_thread(whose_turn, repository.name, threads, now(), label)
    return replace(report, notes=tuple(context.notes))
