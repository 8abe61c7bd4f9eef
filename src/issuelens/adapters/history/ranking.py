"""Ranks the issues that may report the same problem, and says which are worth showing to the reporter."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from issuelens.adapters.history.corpus import Corpus
from issuelens.adapters.history.groups import Groups
from issuelens.adapters.history.logistic import fit_listwise, sigmoid, softmax
from issuelens.adapters.history.queries import Queries
from issuelens.adapters.history.shortlist import Shortlist, shortlist
from issuelens.adapters.history.text import Array
from issuelens.adapters.history.weights import CONFIDENCE, RANKING
from issuelens.domain.history.advice import STRONG_FROM
from issuelens.domain.history.backtest import Neighbour

_LATER = 1.5
"""Taken from the odds of an issue that was filed afterwards: an original is older than its duplicates."""
_SAME_CRASH_PLACE = 7
_LEARNED_FROM, _LOYALTY = 300, 3.0
"""So many of the tracker's newest duplicates move the shipped weights, against this penalty on each squared change."""
_SHOWN_SHARE, _MEASURED_ON = 0.097, (50, 400)
"""This share of the newest issues, no fewer and no more than so many, sets the bar for showing a list.

Matching crashes add a little to it, and issues that the reporter already cites take a little away.
"""
_LOWEST_BAR, _HIGHEST_BAR = 0.04, 0.3
"""However few or many duplicates it has. A tracker too small to fill the measure stays at `STRONG_FROM` or below."""
_RUNNER_UP = 0.2
"""Once there is a list, an issue needs only this part of the bar to join it."""
_ALONE = 0.85
"""With this share of the chances, a candidate has no rival."""
_RESTATED = 0.36
"""So strong a restatement is always shown. The square of a weaker one competes with the scores."""
_REFIT_GROWTH = 0.25


class Ranked(Struct, frozen=True):
    """One entry for each group of duplicates. Each table is by query, then best first."""

    places: Array
    """In the shortlist."""
    usable: Array
    shares: Array
    """The chance that each is the original, if any is."""
    features: Array
    """Those of `CONFIDENCE`."""


class Ranking(Struct, frozen=True):
    weights: Array
    confidence: Array
    shown_from: float = STRONG_FROM
    repeats_routinely: bool = False
    """Whether so many issues are near copies, as a bot's are, that being one of a series is no news."""
    learned_at: tuple[int, int, bool] = (0, 0, False)
    """How many issues and duplicates the tracker had, and whether their meanings were known."""

    @classmethod
    def shipped(cls, *, with_meaning: bool = False) -> "Ranking":
        weights, confidence = ([each[with_meaning] for each in some.values()] for some in (RANKING, CONFIDENCE))
        return cls(np.array(weights), np.array(confidence))

    def adapted(self, corpus: Corpus) -> "Ranking":
        """To the tracker's own duplicate links, and to how alike its issues usually are."""
        present = (len(corpus), len(corpus.links), corpus.meanings is not None)
        if all(abs(now - then) <= _REFIT_GROWTH * then for now, then in zip(present, self.learned_at, strict=True)):
            return self
        ranking = replace(Ranking.shipped(with_meaning=corpus.meanings is not None), learned_at=present)
        groups, in_order = Groups.of(corpus), np.lexsort((corpus.numbers, corpus.times[0]))
        duplicates = in_order[np.isin(corpus.numbers[in_order], list(corpus.links))][-_LEARNED_FROM:]
        if len(duplicates):
            cases = ((table(found), found.usable, right) for found, right in rehearse(corpus, groups, duplicates))
            features, usable, right = map(np.concatenate, zip(*cases, strict=True))
            ranking = replace(ranking, weights=fit_listwise(features, usable, right, ranking.weights, _LOYALTY))
        if len(corpus) < _MEASURED_ON[0]:
            return ranking
        return ranking.with_bar([found for found, _ in rehearse(corpus, groups, in_order[-_MEASURED_ON[1] :])])

    def with_bar(self, recent: list[Shortlist]) -> "Ranking":
        """With the bar at which the usual share of `recent` would have been shown a list."""
        best = np.concatenate([self._claims(each, self.rank(each, 3))[1].max(axis=1) for each in recent])
        if (bar := np.quantile(best, 1 - _SHOWN_SHARE)) == 1 and not self.repeats_routinely:
            return replace(self, repeats_routinely=True).with_bar(recent)
        highest = _HIGHEST_BAR if len(best) >= _MEASURED_ON[1] else STRONG_FROM
        return replace(self, shown_from=float(np.clip(bar, _LOWEST_BAR, highest)))

    def rank(self, found: Shortlist, limit: int) -> Ranked:
        """A group of duplicates takes one place, with the chances of all its members and the name of the likeliest."""
        chances = softmax(table(found) @ self.weights.astype(np.float32) - _LATER * found.later, found.usable)
        together = found.groups[:, :, None] == found.groups[:, None, :]
        by_member = together * chances[:, None, :].astype(np.float32)
        shares = by_member.sum(axis=2)
        leads = found.usable & (by_member.argmax(axis=2) == np.arange(chances.shape[1]))
        places = np.argsort(np.where(leads, -shares, 1), axis=1, kind="stable")
        # However many reports are worded more alike, the first with the same crash stays in sight.
        crashes = np.take_along_axis(found.same_crash & leads, places, 1)
        for order, first in zip(places, crashes.argmax(axis=1).tolist(), strict=True):
            order[_SAME_CRASH_PLACE : first + 1] = np.roll(order[_SAME_CRASH_PLACE : first + 1], 1)
        places, weight = places[:, :limit], dict(zip(RANKING, self.weights, strict=True))
        state = sum(weight[name] * found.features[name] for name in ("closed", "just closed"))
        columns = found.features | {"base": np.ones_like(shares), "share": shares, "state": state}
        features = np.stack([np.take_along_axis(columns[name], places, 1) for name in CONFIDENCE], axis=2)
        return Ranked(places, np.take_along_axis(leads, places, 1), np.take_along_axis(shares, places, 1), features)

    def judge(self, found: Shortlist, ranked: Ranked) -> tuple[Array, Array]:
        """The chance that people will record each as the original, and whether to show it to the reporter."""
        scores, claims = self._claims(found, ranked)
        has_list = (claims >= self.shown_from).any(axis=1, keepdims=True)
        return scores, has_list & (claims >= _RUNNER_UP * self.shown_from)

    def neighbours(self, queries: Queries, found: Shortlist, limit: int) -> list[tuple[Neighbour, ...]]:
        corpus, ranked = queries.corpus, self.rank(found, limit)
        scores, strong = self.judge(found, ranked)
        rows = np.take_along_axis(found.rows, ranked.places, 1)
        ruled = corpus.times[1, rows] <= queries.until[:, None]
        columns = (ranked.usable, corpus.numbers[rows], scores.round(4), strong, ruled)
        return [
            tuple(
                Neighbour(
                    number, score, is_strong, corpus.links[number][0] if closed and number in corpus.links else None
                )
                for usable, number, score, is_strong, closed in zip(*entries, strict=True)
                if usable
            )
            for entries in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def _claims(self, found: Shortlist, ranked: Ranked) -> tuple[Array, Array]:
        """The scores, and the same raised for what plainly says the same, however seldom people record that."""
        scores = np.minimum.accumulate(sigmoid(ranked.features @ self.confidence), axis=1) * ranked.usable
        copy, restated, closed = (
            np.take_along_axis(each, ranked.places, 1)
            for each in (found.near_copy, found.restated, found.features["closed"])
        )
        # Several open copies split the chances, and each is still worth showing.
        plain = copy & ((ranked.shares >= _ALONE) | (~closed & (not self.repeats_routinely)))
        restated = restated * ranked.shares**2  # only one with hardly a rival keeps its strength
        claims = np.where(plain | (restated >= _RESTATED), 1, np.maximum(scores, restated**2))
        return scores, claims * ranked.usable


def table(found: Shortlist) -> Array:
    """The features of `RANKING`, by query, place and feature."""
    return np.stack([found.features[name] for name in RANKING], axis=2, dtype=np.float32)


def rehearse(corpus: Corpus, groups: Groups, rows: Array) -> Iterator[tuple[Shortlist, Array]]:
    """The shortlists that `rows` had when they were filed, and which entries people have since joined them to."""
    final = np.arange(len(corpus))
    final[groups.rows] = groups.oldest(np.array([np.inf]))[0]
    done = 0
    for queries in Queries.rehearsing(corpus, rows):
        found, own = shortlist(queries, groups), rows[done : done + len(queries)]
        done += len(queries)
        yield found, (final[found.rows] == final[own, None]) & found.usable
