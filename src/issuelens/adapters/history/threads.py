"""The comments of every issue, one to a row, with their times, so that a thread can be read as it once stood."""

from collections.abc import Callable, Mapping, Sequence
from zlib import crc32

import numpy as np
from msgspec import Struct, field

from issuelens.adapters.history.postings import Postings, Texts, Worth
from issuelens.adapters.history.text import Array, comment_document, days
from issuelens.domain.history.threads import Remark

_FAINTEST = 0.1
"""A comment that is less alike than this counts as not alike at all, which skips nearly all of them."""


class Threads(Struct, frozen=True):
    texts: Texts = field(default_factory=Texts)
    issues: Array = field(default_factory=lambda: np.empty(0, np.int32))
    """The corpus's row for each comment's issue, or -1 once the comment was deleted or edited."""
    times: Array = field(default_factory=lambda: np.empty(0))
    fingerprints: Array = field(default_factory=lambda: np.empty(0, np.uint32))

    def updated(self, threads: Mapping[int, Sequence[Remark]], rarity: Callable[[Array], Array]) -> "Threads":
        """With the whole threads of some rows of the corpus. Only new or edited comments are read."""
        unread = {
            (row, crc32(each.text.encode(errors="replace")), days(each.created_at)): each.text
            for row, thread in threads.items()
            for each in thread
            if each.by_person
        }
        held = np.flatnonzero(np.isin(self.issues, list(threads)))
        keys = zip(*(column[held].tolist() for column in (self.issues, self.fingerprints, self.times)), strict=True)
        gone = [place for place, key in zip(held.tolist(), keys, strict=True) if unread.pop(key, None) is None]
        if not (gone or unread):
            return self
        rows, fingerprints, times = np.array(list(unread)).reshape(-1, 3).T
        issues = np.r_[self.issues, rows.astype(np.int32)]
        issues[gone] = -1
        added = Postings.of(map(comment_document, unread.values()), self.texts.rows).weighed(rarity)
        texts = self.texts.extended(added, len(unread))
        return Threads(
            texts, issues, np.r_[self.times, times], np.r_[self.fingerprints, fingerprints.astype(np.uint32)]
        )

    def settle(self, alive: Array, rarity: Callable[[Array], Array]) -> "Threads":
        """`alive` says which rows of the corpus stay."""
        kept = np.flatnonzero((self.issues >= 0) & alive[self.issues])
        texts = Texts(self.texts.only(kept).weighed(rarity), rows=len(kept))
        issues = (np.cumsum(alive, dtype=np.int32) - 1)[self.issues[kept]]
        return Threads(texts, issues, self.times[kept], self.fingerprints[kept])

    def best(self, queries: Postings, until: Array, rows: int, worth: Worth | None = None) -> Array:
        """By query, then row of the corpus: the greatest product with a comment that was written before `until`."""
        best = np.zeros((len(until), rows), np.float32)
        if len(self.issues) and len(queries.terms):
            products = self.texts.products(queries, len(until), worth).ravel()
            alike = np.flatnonzero(products > _FAINTEST)
            asker, comment = np.divmod(alike, len(self.issues))
            seen = (self.times[comment] < until[asker]) & (self.issues[comment] >= 0)
            np.maximum.at(best.reshape(-1), (asker * rows + self.issues[comment])[seen], products[alike[seen]])
        return best

    def latest(self, rows: Array, moments: Array) -> Array:
        """When the last comment before each of `moments` was written on each of `rows`, or a time long ago."""
        span = 1e6  # days: more than any date, so that one number sorts by issue and then by time
        wanted = np.isin(self.issues, rows)
        keys = np.r_[-span, np.sort(self.issues[wanted] * span + self.times[wanted])]
        latest: Array = keys[keys.searchsorted(rows * span + moments) - 1] - rows * span
        return latest
