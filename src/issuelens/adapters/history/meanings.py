"""What each issue means, as a vector from a language model. It joins reports that say the same in other words."""

from collections.abc import Iterable, Mapping

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from issuelens.adapters.history.text import Array

Vectors = Mapping[int, bytes]
"""By the key of an issue's text. A byte a dimension loses nothing that can be measured."""
_DOUBT = 10
"""The centre of a few issues is mostly those issues, so it is drawn towards zero as if by so many more."""
_AT_ONCE = 1024


class Meanings(Struct, frozen=True):
    model: str
    vectors: Array
    """By row of the corpus; zeros while a row has none."""
    lengths: Array
    centre: Array
    """What all of this tracker's issues have in common, which says nothing of any pair."""

    @classmethod
    def of(cls, model: str, vectors: Iterable[bytes | None]) -> "Meanings":
        """At least one is known."""
        table = table_of(vectors)
        lengths = _lengths(table)
        centre = np.einsum("i,ij->j", 1 / np.maximum(lengths, 1), table) / (np.count_nonzero(lengths) + _DOUBT)
        return cls(model, table, lengths, centre)

    @property
    def known(self) -> Array:
        return self.lengths > 0

    def only(self, rows: Array) -> "Meanings":
        return replace(self, vectors=self.vectors[rows], lengths=self.lengths[rows])

    def extended(self, rows: int) -> "Meanings":
        return replace(self, vectors=np.pad(self.vectors, ((0, rows), (0, 0))), lengths=np.pad(self.lengths, (0, rows)))

    def filled(self, found: Mapping[int, bytes]) -> "Meanings":
        """`found` is by row."""
        vectors, lengths, table = self.vectors.copy(), self.lengths.copy(), table_of(found.values())
        vectors[list(found)], lengths[list(found)] = table, _lengths(table)
        return replace(self, vectors=vectors, lengths=lengths)

    def cosines(self, asked: Array) -> Array:
        """By each of `asked`, then by row, as seen from the centre. NaN where either has no vector."""
        centre = self.centre
        ours = asked / _or_nan(_lengths(asked))[:, None] - centre
        # The centre is asked about too, which gives each row's distance from it without a second pass over them.
        ours = np.r_[ours / np.linalg.norm(ours, axis=1, keepdims=True), centre[None]]
        starts = range(0, len(self.vectors), _AT_ONCE)
        products = np.hstack([ours @ self.vectors[at : at + _AT_ONCE].astype(np.float32).T for at in starts])
        products /= _or_nan(self.lengths)
        distances = np.sqrt(1 - 2 * products[-1] + centre @ centre)
        cosines: Array = (products[:-1] - (ours[:-1] @ centre)[:, None]) / distances
        return cosines


def table_of(vectors: Iterable[bytes | None]) -> Array:
    """With zeros for those that are missing."""
    listed = list(vectors)
    blank = bytes(max(len(each or b"") for each in listed))
    return np.frombuffer(b"".join(each or blank for each in listed), np.int8).reshape(len(listed), len(blank))


def _lengths(table: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", table, table, dtype=np.float32))
    return lengths


def _or_nan(lengths: Array) -> Array:
    return np.where(lengths > 0, lengths, np.nan)
