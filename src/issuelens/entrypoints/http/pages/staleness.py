"""Which of the listed proposals are stale. Only GitHub knows, so its answers are kept for a short while."""

import time
from collections.abc import Iterable
from contextlib import suppress

from issuelens.application.concurrency import all_of
from issuelens.application.inbox import staleness
from issuelens.application.lens import IssueLens
from issuelens.domain.errors import IssueLensError
from issuelens.domain.proposals import Proposal

_GOOD_FOR_SECONDS = 60
_RUNS_KEPT = 1000


class StalenessChecks:
    def __init__(self) -> None:
        self._answers: dict[str, tuple[float, str]] = {}

    async def check(self, lens: IssueLens, proposal: Proposal) -> str:
        """Asks GitHub afresh. Returns why the proposal is stale, or an empty string."""
        why = await staleness(lens, proposal)
        self._answers.pop(proposal.run_id, None)
        self._answers[proposal.run_id] = time.monotonic(), why
        if len(self._answers) > _RUNS_KEPT:
            del self._answers[next(iter(self._answers))]
        return why

    async def catch_up(self, lens: IssueLens, proposals: Iterable[Proposal]) -> None:
        async def attempt(proposal: Proposal) -> None:
            with suppress(IssueLensError):  # the proposal's own page says that it could not be checked
                await self.check(lens, proposal)

        await all_of(attempt(each) for each in proposals if self.is_due(each.run_id))

    def is_due(self, run_id: str) -> bool:
        return run_id not in self._answers or time.monotonic() - self._answers[run_id][0] > _GOOD_FOR_SECONDS

    def is_stale(self, run_id: str) -> bool:
        """What the last check found, without asking GitHub."""
        return run_id in self._answers and bool(self._answers[run_id][1])
