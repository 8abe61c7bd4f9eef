"""Picks the rows that may report the same problem as each query, and measures what speaks for each."""

import numpy as np
from msgspec import Struct

from issuelens.adapters.history.groups import Groups
from issuelens.adapters.history.queries import Queries
from issuelens.adapters.history.text import Array, Channel

_LENGTH = 100
"""On the Rust tracker, the original is among so many for 95% of duplicates."""
_JUST_CLOSED_DAYS = 10
"""Reports keep coming until a fix is released."""
_LEAST_SHARED, _LEAST_MEANT = 0.03, 0.35
"""Below both cosines, of words and of meaning, two issues have nothing real in common."""
_NEAR_COPY = 0.7
_FEWEST_TITLE_WORDS = 3
"""Any report may happen to say all of a shorter title."""


class Shortlist(Struct, frozen=True):
    """Each table is by query, then by place on its list."""

    rows: Array
    usable: Array
    groups: Array
    later: Array
    """Whether the row was filed after the query."""
    features: dict[str, Array]
    same_crash: Array
    near_copy: Array
    restated: Array
    """If the query says most of the row's title, wherever it does: that share, times the cosine of their words."""
    by_bm25: Array
    """The rows that plain text search puts first, or -1."""


def shortlist(queries: Queries, groups: Groups, *, baseline: int = 0) -> Shortlist:
    """A row is open or closed as it was when the query was filed."""
    corpus, visible, created = queries.corpus, queries.visible(), queries.created[:, None]
    filed, closed = corpus.times
    oldest = groups.oldest(queries.until)
    was_open = groups.count(visible & (closed >= created), oldest) > 0
    words, errors, frames = map(queries.cosine, (Channel.WORDS, Channel.ERRORS, Channel.FRAMES))
    said, pasted = map(queries.cosine_in_thread, (Channel.WORDS, Channel.FRAMES))
    found, found_later, echoed = queries.title_found(), queries.title_found_in_thread(), queries.title_echoed()
    bm25, meaning = queries.bm25() * visible, queries.meaning()
    bm25 /= np.maximum(bm25.max(axis=1, keepdims=True), 1e-6)
    same_crash = ((errors >= 0.9) & (frames >= 0.5)) | (pasted >= 0.7)
    anywhere = np.maximum(words, said)
    # A rough form of the ranking, which is cheap enough for every row.
    promise = 2 * anywhere + errors + np.maximum(found, found_later) + (bm25 + echoed + was_open) / 2 + same_crash
    real = anywhere >= _LEAST_SHARED
    if meaning is not None:
        # Until a row has its vector, its words stand in: their cosine's root is on about the same scale.
        meaning = np.where(np.isnan(meaning), np.sqrt(words), meaning)
        promise += meaning
        real |= meaning >= _LEAST_MEANT
    real &= visible & (queries.size(Channel.WORDS) > 0)[:, None] & (corpus.lengths[0] > 0)
    rows = _greatest(promise + 10 * real.astype(np.float32), _LENGTH)

    def listed(table: Array) -> Array:
        return np.take_along_axis(table, rows, 1)

    usable, words, errors, found, echoed, was_open = map(listed, (real, words, errors, found, echoed, was_open))
    title = listed(queries.cosine(Channel.TITLE))
    latest = np.maximum(corpus.threads.latest(rows, created), filed[rows])
    features = {
        "words": np.sqrt(words),
        "mostly one word": listed(queries.concentration()),
        "bm25": listed(bm25),
        "prose": listed(queries.cosine(Channel.PROSE)),
        "titles": np.sqrt(title),
        "title found": found,
        "title echoed": echoed,
        "closer in a comment": np.maximum(listed(said) - words, 0),
        "title found in a comment": np.maximum(listed(found_later) - found, 0),
        "errors": errors,
        "errors against the best": errors / np.max(errors * usable, axis=1, keepdims=True, initial=0.1),
        "both have errors": (corpus.lengths[1, rows] > 0) & (queries.size(Channel.ERRORS) > 0)[:, None],
        "same author": listed(queries.cosine(Channel.AUTHOR)),
        "length": np.log1p(corpus.lengths[0, rows]),
        "age": np.log1p(np.abs(created - filed[rows])),
        "idle": np.log1p(np.abs(created - latest)),
        "duplicates": np.log(np.maximum(listed(groups.count(visible, oldest)), 1)),
        "closed": ~was_open,
        "just closed": ~was_open * np.exp(-np.abs(created - closed[rows]) / _JUST_CLOSED_DAYS),
        "meaning": np.sqrt(words) if meaning is None else listed(meaning),
        "both titles": np.sqrt(found * echoed),
        "same frames": np.maximum(listed(frames), listed(pasted)) ** 2,
        "length of the query": np.log1p(queries.size(Channel.WORDS))[:, None] + np.zeros_like(words),
    }
    copied = np.minimum(words, np.maximum(title, errors)) >= _NEAR_COPY
    restated = echoed * words * ((echoed >= 0.5) & (corpus.lengths[2, rows] >= _FEWEST_TITLE_WORDS))
    group_of = np.tile(np.arange(len(corpus), dtype=np.int32), (len(queries), 1))
    group_of[:, groups.rows] = oldest
    by_bm25 = _greatest(bm25, baseline) if baseline else rows[:, :0]
    return Shortlist(
        rows,
        usable,
        listed(group_of),
        filed[rows] > created,
        features,
        listed(same_crash),
        copied,
        restated,
        np.where(np.take_along_axis(bm25, by_bm25, 1) > 0, by_bm25, -1),
    )


def _greatest(table: Array, count: int) -> Array:
    """The columns of each row's greatest values, in order."""
    first = max(table.shape[1] - count, 0)
    columns = np.sort(np.argpartition(table, first, axis=1)[:, first:], axis=1)
    return np.take_along_axis(columns, np.argsort(-np.take_along_axis(table, columns, 1), axis=1, kind="stable"), 1)
