"""All that is learned from one repository. Triage and the backtest both ask this."""

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from issuelens.adapters.history.corpus import Corpus, days
from issuelens.adapters.history.learner import Learner
from issuelens.adapters.history.similar import neighbours
from issuelens.domain.history.advice import Suggestion
from issuelens.domain.history.backtest import Neighbour, Prediction
from issuelens.domain.tracker.issues import Issue

_SIMILAR = 20
_MOST_LESSONS, _MOST_UNSETTLED = 150, 1000


class Index(Struct, frozen=True):
    corpus: Corpus = field(default_factory=Corpus)
    labels: Learner | None = None
    owners: Learner | None = None
    token: str = ""
    revision: int = 0
    """With `token`, which mirror it reflects, and up to where."""

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.corpus.numbers))

    @property
    def due(self) -> bool:
        """Whether enough has changed to learn again. New text is searchable either way."""
        corpus, tenth = self.corpus, self.corpus.settled_rows // 10
        unsettled = len(corpus) - corpus.settled_rows
        return corpus.lessons > min(tenth // 2, _MOST_LESSONS) or unsettled > min(tenth, _MOST_UNSETTLED)

    def refitted(self, *, with_learners: bool = True) -> "Index":
        corpus = self.corpus.settle()
        if not (with_learners and any(each.labels or each.assignees for each in corpus.outcomes)):
            return replace(self, corpus=corpus, labels=None, owners=None)
        from issuelens.adapters.history.training import train_learners

        labels, owners = train_learners(corpus, self.labels, self.owners)
        return replace(self, corpus=corpus, labels=labels, owners=owners)

    def similar(self, issue: Issue, limit: int) -> tuple[Neighbour, ...]:
        return neighbours(self.corpus, self.corpus.overlap(issue), issue, issue.number, limit)

    def predict(self, issue: Issue, *, at_home: bool = True) -> Prediction:
        """From the issue's title, body, author and time. One from another repository is none of the rows here."""
        corpus, number = self.corpus, issue.number if at_home else -1
        overlap = corpus.overlap(issue)

        def suggested(learner: Learner | None) -> tuple[Suggestion, ...]:
            return learner.suggest(corpus, overlap, number, days(issue.created_at)) if learner else ()

        similar = neighbours(corpus, overlap, issue, number, _SIMILAR)
        by_words = overlap.bm25 * (corpus.numbers > 0)
        best = np.argpartition(-by_words, _SIMILAR)[:_SIMILAR] if len(corpus) > _SIMILAR else np.arange(len(corpus))
        best = best[np.argsort(-by_words[best])]
        return Prediction(
            issue.number,
            similar,
            suggested(self.labels),
            suggested(self.owners),
            by_bm25=tuple(corpus.numbers[best[by_words[best] > 0]].tolist()),
        )
