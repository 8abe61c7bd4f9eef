"""Records a run as it happens."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from issuelens.domain.clock import now
from issuelens.domain.errors import IssueLensError
from issuelens.domain.runs import SIGN_OF_LIFE_EVERY, Event, Failed, ModelCalled, Proposed, RunSummary, Settled
from issuelens.ports.store import RunLog

Watcher = Callable[[RunSummary, Event], None]
"""Sees each event at once, so it must not block."""
_MAX_TITLE = 256  # GitHub's own limit


class Run:
    """Events reach the watchers at once, and the log at the next `save`."""

    def __init__(self, summary: RunSummary, log: RunLog, watchers: Sequence[Watcher]) -> None:
        self.summary = summary
        self._log = log
        self._watchers = watchers
        self._unsaved: list[Event] = []
        self._storing = asyncio.Lock()

    def record(self, event: Event) -> None:
        self.summary = _advanced(self.summary, event)
        self._unsaved.append(event)
        for watch in self._watchers:
            watch(self.summary, event)

    def set_title(self, title: str) -> None:
        self.summary = replace(self.summary, title=title[:_MAX_TITLE])

    async def save(self, *events: Event) -> None:
        for event in events:
            self.record(event)
        unsaved, self._unsaved = self._unsaved, []
        if unsaved:
            async with self._storing:
                await self._log.append(self.summary, unsaved)

    @contextmanager
    def under_way(self) -> Iterator[None]:
        """Updates the run's time in the log at intervals, so that others can tell that its process is alive."""
        signs = asyncio.create_task(self._give_signs_of_life())
        try:
            yield
        finally:
            signs.cancel()

    async def stored_events(self) -> list[Event]:
        return await self._log.events(self.summary.id)

    async def _give_signs_of_life(self) -> None:
        async def give() -> None:
            async with self._storing:
                with suppress(IssueLensError):  # the run meets the same failure, and reports it
                    await self._log.append(replace(self.summary, updated_at=now()), ())

        while True:
            await asyncio.sleep(SIGN_OF_LIFE_EVERY.total_seconds())
            await asyncio.shield(give())  # if cancelled midway, it could overwrite the run's final status


def _advanced(summary: RunSummary, event: Event) -> RunSummary:
    summary = replace(summary, updated_at=event.at)
    match event:
        case ModelCalled(usage=usage):
            tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
            return replace(summary, model_calls=summary.model_calls + 1, tokens=summary.tokens + tokens)
        case Proposed(proposal=proposal):
            headline = ", ".join(effect.summary for effect in proposal.effects) or proposal.answer.partition("\n")[0]
            return replace(summary, headline=headline[:200])
        case Failed(message=message):
            return replace(summary, headline=message[:200])
        case Settled(status=status):
            return replace(summary, status=status)
    return summary
