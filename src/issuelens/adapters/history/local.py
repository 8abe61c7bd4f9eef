"""History on this machine: an index of each mirror, kept current without making a query wait for it."""

import asyncio
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from issuelens.adapters.background import BackgroundThreads
from issuelens.adapters.history.cache import load_index, save_index
from issuelens.adapters.history.index import Index
from issuelens.adapters.history.replay import replay
from issuelens.adapters.history.similar import reasons
from issuelens.adapters.history.text import Channel
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.mirror import Changes, SqlMirror, key_of
from issuelens.domain.clock import now
from issuelens.domain.history.advice import Advice, Similar
from issuelens.domain.history.backtest import Case, Neighbour
from issuelens.domain.refs import same_name
from issuelens.domain.text.digests import digest
from issuelens.domain.tracker.issues import Issue, Repository
from issuelens.ports.history import Progress

_QUICK = 1200
"""So many issues are learned from in under a second. Learning from more is work for the background."""
_SAVE_AFTER = 50
_IN_MEMORY = 16
_REPORT_EVERY = 1000


@dataclass
class _Shelf:
    """One repository's index in this process."""

    path: Path | None
    index: Index | None = None
    stand_in: Index | None = None
    """Suggests labels and owners from the newest issues, while the background first learns from all."""
    unsaved: int = 0
    work: Future[Index] | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class LocalHistory(SqlMirror):
    """With no `cache_folder`, each process builds its own indexes in memory."""

    def __init__(self, database: Database, cache_folder: Path | None = None) -> None:
        super().__init__(database)
        self._folder = cache_folder
        self._shelves: OrderedDict[str, _Shelf] = OrderedDict()
        # A short command exits without a long rebuild. `learn`, and so a sync, waits for it.
        self._background = BackgroundThreads(1, "issuelens-history")

    async def advise(self, repository: Repository, issue: Issue) -> Advice:
        index = await self._index(repository)
        at_home = same_name(issue.repository, repository.name)
        prediction = await asyncio.to_thread(index.predict, issue, at_home=at_home)
        if stand_in := self._shelf(repository).stand_in:
            quick = await asyncio.to_thread(stand_in.predict, issue, at_home=at_home)
            prediction = replace(prediction, labels=quick.labels, owners=quick.owners)
        issues = await self._issues_of(repository, prediction.similar)
        found = _similar(prediction.similar, issues)
        why = await asyncio.to_thread(reasons, index.corpus, issue, [each.issue for each in found])
        similar = tuple(replace(each, reasons=said) for each, said in zip(found, why, strict=True))
        return Advice(similar, prediction.labels, prediction.owners, searched=index.size)

    async def similar_to_each(self, repository: Repository, issues: Sequence[Issue]) -> dict[int, tuple[Similar, ...]]:
        index = await self._index(repository)
        found = await asyncio.to_thread(lambda: {issue.number: index.similar(issue, 5) for issue in issues})
        held = await self._issues_of(repository, (match for each in found.values() for match in each))
        return {number: _similar(matches, held) for number, matches in found.items()}

    async def relevance(self, repository: Repository, words: str) -> dict[int, float]:
        corpus = (await self._index(repository)).corpus
        asked = Issue(repository=repository.name, number=0, title=words, created_at=now(), updated_at=now())
        overlap = await asyncio.to_thread(corpus.overlap, asked)
        # A word counts up to double where it is in the title.
        scores = overlap.bm25 * (1 + overlap.cosines[Channel.TITLE])
        found = (scores > 0) & (corpus.numbers > 0)
        return dict(zip(corpus.numbers[found].tolist(), scores[found].tolist(), strict=True))

    async def learn(self, repository: Repository) -> None:
        await self._index(repository, allow_partial=False)
        while work := self._shelf(repository).work:
            await asyncio.shield(asyncio.wrap_future(work))
            await self._index(repository, allow_partial=False)

    async def replay(self, repository: Repository, progress: Progress) -> list[Case]:
        precedents = (await self._changes(repository)).precedents
        steps = ((precedent, index.predict(precedent.as_filed)) for index, precedent in replay(precedents))
        cases: list[Case] = []
        # In short steps, so that Ctrl-C works; on one thread, since each would hold on to the memory of a fit.
        while batch := await asyncio.wrap_future(self._background.submit(lambda: list(islice(steps, 100)))):
            cases += batch
            if len(cases) % _REPORT_EVERY == 0:
                progress(f"Replayed {len(cases):,} of {len(precedents):,} issues.")
        return cases

    async def _index(self, repository: Repository, *, allow_partial: bool = True) -> Index:
        """It holds every issue. With `allow_partial`, a stand-in suggests until its learners are ready."""
        # Reading a very large mirror can outlast a run's deadline, and the next run must not start it again.
        return await asyncio.shield(self._brought_up_to_date(repository, allow_partial=allow_partial))

    async def _brought_up_to_date(self, repository: Repository, *, allow_partial: bool) -> Index:
        shelf = self._shelf(repository)
        async with shelf.lock:
            if shelf.work and shelf.work.done():
                work, shelf.work = shelf.work, None
                shelf.index, shelf.stand_in = work.result(), None
            if shelf.index is None:
                shelf.index = (shelf.path and await asyncio.to_thread(load_index, shelf.path)) or Index()
            changes = await self._changes(repository, shelf.index.token, shelf.index.revision)
            index = Index() if changes.everything else shelf.index
            if len(changes.precedents) > _QUICK:
                whole = shelf.index = await asyncio.to_thread(_searchable, index, changes)
                if allow_partial and not (whole.labels or whole.owners):
                    newest = replace(changes, precedents=changes.precedents[-_QUICK:])
                    shelf.stand_in = await asyncio.to_thread(_caught_up, Index(), newest, refit_up_to=_QUICK)
                shelf.work = self._background.submit(lambda: _kept(shelf.path, whole.refitted()))
                shelf.unsaved = 0
                return shelf.index
            if changes.revision != index.revision:
                index = await asyncio.to_thread(_caught_up, index, changes, refit_up_to=_QUICK)
                shelf.unsaved += len(changes.precedents) + len(changes.gone)
            shelf.index = index
            if not shelf.work and (
                index.due or (shelf.path and shelf.unsaved >= min(_SAVE_AFTER, index.size // 10 + 1))
            ):
                shelf.work = self._background.submit(_kept, shelf.path, index)
                shelf.unsaved = 0
            return index

    async def _issues_of(self, repository: Repository, matches: Iterable[Neighbour]) -> dict[int, Issue]:
        entries = await self._read(repository, {match.number for match in matches})
        return {number: entry.issue for number, entry in entries.items() if entry.issue}

    def _shelf(self, repository: Repository) -> _Shelf:
        key = key_of(repository)
        shelf = self._shelves.pop(key, None) or _Shelf(self._folder and self._folder / f"{digest(key)}.index")
        self._shelves[key] = shelf
        if len(self._shelves) > _IN_MEMORY:
            self._shelves.popitem(last=False)
        return shelf


def _caught_up(index: Index, changes: Changes, *, refit_up_to: int) -> Index:
    corpus = index.corpus.updated(changes.precedents, changes.gone)
    index = replace(index, corpus=corpus, token=changes.token, revision=changes.revision)
    return index.refitted() if index.due and len(corpus) <= refit_up_to else index


def _searchable(index: Index, changes: Changes) -> Index:
    """Weighing the terms afresh renumbers the rows, so with learners that waits until they are fitted again."""
    index = _caught_up(index, changes, refit_up_to=0)
    return index if index.labels or index.owners else index.refitted(with_learners=False)


def _kept(path: Path | None, index: Index) -> Index:
    index = index.refitted() if index.due else index
    if path:
        save_index(path, index)
    return index


def _similar(matches: Iterable[Neighbour], issues: dict[int, Issue]) -> tuple[Similar, ...]:
    """Without any that another process has forgotten meanwhile."""
    return tuple(
        Similar(issues[each.number], each.score, (), each.strong, each.duplicate_of)
        for each in matches
        if each.number in issues
    )
