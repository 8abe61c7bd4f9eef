"""GitHub may record a label under a bot's name although a maintainer chose it. A sync gives it back to them.

This needs no record of our runs, so it also works in Actions, where only a sync's database is kept.
"""

from collections.abc import Sequence
from datetime import datetime

from issuelens.application.concurrency import all_of
from issuelens.application.history.reader import Reader
from issuelens.application.ports import Ports
from issuelens.domain.history.mirror import Thread
from issuelens.domain.inbox.approvals import as_a_persons, automated_marks, was_approved, was_commanded
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.tracker.suggestions import Suggested

_MAX_ISSUES_ASKED_ABOUT = 200


async def credit_approvals(ports: Ports, repository: Repository, reader: Reader, since: datetime | None) -> None:
    """Credits maintainers with what a bot set after `since` at their word, on the issues that were just read."""
    if not reader.bots:
        return
    threads = await ports.history.threads(repository, reader.issues_read)
    automated = [each for each in reversed(threads) if automated_marks(each, since)]
    suggestions = await _suggestions_on(ports, reader, automated[:_MAX_ISSUES_ASKED_ABOUT])
    us = await ports.tracker.identity() if automated else None
    marks = [
        as_a_persons(mark)
        for thread in automated
        for mark in automated_marks(thread, since)
        if was_commanded(mark, thread, us.login if us else "") or was_approved(mark, suggestions.get(mark.number, ()))
    ]
    if marks:
        await ports.history.remember(repository, marks=marks)


async def _suggestions_on(ports: Ports, reader: Reader, threads: Sequence[Thread]) -> dict[int, Sequence[Suggested]]:
    """One request for each issue. Where the feature is off, the first is the only one."""

    async def listed(thread: Thread) -> Sequence[Suggested] | None:
        reader.budget.pages -= 1
        return await reader.ask(lambda: ports.tracker.suggestions(thread.issue.ref))

    found: dict[int, Sequence[Suggested]] = {}
    while threads and (width := min(reader.width(), len(found) + 1)):
        batch, threads = threads[:width], threads[width:]
        answers = zip(batch, await all_of(map(listed, batch)), strict=True)
        found |= {thread.issue.number: each for thread, each in answers if each is not None}
        if not found:
            break
    return found
