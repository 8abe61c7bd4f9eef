"""Issues that are asked about together, since comparing many with the corpus costs little more than comparing one."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from issuelens.adapters.history.corpus import Corpus
from issuelens.adapters.history.postings import Postings
from issuelens.adapters.history.text import HASH_BITS, Array, Channel, days, document_of, moved_to
from issuelens.domain.tracker.issues import Issue

AT_ONCE = 64
"""More is no faster, and each takes memory for every row and comment."""
_BM25_SATURATION, _BM25_LENGTH = 1.2, 0.75  # the textbook values


class Queries(Struct, frozen=True):
    """Each comparison gives a table by query, then by row of the corpus."""

    corpus: Corpus
    postings: Postings
    numbers: Array
    """-1 for an issue of another repository, which is none of the rows."""
    created: Array
    as_filed: bool
    """Whether each sees only what was known when it was filed, instead of all that the corpus holds."""
    vectors: Array | None = None
    """Their meanings."""
    only_older: bool = False
    """Whether each sees only older issues, though with all that has been said on them since."""

    @classmethod
    def of(
        cls, corpus: Corpus, issues: Sequence[Issue], vectors: Array | None = None, *, as_filed: bool = False
    ) -> "Queries":
        postings = Postings.of([document_of(issue, corpus.template) for issue in issues]).weighed(corpus.rarity)
        numbers, created = zip(*((issue.number, days(issue.created_at)) for issue in issues), strict=True)
        return cls(corpus, postings, np.array(numbers), np.array(created), as_filed, vectors)

    @classmethod
    def rehearsing(cls, corpus: Corpus, rows: Array, at_once: int = AT_ONCE) -> Iterator["Queries"]:
        """The corpus's own rows, as they were filed."""
        postings = corpus.texts.only(rows)
        for start in range(0, len(rows), at_once):
            places = np.arange(start, min(start + at_once, len(rows)))
            some = rows[places]
            vectors = corpus.meanings.vectors[some] if corpus.meanings else None
            yield cls(
                corpus, postings.only(places, len(rows)), corpus.numbers[some], corpus.times[0, some], True, vectors
            )

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def until(self) -> Array:
        return self.created if self.as_filed else np.full(len(self), np.inf)

    def visible(self) -> Array:
        numbers, filed = self.corpus.numbers, self.corpus.times[0]
        visible: Array = (numbers != 0) & (numbers != self.numbers[:, None])
        if self.as_filed or self.only_older:
            visible &= (filed < self.created[:, None]) | (
                (filed == self.created[:, None]) & (numbers < self.numbers[:, None])
            )
        return visible

    def cosine(self, channel: Channel) -> Array:
        return self.corpus.texts.products(self.postings.channel(channel), len(self))

    def cosine_in_thread(self, channel: Channel) -> Array:
        """With the row's closest comment."""
        return self.corpus.threads.best(self.postings.channel(channel), self.until, len(self.corpus))

    def meaning(self) -> Array | None:
        """The cosine of their meanings, or NaN where one has none yet."""
        meanings = self.corpus.meanings
        return meanings.cosines(self.vectors) if meanings and self.vectors is not None else None

    def likeness(self, weights: Array) -> Array:
        """The sum of the cosines in every channel, each times its weight."""
        scaled = replace(self.postings, weights=self.postings.weights * weights[self.postings.terms >> HASH_BITS])
        return self.corpus.texts.products(scaled[scaled.weights > 0], len(self))

    def concentration(self) -> Array:
        """Near the cosine of their words when one word accounts for it, and near 0 when many do."""
        words = self.postings.channel(Channel.WORDS)
        return np.sqrt(self.corpus.texts.products(replace(words, weights=words.weights**2), len(self), _square))

    def size(self, channel: Channel) -> Array:
        """How many distinct terms each query has there."""
        return np.bincount(self.postings.channel(channel).rows, minlength=len(self))

    def bm25(self) -> Array:
        corpus, words = self.corpus, self.postings.channel(Channel.WORDS)
        lengths = corpus.lengths[0]
        usual = max(lengths[: corpus.settled_rows].sum() / max(corpus.settled_rows, 1), 1)
        damping = _BM25_SATURATION * (1 - _BM25_LENGTH + _BM25_LENGTH * lengths / usual)

        def saturated(postings: Postings, at: Array) -> Array:
            counts = postings.counts.take(at)
            worth: Array = counts / (counts + damping.take(postings.rows.take(at)))
            return worth

        return corpus.texts.products(replace(words, weights=corpus.idf(words.terms)), len(self), saturated)

    def title_found(self) -> Array:
        """The share of the query's title that occurs anywhere in the row, with rare words counting more."""
        return self.corpus.texts.products(self._title_as_words(), len(self), _presence)

    def title_found_in_thread(self) -> Array:
        return self.corpus.threads.best(self._title_as_words(), self.until, len(self.corpus), _presence)

    def title_echoed(self) -> Array:
        """The share of the row's title that occurs anywhere in the query."""
        words = self.postings.channel(Channel.WORDS)
        as_title = replace(words, terms=moved_to(Channel.TITLE, words.terms), weights=np.ones_like(words.weights))
        return self.corpus.texts.products(as_title, len(self), _square)

    def hold(self, terms: Array) -> Array:
        """By query, whether it holds each of `terms`."""
        distinct, places = np.unique(terms, return_inverse=True)
        found = self.postings.holding(distinct, np.ones(len(self), bool))
        held = np.zeros((len(self), len(distinct)), bool)
        held[found.rows, distinct.searchsorted(found.terms)] = True
        return held[:, places]

    def _title_as_words(self) -> Postings:
        title = self.postings.channel(Channel.TITLE)
        shares = title.weights / np.bincount(title.rows, title.weights)[title.rows]
        return replace(title, terms=moved_to(Channel.WORDS, title.terms), weights=shares.astype(np.float32))


def _presence(_: Postings, at: Array) -> Array:
    return np.ones(len(at), np.float32)


def _square(postings: Postings, at: Array) -> Array:
    return np.square(postings.weights.take(at))
