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
from issuelens.domain.history.mirror import IMPORTED, MirrorStatus, Thread
from issuelens.domain.policy import Config
from issuelens.domain.tracker.issues import Repository


async def read_attention(context: Context, repository: Repository, waiting_label: str | None = None) -> Attention:
    """`waiting_label` replaces policy's `follow_up.label`. An import has no policy."""
    config = Config(version=1)
    async with together() as group:
        threads = group.create_task(open_threads(context, repository))
        if repository.host != IMPORTED:
            config = (await load_policy(context.tracker, repository.name)).config
    label = waiting_label or config.follow_up.label
    report = await asyncio.to_thread(whose_turn, repository.name, threads.result(), now(), label)
    return replace(report, notes=tuple(context.notes))


async def open_threads(context: Context, repository: Repository) -> list[Thread]:
    """The open issues with their comments, after reading the latest changes into the mirror."""
    history, status = context.ports.history, await catch_up(context, repository)
    still_open = [each.number for each in await history.issues(repository) if each.state == "open"]
    threads = [_shown(context, each, status) for each in await history.threads(repository, still_open)]
    if unread := sum(each.lacks_comments for each in threads):
        context.note(f"The history lacks comments on {unread:,} of the open issues, so their turn is not known.")
    return threads


def _shown(context: Context, thread: Thread, status: MirrorStatus) -> Thread:
    # GitHub also counts comments that it hides, such as a spammer's, and those will never arrive.
    is_whole = thread.remarks and (status.imported or status.sync.has_every_comment)
    count = len(thread.remarks) if is_whole else thread.issue.comment_count
    # The title is redacted now, since Markdown's escapes would disguise a secret later.
    return replace(thread, issue=replace(thread.issue, title=context.redacted(thread.issue.title), comment_count=count))
