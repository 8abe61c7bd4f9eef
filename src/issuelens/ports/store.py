"""What must outlive a process, and what several processes share."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from issuelens.domain.effects.pace import Booking, Pace
from issuelens.domain.refs import IssueRef
from issuelens.domain.runs import Event, RunStatus, RunSummary
from issuelens.domain.tracker.issues import Comment, Issue


class RunLog(Protocol):
    async def append(self, summary: RunSummary, events: Sequence[Event]) -> None:
        """Stores the summary and adds the events, atomically."""

    async def summary(self, run_id: str) -> RunSummary:
        """Takes an id or a prefix that only one id has."""

    async def events(self, run_id: str) -> list[Event]: ...

    async def recent(
        self,
        *,
        repository: str | None = None,
        subject: str | None = None,
        status: RunStatus | None = None,
        role: str | None = None,
        limit: int = 20,
    ) -> list[RunSummary]:
        """Newest first."""


class Lease(Protocol):
    def fenced(self) -> AbstractAsyncContextManager[None]:
        """Wrap each write in this, since GitHub cannot refuse a late one from a process that has lost its lease.

        Raises `Conflict` if another process has taken over, and stops the write with `OutcomeUnknown` before one could.
        """


class Leases(Protocol):
    """How writers take turns, across processes and machines."""

    def lease(self, target: str) -> AbstractAsyncContextManager[Lease]:
        """Waits until nobody else holds `target`."""

    async def reserve_writes(self, pace: Pace, count: int) -> Booking:
        """Books a time for each of `count` writes, among those of all processes, if the pace allows it now."""


class Allowances(Protocol):
    async def admit(
        self,
        occasion: str,
        repository: str,
        author: str,
        *,
        commanded: bool = False,
        cause: Issue | Comment | None = None,
    ) -> None:
        """Counts one run, or raises `CapReached`. The same occasion counts once. An empty author has no cap.

        Commands have an allowance of their own. `cause` is the new issue or comment, if there is one.
        """


class Records(Protocol):
    async def restore(self, issue: IssueRef) -> None:
        """Puts the issue's recent runs into the run log, unless they are there already."""
