"""A mirror of a repository's issues, and what can be learned from it."""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from issuelens.domain.history.advice import Advice, Similar
from issuelens.domain.history.backtest import Backtest, Case
from issuelens.domain.history.mirror import Mark, MirrorStatus, SyncState, Thread
from issuelens.domain.search.words import Searchable
from issuelens.domain.tracker.issues import Comment, Issue, Repository

Progress = Callable[[str], None]
"""Takes a sentence for whoever waits. One that counts, as in "200 of 900", can be shown as a bar."""


class Mirror(Protocol):
    """Keyed by host and repository id, so a rename loses nothing. Each write is atomic."""

    async def remember(
        self,
        repository: Repository,
        issues: Sequence[Issue] = (),
        marks: Sequence[Mark] = (),
        sync: SyncState | None = None,
        *,
        comments: Sequence[Comment] = (),
    ) -> None:
        """Stores these, unless the mirror has a newer copy. Of a pull request, it keeps only which issues it fixes."""

    async def remember_own_writes(self, repository: str, marks: Sequence[Mark]) -> None:
        """Stores what we wrote. Takes the repository's name, and does nothing if no mirror has that name."""

    async def forget(self, repository: Repository, numbers: Collection[int]) -> None:
        """For issues that were deleted or transferred."""

    async def forget_comments(self, repository: Repository, number: int, ids: Collection[int]) -> None:
        """For comments on one issue that were deleted."""

    async def load(
        self,
        repository: Repository,
        issues: Sequence[Issue],
        marks: Sequence[Mark],
        comments: Sequence[Comment] = (),
        pulls: Sequence[Issue] = (),
        *,
        keep_others: bool = False,
    ) -> int:
        """Imports `issues`. Forgets all others unless `keep_others`, and returns how many it forgot."""

    async def issues(self, repository: Repository) -> list[Issue]:
        """In the order of their numbers."""

    async def threads(self, repository: Repository, numbers: Collection[int] | None = None) -> list[Thread]:
        """Those issues, or all, with their comments, marks and fixes, in the order of their numbers."""

    async def searchable(self, repository: Repository) -> Sequence[Searchable]:
        """Every issue, as it is now."""

    async def status(self, repository: Repository) -> MirrorStatus: ...

    async def mirrors(self) -> list[MirrorStatus]: ...

    async def keep_backtest(self, repository: Repository, backtest: Backtest) -> None: ...

    async def last_backtest(self, repository: Repository) -> Backtest | None: ...


class History(Mirror, Protocol):
    async def advise(self, repository: Repository, issue: Issue) -> Advice:
        """Similar issues, labels and owners for the issue. It never uses what people decided on that issue itself."""

    async def similar_to_each(
        self, repository: Repository, issues: Sequence[Issue], *, only_older: bool = False
    ) -> dict[int, tuple[Similar, ...]]:
        """For each issue's number, its five closest issues, without reasons. It takes a few milliseconds an issue."""

    async def relevance(self, repository: Repository, words: str) -> dict[int, float]:
        """A score for each issue, by number, whose text or comments hold any of the words. Higher is better."""

    async def learn(self, repository: Repository, progress: Progress = ...) -> None:
        """Learns from the whole mirror before it returns. Queries, in contrast, learn in the background."""

    async def replay(self, repository: Repository, progress: Progress) -> list[Case]:
        """Each issue, oldest first, with what `advise` would have said when it was filed."""
