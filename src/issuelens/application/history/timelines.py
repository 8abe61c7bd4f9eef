"""What the repository-wide listings cannot tell, and a sync therefore reads issue by issue."""

from functools import partial

from msgspec.structs import replace

from issuelens.application.concurrency import all_of
from issuelens.application.history.reader import Reader
from issuelens.application.ports import Ports
from issuelens.domain.errors import LimitExceeded, NotFound
from issuelens.domain.history.mirror import SyncState, Thread, Unlisted, marks_in_events
from issuelens.domain.tracker.issues import Issue, Repository, Timeline
from issuelens.ports.history import Progress

_REPORT_EVERY = 100


async def read_unlisted_events(ports: Ports, repository: Repository, reader: Reader, progress: Progress) -> None:
    """Newest first. An open issue with no label or assignee has nothing to learn from, and is passed over."""
    if (unlisted := reader.state.unlisted) is None or not reader.state.has_every_issue:
        return
    left = [
        issue
        for issue in reversed(await ports.history.issues(repository))
        if issue.created_at <= unlisted.created_before and (issue.labels or issue.assignees or issue.state == "closed")
        if unlisted.read_down_to is None or issue.number < unlisted.read_down_to
    ]
    while left and (width := reader.width()):
        batch, left = left[:width], left[width:]
        timelines = await all_of(_timeline(ports, reader, issue) for issue in batch)
        marks = list(marks_in_events(event for each in timelines if each for event in each.events))
        await reader.save(partial(replace, unlisted=Unlisted(unlisted.created_before, batch[-1].number)), marks=marks)
        if len(left) % _REPORT_EVERY < width:
            progress(f"GitHub lists only the newest events; reading those of {len(left):,} older issues one by one.")
    if not left:
        await reader.note(unlisted=None)


async def mend_threads(ports: Ports, repository: Repository, reader: Reader, before: SyncState) -> None:
    """Reads the issues whose count of comments differs from the mirror's.

    No listing shows that a comment was deleted, nor the old comments of an issue that was just transferred here.
    """
    odd = [
        each
        for each in await ports.history.threads(repository, reader.issues_read)
        if (surplus := len(each.remarks) - each.issue.comment_count)
        if surplus > 0 or (each.issue.state == "open" and before.has_every_comment and reader.state.has_every_comment)
    ]

    async def mend(thread: Thread) -> None:
        if timeline := await _timeline(ports, reader, thread.issue):
            # If the issue has been transferred away meanwhile, these are another repository's comments.
            here = [each for each in timeline.comments if each.url.startswith(f"{thread.issue.url}#")]
            await ports.history.remember(repository, comments=here)
            deleted = {each.id for each in thread.remarks} - {each.id for each in timeline.comments}
            await ports.history.forget_comments(repository, thread.issue.number, deleted)

    while odd and (width := reader.width()):
        batch, odd = odd[:width], odd[width:]
        await all_of(map(mend, batch))


async def _timeline(ports: Ports, reader: Reader, issue: Issue) -> Timeline | None:
    """None for an issue that has gone, or that is too long to read. Neither may stop the sync for good."""
    reader.budget.pages -= 1
    try:
        return await reader.ask(lambda: ports.tracker.timeline(issue.ref))
    except (NotFound, LimitExceeded):
        return None
