"""Runs that other processes kept, where no database lasts."""

from typing import Protocol

from issuelens.domain.refs import IssueRef


class Records(Protocol):
    async def restore(self, issue: IssueRef) -> None:
        """Puts the issue's recent runs into the run log, unless they are there already."""
