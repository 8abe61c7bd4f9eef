"""Ranks the issues that may report the same problem."""

import numpy as np
from msgspec import Struct

from issuelens.adapters.history.corpus import Corpus, Overlap, days
from issuelens.adapters.history.logistic import sigmoid
from issuelens.adapters.history.text import HASH_BITS, Array, Channel, document_of, spellings, term
from issuelens.domain.history.advice import STRONG_FROM
from issuelens.domain.history.backtest import Neighbour
from issuelens.domain.text.signatures import error_lines, top_frames
from issuelens.domain.tracker.issues import Issue

# Both sets of weights were fitted by `python -m benchmarks.history fit`.
RANKING = np.array(
    [13.62, -8.01, 3.83, 3.31, 2.13, 1.96, 0.82, 2.62, -1.71, -1.65, -0.61, -0.28, 0.38, 0.51, 1.22, 0.93, 1.41]
)
CONFIDENCE = np.array([-6.33, 0.13, 2.17, 1.19, 2.5, 1.83, 1.18, -1.72, -0.67])
_NEAR_COPY = 0.7
_SHORTLIST = 200
_SAME_CRASH_PLACE = 7
_EXPLAINED = 15_000  # characters of a body
_LEAST_SHARED = 0.03
_JUST_CLOSED_DAYS = 10  # reports keep coming until a fix is released
_LATER = 1.5  # an original is older than its duplicates


class Shortlist(Struct, frozen=True):
    rows: Array
    groups: Array
    features: Array
    """What ranks them."""
    closeness: Array
    """What says, whatever else was found, that each is the same problem."""
    later: Array
    """Whether each was filed after the issue."""


def shortlist(corpus: Corpus, overlap: Overlap, issue: Issue, own_number: int) -> Shortlist:
    """A row's state is the one that it had when the issue was filed."""
    created, cosines, groups = days(issue.created_at), overlap.cosines, corpus.groups
    eligible = (corpus.numbers != 0) & (corpus.numbers != own_number)
    was_open = np.bincount(groups, eligible & (corpus.times[1] >= created), len(corpus))[groups] > 0
    bm25 = overlap.bm25 / max((overlap.bm25 * eligible).max(initial=0), 1e-6)
    rough = 2 * cosines[Channel.WORDS] + cosines[Channel.ERRORS] + (bm25 + overlap.title_echoed) / 2
    rough += overlap.title_found + corpus.open_odds / 5 * was_open
    rough += _same_crash(cosines)
    rows = np.flatnonzero(eligible & (cosines[Channel.WORDS] > 0))
    if len(rows) > _SHORTLIST:
        rows = rows[np.argpartition(-rough[rows], _SHORTLIST)[:_SHORTLIST]]
    words, errors, ages = cosines[Channel.WORDS, rows], cosines[Channel.ERRORS, rows], created - corpus.times[0, rows]
    terms = overlap.document.terms
    both_fail = (corpus.sizes[Channel.ERRORS, rows] > 1e-3) & (terms >> HASH_BITS == Channel.ERRORS).any()
    links = terms[terms >> HASH_BITS == Channel.LINKS].tolist()
    named = [bool(links) and term(Channel.LINKS, str(number)) in links for number in corpus.numbers[rows].tolist()]
    columns = [
        np.sqrt(words),
        words,
        bm25[rows],
        overlap.title_found[rows],
        overlap.title_echoed[rows],
        cosines[Channel.PROSE, rows],
        errors,
        errors / errors.max(initial=0.1),
        both_fail,
        cosines[Channel.AUTHOR, rows],
        np.log1p(corpus.sizes[-2, rows]),
        np.log1p(np.abs(ages)),
        np.log(np.bincount(groups, eligible, len(corpus))[groups[rows]]),
        named,
        corpus.open_odds * was_open[rows],
        corpus.open_odds * ~was_open[rows] * np.exp(-np.abs(created - corpus.times[1, rows]) / _JUST_CLOSED_DAYS),
        np.sqrt(cosines[Channel.TITLE, rows]),
    ]
    closeness = [
        np.sqrt(words),
        np.sqrt(overlap.title_found[rows] * overlap.title_echoed[rows]),
        errors**2,
        cosines[Channel.FRAMES, rows] ** 2,
        cosines[Channel.AUTHOR, rows],
        named,
    ]
    return Shortlist(rows, groups[rows], np.array(columns, float).T, np.array(closeness, float).T, ages < 0)


def rank(found: Shortlist, limit: int, weights: Array = RANKING) -> tuple[Array, Array]:
    """One place in `found` for each group of duplicates, best first, and the features of `CONFIDENCE` for each."""
    odds = found.features @ weights - _LATER * found.later
    mass = np.exp(odds - odds.max(initial=-np.inf))
    _, group = np.unique(found.groups, return_inverse=True)
    share = np.bincount(group, mass)[group] / mass.sum()
    order = np.lexsort((-mass, -share))
    best = order[np.sort(np.unique(group[order], return_index=True)[1])][:limit]
    return best, np.c_[np.ones(len(best)), np.log(share[best]), share[best], found.closeness[best]]


def neighbours(corpus: Corpus, overlap: Overlap, issue: Issue, own_number: int, limit: int) -> tuple[Neighbour, ...]:
    """A score is the chance that people will record the two as duplicates."""
    found = shortlist(corpus, overlap, issue, own_number)
    best, features = rank(found, _SHORTLIST)
    order = list(range(len(best)))
    # However many reports are worded more alike, the first with the same crash stays in sight.
    for place in np.flatnonzero(_same_crash(overlap.cosines[:, found.rows[best]]))[:1]:
        order.insert(min(place, _SAME_CRASH_PLACE), order.pop(place))
    rows, features = found.rows[best[order[:limit]]], features[order[:limit]]
    scores = np.minimum.accumulate(sigmoid(features @ CONFIDENCE))
    # Several copies of one report split the chance between them, and each is still worth showing.
    words, title, errors = overlap.cosines[:, rows][[Channel.WORDS, Channel.TITLE, Channel.ERRORS]]
    strong = (scores >= STRONG_FROM) | (np.minimum(words, np.maximum(title, errors)) >= _NEAR_COPY)
    return tuple(
        Neighbour(outcome.number, round(score, 4), is_strong, next(iter(outcome.originals), None))
        for row, score, is_strong in zip(rows.tolist(), scores.tolist(), strong.tolist(), strict=True)
        if overlap.cosines[Channel.WORDS, row] >= _LEAST_SHARED
        for outcome in [corpus.outcomes[row]]
    )


def _same_crash(cosines: Array) -> Array:
    same: Array = (cosines[Channel.ERRORS] >= 0.9) & (cosines[Channel.FRAMES] >= 0.5)
    return same


def reasons(corpus: Corpus, issue: Issue, others: list[Issue]) -> list[tuple[str, ...]]:
    """Why each of `others` matched, for people."""
    ours, words = document_of(issue, corpus.template), spellings(issue.text)
    errors, frames = error_lines(issue.body[:_EXPLAINED]), top_frames(issue.body[:_EXPLAINED])
    explained = []
    for other in others:
        theirs = document_of(other, corpus.template)
        shared, here, there = np.intersect1d(ours.terms, theirs.terms, assume_unique=True, return_indices=True)
        weights = np.sqrt(np.minimum(ours.counts[here], theirs.counts[there])) * corpus.rarity(shared)
        telling = [words[each] for each in shared[np.argsort(-weights, kind="stable")].tolist() if each in words]
        said = []
        if same := [line for key, line in error_lines(other.body[:_EXPLAINED]).items() if key in errors]:
            said.append(f"the same error: {same[0][:120]}")
        if frames and frames == top_frames(other.body[:_EXPLAINED]):
            said.append("the same top stack frames")
        if term(Channel.LINKS, str(other.number)) in ours.terms and other.repository == issue.repository:
            said.append("the report refers to it")
        said.append(f"shares {', '.join(list(dict.fromkeys(telling))[:4]) or 'parts of identifiers'}")
        explained.append(tuple(said))
    return explained
