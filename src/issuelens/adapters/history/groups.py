"""Groups of duplicates, as they stood at each query's moment."""

import numpy as np
from msgspec import Struct

from issuelens.adapters.history.corpus import Corpus
from issuelens.adapters.history.text import Array


class Groups(Struct, frozen=True):
    """A forest over the rows that have links. Each points at an older one, so no links can form a cycle."""

    rows: Array
    parents: Array
    """As places in `rows`. The oldest of a group is its own parent."""
    joined: Array
    """When people recorded each link."""

    @classmethod
    def of(cls, corpus: Corpus) -> "Groups":
        row_of = corpus.rows_of({*corpus.links, *(each for originals in corpus.links.values() for each in originals)})
        pairs = [
            (row_of[one], row_of[other]) for one, some in corpus.links.items() for other in some if other in row_of
        ]
        ends = np.array(pairs, int).reshape(-1, 2)
        rows = np.unique(ends)
        rows = rows[np.lexsort((corpus.numbers[rows], corpus.times[0, rows]))]
        places = np.zeros(len(corpus), int)
        places[rows] = np.arange(len(rows))
        parents, joined = list(range(len(rows))), np.full(len(rows), np.inf)

        def oldest(place: int) -> int:
            while parents[place] != place:
                place = parents[place]
            return place

        ends = ends[np.argsort(corpus.times[1, ends[:, 0]], kind="stable")]
        for (one, other), moment in zip(places[ends].tolist(), corpus.times[1, ends[:, 0]].tolist(), strict=True):
            older, newer = sorted((oldest(one), oldest(other)))
            if older != newer:
                parents[newer], joined[newer] = older, moment
        return cls(rows, np.array(parents, int), joined)

    def oldest(self, until: Array) -> Array:
        """By moment, then for each of `rows`: the oldest row of its group."""
        places = np.where(self.joined <= until[:, None], self.parents, np.arange(len(self.rows)))
        while ((further := np.take_along_axis(places, places, 1)) != places).any():
            places = further
        oldest: Array = self.rows[places]
        return oldest

    def count(self, marked: Array, oldest: Array) -> Array:
        """`marked` is by moment, then row of the corpus. In its shape: how many of each row's group are marked."""
        counts = marked.astype(np.float32)
        cells = oldest + marked.shape[1] * np.arange(len(marked))[:, None]
        totals = np.zeros(marked.size, np.float32)
        np.add.at(totals, cells.ravel(), counts[:, self.rows].ravel())
        counts[:, self.rows] = totals[cells]
        return counts
