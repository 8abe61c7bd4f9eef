"""All that is learned from one repository. Triage and the backtest both ask this."""

from collections.abc import Collection, Iterator, Sequence
from itertools import compress

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from issuelens.adapters.history.corpus import Corpus, key_of_text
from issuelens.adapters.history.groups import Groups
from issuelens.adapters.history.learner import Learner, likeness_of
from issuelens.adapters.history.meanings import Meanings, Vectors, table_of
from issuelens.adapters.history.queries import AT_ONCE, Queries
from issuelens.adapters.history.ranking import Ranking
from issuelens.adapters.history.shortlist import shortlist
from issuelens.adapters.history.text import Channel
from issuelens.adapters.history.training import train
from issuelens.adapters.history.tuning import Task
from issuelens.domain.history.advice import Suggestion
from issuelens.domain.history.backtest import Neighbour, Prediction
from issuelens.domain.tracker.issues import Issue

FORMAT = 15
"""Raise it with any change to terms, weights or features, so that indexes on disk are built again."""
_SIMILAR = 20
_BASELINE = 10
_MOST_LESSONS, _MOST_UNSETTLED = 100, 1000
"""It learns again after so many changed outcomes, or new issues, and sooner on a small tracker."""
_UNDERSTOOD = 0.9
_NO_VECTORS: Vectors = {}


class Index(Struct, frozen=True):
    corpus: Corpus = field(default_factory=Corpus)
    ranking: Ranking = field(default_factory=Ranking.shipped)
    labels: Learner | None = None
    owners: Learner | None = None
    token: str = ""
    revision: int = 0
    """With `token`, which mirror it reflects, and up to where."""

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.corpus.numbers))

    @property
    def model(self) -> str:
        """The language model whose vectors it uses, if any."""
        return self.corpus.meanings.model if self.corpus.meanings else ""

    @property
    def due(self) -> bool:
        """Whether enough has changed to learn again. New text is searchable either way."""
        corpus, tenth = self.corpus, self.corpus.settled_rows // 10
        unsettled = len(corpus) - corpus.settled_rows
        return corpus.lessons > min(tenth // 2, _MOST_LESSONS) or unsettled > min(tenth, _MOST_UNSETTLED)

    def would_use(self, model: str, vectors: Vectors) -> str:
        """`model`, once nearly all issues were put to it, if it could read most. Otherwise words alone rank better."""
        keys = (each.key for each in compress(self.corpus.outcomes, self.corpus.numbers.tolist()))
        read = [bool(each) for each in map(vectors.get, keys) if each is not None] if vectors else []
        return model if len(read) > _UNDERSTOOD * self.size and sum(read) > self.size / 2 else ""

    def understanding(self, model: str, vectors: Vectors) -> "Index":
        """With the meanings of `model` if it would use them, else with none. It must then be refitted."""
        corpus, model = self.corpus, self.would_use(model, vectors)
        meanings = Meanings.of(model, (vectors.get(each.key) for each in corpus.outcomes)) if model else None
        index = replace(self, corpus=replace(corpus, meanings=meanings))
        return index if model == self.model else replace(index, ranking=Ranking.shipped(), labels=None, owners=None)

    def searchable(self) -> "Index":
        """With every term weighed afresh, and nothing learned yet."""
        return Index(self.corpus.settle(), token=self.token, revision=self.revision)

    def refitted(self) -> "Index":
        return replace(self, corpus=self.corpus.settle()).learned()

    def learned(self, *, keeping: Collection[Task] = ()) -> "Index":
        """From its corpus, which is settled. `keeping` a learner is sound only while no issue was edited or deleted."""
        corpus = self.corpus
        return replace(
            self,
            ranking=self.ranking.adapted(corpus),
            labels=self.labels if "labels" in keeping else train(corpus, "labels", self.labels),
            owners=self.owners if "assignees" in keeping else train(corpus, "assignees", self.owners),
        )

    def similar(
        self, issues: Sequence[Issue], limit: int, vectors: Vectors = _NO_VECTORS, *, only_older: bool = False
    ) -> list[tuple[Neighbour, ...]]:
        if not len(self.corpus):
            return [()] * len(issues)
        groups = Groups.of(self.corpus)
        asked = (replace(each, only_older=only_older) for each in self._queries(issues, vectors, as_filed=False))
        return [found for each in asked for found in self.ranking.neighbours(each, shortlist(each, groups), limit)]

    def predict(
        self, issues: Sequence[Issue], vectors: Vectors = _NO_VECTORS, *, as_filed: bool = False, at_home: bool = True
    ) -> list[Prediction]:
        """From each issue's title, body, author and time. One from another repository is none of the rows here."""
        if not len(corpus := self.corpus):
            return [Prediction(each.number) for each in issues]
        groups, predictions = Groups.of(corpus), list[Prediction]()
        for queries in self._queries(issues, vectors, as_filed=as_filed):
            numbers = queries.numbers.tolist()
            queries = queries if at_home else replace(queries, numbers=np.full(len(queries), -1))
            found = shortlist(queries, groups, baseline=_BASELINE * as_filed)
            by_bm25 = (tuple(corpus.numbers[rows[rows >= 0]].tolist()) for rows in found.by_bm25)
            similar = self.ranking.neighbours(queries, found, _SIMILAR)
            predictions += map(Prediction, numbers, similar, *self._suggestions(queries), by_bm25)
        return predictions

    def relevance(self, asked: Issue) -> dict[int, float]:
        """For a search, whose words are the title of `asked`."""
        corpus, queries = self.corpus, Queries.of(self.corpus, [asked])
        bm25 = queries.bm25()[0]
        # A word counts up to double in a title. A thread that holds every word counts for half of the best issue.
        scores = bm25 / max(bm25.max(initial=0), 1e-6) * (1 + queries.cosine(Channel.TITLE)[0])
        scores = np.maximum(scores, queries.title_found_in_thread()[0] / 2)
        found = (scores > 0) & (corpus.numbers > 0)
        return dict(zip(corpus.numbers[found].tolist(), scores[found].tolist(), strict=True))

    def _queries(self, issues: Sequence[Issue], vectors: Vectors, *, as_filed: bool) -> Iterator[Queries]:
        for start in range(0, len(issues), AT_ONCE):
            some = issues[start : start + AT_ONCE]
            meant = [vectors.get(key_of_text(each)) for each in some] if self.corpus.meanings else []
            yield Queries.of(self.corpus, some, table_of(meant) if any(meant) else None, as_filed=as_filed)

    def _suggestions(self, queries: Queries) -> list[list[tuple[Suggestion, ...]]]:
        """Of labels, then of owners."""
        nothing: list[tuple[Suggestion, ...]] = [()] * len(queries)
        if not (self.labels or self.owners):
            return [nothing, nothing]
        likeness = likeness_of(queries)
        return [each.suggest(queries, likeness) if each else nothing for each in (self.labels, self.owners)]
