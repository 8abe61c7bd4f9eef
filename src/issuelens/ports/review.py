"""What the inbox and its pages need from the store."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Protocol

from issuelens.domain.inbox.scorecard import Pick, Tally
from issuelens.domain.refs import IssueRef
from issuelens.domain.runs import RunStatus, RunSummary


class Scorecard(Protocol):
    """Records which of our picks people kept. It outlives the runs, so that a rejection stays final."""

    async def record(self, picks: Sequence[Pick]) -> None:
        """The newest record of each pick counts. Only a pick that was kept can become reversed."""

    async def rejected(self, issue: IssueRef) -> frozenset[tuple[str, str]]:
        """The picks that people rejected on this issue, each as its kind and its name."""

    async def tally(self, repository: str, since: date) -> list[Tally]: ...


class RunSearch(Protocol):
    async def find(
        self,
        text: str = "",
        *,
        repository: str = "",
        status: RunStatus | None = None,
        without: Collection[str] = (),
        before: datetime | None = None,
        limit: int = 50,
    ) -> list[RunSummary]:
        """Newest first. `text` is an issue, a run's id, or words that each occur in the summary.

        Runs of the roles in `without` are left out, unless they failed.
        """

    async def count_held(self, but: Collection[str] = ()) -> int: ...
