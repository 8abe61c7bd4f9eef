"""History on this machine: an index of each mirror, kept current without making a query wait for it."""

import asyncio
from collections import OrderedDict
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from issuelens.adapters.background import BackgroundThreads
from issuelens.adapters.history.cache import discard, load, save
from issuelens.adapters.history.embedder import Embedder
from issuelens.adapters.history.index import FORMAT, Index
from issuelens.adapters.history.reasons import reasons
from issuelens.adapters.history.replay import replay
from issuelens.adapters.history.vector_store import VectorStore
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.mirror import Changes, Entry, SqlMirror, key_of
from issuelens.domain.clock import now
from issuelens.domain.history.advice import Advice, Similar
from issuelens.domain.history.backtest import Case, Neighbour
from issuelens.domain.refs import same_name
from issuelens.domain.text.digests import digest
from issuelens.domain.tracker.issues import Issue, Repository
from issuelens.ports.history import Progress

_QUICK = 1200
"""So many issues are learned from in about a second. Learning from more is work for the background."""
_EMBEDDED_AT_ONCE = 1000
_SAVE_AFTER = 50
_IN_MEMORY = 16


@dataclass
class _Shelf:
    """One repository's index in this process."""

    path: Path | None
    store: VectorStore
    index: Index | None = None
    stand_in: Index | None = None
    """Suggests labels and owners from the newest issues, while the background first learns from all."""
    unsaved: int = 0
    work: Future[Index] | None = None
    embedding: Future[None] | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def interim(self) -> Path | None:
        """Holds the index and its stand-in until a process lasts long enough to learn from every issue."""
        return self.path and self.path.with_suffix(".interim")

    def opened(self) -> tuple[Index, Index | None]:
        self.store.open()
        if self.path and (index := load(self.path, Index, FORMAT)):
            return index, None
        return (self.interim and load(self.interim, tuple[Index, Index], FORMAT)) or (Index(), None)

    def stand_in_for(self, index: Index, changes: Changes) -> Index:
        stand_in = _caught_up(Index(), replace(changes, precedents=changes.precedents[-_QUICK:])).refitted()
        if self.interim:
            discard(self.path)
            save(self.interim, (index, stand_in), FORMAT)
        return stand_in

    def is_due(self, index: Index) -> bool:
        """Whether there is enough to learn, or meanings have become usable or ceased to be."""
        model = self.store.model
        return index.due or (index.model != model and index.model != index.would_use(model, self.store.vectors))

    def refitted(self, index: Index) -> Index:
        return index.understanding(self.store.model, self.store.vectors).refitted()

    def kept(self, index: Index, *, refit: bool) -> Index:
        index = self.refitted(index) if refit else index
        if self.path:
            save(self.path, index, FORMAT)
            discard(self.interim)
        self.store.keep_only({each.key for each in index.corpus.outcomes}, up_to=index.corpus.numbers.max(initial=0))
        return index


class LocalHistory(SqlMirror):
    """With no `cache_folder`, each process builds its own indexes in memory. With no `embedder`, it compares words."""

    def __init__(self, database: Database, cache_folder: Path | None = None, embedder: Embedder | None = None) -> None:
        super().__init__(database)
        self._folder = cache_folder
        self._embedder = embedder
        self._shelves: OrderedDict[str, _Shelf] = OrderedDict()
        # A short command exits without a long rebuild. `learn`, and so a sync, waits for it.
        self._background = BackgroundThreads(1, "issuelens-history")
        self._embedding = BackgroundThreads(1, "issuelens-meaning")

    async def advise(self, repository: Repository, issue: Issue) -> Advice:
        index, shelf = await self._index(repository), self._shelf(repository)
        at_home = same_name(issue.repository, repository.name)
        if index.model:
            await asyncio.to_thread(shelf.store.add, issue)
        [prediction] = await asyncio.to_thread(index.predict, [issue], shelf.store.vectors, at_home=at_home)
        if stand_in := shelf.stand_in:
            [quick] = await asyncio.to_thread(stand_in.predict, [issue], at_home=at_home)
            prediction = replace(prediction, labels=quick.labels, owners=quick.owners)
        held = await self._read(repository, {each.number for each in prediction.similar})
        found = _similar(prediction.similar, held)
        threads = [(each.issue, held[each.issue.number].remarks) for each in found]
        why = await asyncio.to_thread(reasons, index.corpus, issue, threads)
        similar = tuple(replace(each, reasons=said) for each, said in zip(found, why, strict=True))
        return Advice(similar, prediction.labels, prediction.owners, searched=index.size)

    async def similar_to_each(
        self, repository: Repository, issues: Sequence[Issue], *, only_older: bool = False
    ) -> dict[int, tuple[Similar, ...]]:
        index, vectors = await self._index(repository), self._shelf(repository).store.vectors
        found = await asyncio.to_thread(index.similar, issues, 5, vectors, only_older=only_older)
        held = await self._read(repository, {match.number for each in found for match in each})
        return {issue.number: _similar(matches, held) for issue, matches in zip(issues, found, strict=True)}

    async def relevance(self, repository: Repository, words: str) -> dict[int, float]:
        asked = Issue(repository=repository.name, number=0, title=words, created_at=now(), updated_at=now())
        return await asyncio.to_thread((await self._index(repository)).relevance, asked)

    async def learn(self, repository: Repository, progress: Progress = lambda _: None) -> None:
        shelf = self._shelf(repository)
        index = await self._index(repository, allow_partial=False)
        while waited := shelf.embedding or shelf.work:
            if shelf.embedding and (missing := len(shelf.store.missing(index.corpus))) > _EMBEDDED_AT_ONCE:
                progress(f"Reading the meaning of {missing:,} more issues; they are kept if you interrupt.")
            await asyncio.shield(asyncio.wrap_future(waited))
            index = await self._index(repository, allow_partial=False)

    async def replay(self, repository: Repository, progress: Progress) -> list[Case]:
        store = self._shelf(repository).store
        if store.model:
            await self.learn(repository, progress)
        precedents = (await self._changes(repository)).precedents
        step = partial(next, replay(precedents, store.vectors, store.model), list[Case]())
        cases: list[Case] = []
        # In short steps, so that Ctrl-C works; on one thread, since each would hold on to the memory of a fit.
        while batch := await asyncio.wrap_future(self._background.submit(step)):
            cases += batch
            progress(f"Replayed {len(cases):,} of {len(precedents):,} issues.")
        return cases

    async def _index(self, repository: Repository, *, allow_partial: bool = True) -> Index:
        """It holds every issue. With `allow_partial`, a stand-in suggests until its learners are ready."""
        shelf = self._shelf(repository)
        async with shelf.lock:
            if shelf.work and shelf.work.done():
                work, shelf.work = shelf.work, None
                shelf.index, shelf.stand_in = work.result(), None
            if shelf.embedding and shelf.embedding.done():
                embedding, shelf.embedding = shelf.embedding, None
                embedding.result()
            if shelf.index is None:
                shelf.index, shelf.stand_in = await asyncio.to_thread(shelf.opened)
            changes = await self._changes(repository, shelf.index.token, shelf.index.revision)
            index, shelf.stand_in = (Index(), None) if changes.everything else (shelf.index, shelf.stand_in)
            if changes.revision != index.revision:
                index = await asyncio.to_thread(_caught_up, index, changes)
                shelf.unsaved += len(changes.precedents) + len(changes.gone)
            if (many := len(changes.precedents) > _QUICK) and not (index.labels or index.owners):
                # Weighing the terms afresh renumbers the rows, so with learners that waits until they are refitted.
                index = await asyncio.to_thread(index.searchable)
                if allow_partial:
                    shelf.stand_in = await asyncio.to_thread(shelf.stand_in_for, index, changes)
            elif len(index.corpus) <= _QUICK and shelf.is_due(index):
                index, shelf.unsaved = await asyncio.to_thread(shelf.refitted, index), _SAVE_AFTER
            index = shelf.index = replace(index, corpus=index.corpus.understood(shelf.store.vectors))
            if many or not shelf.work:
                refit = many or shelf.stand_in is not None or shelf.is_due(index)
                if refit or (shelf.path and shelf.unsaved >= min(_SAVE_AFTER, index.size // 10 + 1)):
                    shelf.work, shelf.unsaved = self._background.submit(shelf.kept, index, refit=refit), 0
            if not shelf.embedding and (missing := shelf.store.missing(index.corpus)):
                held = await self._read(repository, missing[-_EMBEDDED_AT_ONCE:])
                issues = [entry.issue for _, entry in sorted(held.items(), reverse=True) if entry.issue]
                shelf.embedding = self._embedding.submit(shelf.store.fill, issues)
            return index

    def _shelf(self, repository: Repository) -> _Shelf:
        key = key_of(repository)
        if (shelf := self._shelves.pop(key, None)) is None:
            path = self._folder and self._folder / f"{digest(key)}.index"
            shelf = _Shelf(path, VectorStore(self._embedder, path))
        self._shelves[key] = shelf
        if len(self._shelves) > _IN_MEMORY:
            self._shelves.popitem(last=False)
        return shelf


def _caught_up(index: Index, changes: Changes) -> Index:
    corpus = index.corpus.updated(changes.precedents, changes.gone)
    return replace(index, corpus=corpus, token=changes.token, revision=changes.revision)


def _similar(matches: Collection[Neighbour], held: dict[int, Entry]) -> tuple[Similar, ...]:
    """Without any that another process has forgotten meanwhile."""
    return tuple(
        Similar(issue, each.score, (), each.strong, each.duplicate_of)
        for each in matches
        if (issue := held.get(each.number, Entry()).issue)
    )
