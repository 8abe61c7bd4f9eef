"""Texts as an inverted index, and the one operation that compares many of them with many others."""

from collections.abc import Callable, Iterable
from itertools import pairwise, starmap

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from issuelens.adapters.history.text import HASH_BITS, Array, Channel, Document

Worth = Callable[["Postings", Array], Array]
"""What the entries at some places of an index count for."""
_DENSE_FROM = 0.008
"""A term that more than this share of all pairs have in common is faster to multiply as a full row of numbers."""
_SPARSE_CELLS, _DENSE_CELLS = 50_000, 4_000_000
"""Products are worked out in parts of about this size, which bounds their memory."""


class Postings(Struct, frozen=True):
    """Parallel arrays, in the order of their terms: an entry says that a term occurs in a row of text."""

    terms: Array
    rows: Array
    counts: Array
    weights: Array

    @classmethod
    def of(cls, documents: Iterable[Document] = (), first_row: int = 0) -> "Postings":
        """Each entry weighs 1 until it is `weighed`. No document is kept, so a whole tracker can stream through."""
        terms, counts, sizes = bytearray(), bytearray(), []
        for each in documents:
            terms += each.terms.data
            counts += each.counts.data
            sizes.append(len(each.terms))
        rows = np.repeat(np.arange(first_row, first_row + len(sizes), dtype=np.int32), sizes)
        order = np.argsort(unsorted := np.frombuffer(terms, np.uint32), kind="stable")
        return cls(unsorted[order], rows[order], np.frombuffer(counts, np.uint8)[order], np.ones(len(rows), np.float32))

    def __add__(self, later: "Postings") -> "Postings":
        if not (len(self.terms) and len(later.terms)):
            return self if len(self.terms) else later
        at = self.terms.searchsorted(later.terms, "right") + np.arange(len(later.terms))
        ours = np.ones(len(self.terms) + len(at), bool)
        ours[at] = False

        def merged(one: Array, other: Array) -> Array:
            both = np.empty(len(ours), one.dtype)
            both[ours], both[at] = one, other
            return both

        return Postings(*map(merged, self._columns, later._columns))

    def __getitem__(self, entries: Array | slice) -> "Postings":
        return Postings(*(column[entries] for column in self._columns))

    @property
    def _columns(self) -> tuple[Array, Array, Array, Array]:
        return self.terms, self.rows, self.counts, self.weights

    def copy(self) -> "Postings":
        """A `channel` is a view, which would keep the whole index in memory."""
        return Postings(*(column.copy() for column in self._columns))

    def channel(self, channel: Channel) -> "Postings":
        return self[slice(*self.terms.searchsorted(np.array([channel, channel + 1], np.uint32) << HASH_BITS))]

    def only(self, rows: Array, among: int) -> "Postings":
        """`rows`, numbered anew in that order."""
        if len(rows) == among and (rows == np.arange(among)).all():
            return self
        places = np.full(among, -1, np.int32)
        places[rows] = np.arange(len(rows))
        kept = self[np.flatnonzero((places >= 0).take(self.rows))]
        return replace(kept, rows=places.take(kept.rows))

    def weighed(self, rarity: Callable[[Array], Array]) -> "Postings":
        """Repeats count for less and less, and each row has length 1 in each channel, so products are cosines."""
        terms, frequency = self.runs()
        weighed = replace(self, weights=np.repeat(rarity(terms), frequency))
        for part in map(weighed.channel, Channel):  # in place, to save memory
            part.weights[:] *= 1 + np.log(part.counts, dtype=np.float32)
            lengths = np.sqrt(np.bincount(part.rows, np.square(part.weights)), dtype=np.float32)
            part.weights[:] /= lengths.take(part.rows)
        return weighed

    def frequency(self, terms: Array) -> Array:
        """In how many rows each term occurs."""
        return self.terms.searchsorted(terms, "right") - self.terms.searchsorted(terms, "left")

    def holding(self, terms: Array, wanted: Array) -> "Postings":
        """The entries of `terms`, which are sorted, in the rows that `wanted` marks."""
        at = _spans(self.terms.searchsorted(terms), self.frequency(terms))
        return self[at[wanted.take(self.rows.take(at))]]

    def runs(self) -> tuple[Array, Array]:
        """Each distinct term, and its frequency."""
        starts = np.flatnonzero(np.r_[True, self.terms[1:] != self.terms[:-1]][: len(self.terms)])
        return self.terms[starts], np.diff(starts, append=len(self.terms))

    def add_products(self, queries: "Postings", total: Array, worth: Worth | None = None) -> None:
        """To `total`, by row of `queries` and then row here, adds the products of the terms that the two share."""
        if not (len(self.terms) and len(queries.terms)):
            return
        terms, askers = queries.runs()
        starts = self.terms.searchsorted(terms)
        holders = self.terms.searchsorted(terms, "right") - starts
        common = (askers * holders > _DENSE_FROM * total.size) & (askers > 2)
        in_common = np.repeat(common, askers)

        def entries(first: Array, lengths: Array) -> tuple[Array, Array]:
            at = _spans(first, lengths)
            return self.rows.take(at), self.weights.take(at) if worth is None else worth(self, at)

        rare = queries[~in_common]
        first, lengths = (np.repeat(each[~common], askers[~common]) for each in (starts, holders))
        for part in _parts(lengths):
            rows, values = entries(first[part], lengths[part])
            cells = np.repeat(rare.rows[part] * np.intp(total.shape[1]), lengths[part])
            cells += rows
            values *= np.repeat(rare.weights[part], lengths[part])
            np.add.at(total.reshape(-1), cells, values)
        first, lengths = starts[common], holders[common]
        asked = np.zeros((len(total), len(first)), np.float32)
        asked[queries.rows[in_common], np.repeat(np.arange(len(first)), askers[common])] = queries.weights[in_common]
        for start in range(0, len(first), step := _DENSE_CELLS // total.shape[1] + 1):
            part = slice(start, start + step)
            held = np.zeros((len(first[part]), total.shape[1]), np.float32)
            rows, values = entries(first[part], lengths[part])
            held.reshape(-1)[np.repeat(np.arange(0, held.size, total.shape[1]), lengths[part]) + rows] = values
            total += asked[:, part] @ held


class Texts(Struct, frozen=True):
    """An index that grows cheaply: new rows wait in a small one until they are merged into the large one."""

    settled: Postings = field(default_factory=Postings.of)
    recent: Postings = field(default_factory=Postings.of)
    rows: int = 0

    def extended(self, added: Postings, count: int) -> "Texts":
        """With `count` more rows, which `added` numbers from `rows` on."""
        return Texts(self.settled, self.recent + added, self.rows + count)

    def only(self, rows: Array) -> Postings:
        return self.settled.only(rows, self.rows) + self.recent.only(rows, self.rows)

    def holding(self, terms: Array, wanted: Array) -> Postings:
        return self.settled.holding(terms, wanted) + self.recent.holding(terms, wanted)

    def products(self, queries: Postings, count: int, worth: Worth | None = None) -> Array:
        """By each of `count` queries, then by row."""
        total = np.zeros((count, self.rows), np.float32)
        for postings in (self.settled, self.recent):
            postings.add_products(queries, total, worth)
        return total


def _parts(lengths: Array) -> Iterable[slice]:
    ends = np.cumsum(lengths).searchsorted(np.arange(0, lengths.sum(), _SPARSE_CELLS))
    return starmap(slice, pairwise([*np.unique(ends).tolist(), len(lengths)]))


def _spans(starts: Array, lengths: Array) -> Array:
    """Every place from each start on, for its length."""
    places: Array = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    places += np.arange(len(places))
    return places
