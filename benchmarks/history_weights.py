"""Fits the weights in `adapters/history/weights.py`, cross-validates them, and says what each feature adds."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict, replace

from issuelens.adapters.history.corpus import Corpus
from issuelens.adapters.history.groups import Groups
from issuelens.adapters.history.logistic import fit_listwise, fit_logistic
from issuelens.adapters.history.ranking import Ranking, rehearse, table
from issuelens.adapters.history.shortlist import Shortlist
from issuelens.adapters.history.weights import CONFIDENCE, RANKING

FOLDS = 5
PENALTY = 0.1
SAMPLED = 8  # one in so many of the issues that are no duplicate
HEDGE = 0.75
"""Trackers differ most in whether duplicates point at closed issues, so only this much of that is shipped."""


class Cases:
    """The shortlists of a tracker's duplicates and of a sample of its other issues, oldest first."""

    def __init__(self, corpus: Corpus) -> None:
        rows = np.lexsort((corpus.numbers, corpus.times[0]))
        closed_as_duplicate = np.isin(corpus.numbers[rows], list(corpus.links))
        groups = Groups.of(corpus)
        has_older = np.isin(rows, groups.rows[np.isfinite(groups.joined)])
        duplicate = closed_as_duplicate & has_older
        chosen = duplicate | (np.arange(len(rows)) % SAMPLED == 0)
        lists, right = zip(*rehearse(corpus, groups, rows[chosen]), strict=True)
        self.found, self.right, self.duplicate = _joined(lists), np.concatenate(right), duplicate[chosen]
        self.weights = np.where(self.duplicate, 1, SAMPLED)
        self.features, self.with_meaning = table(self.found), corpus.meanings is not None

    def fitted(self, among: np.ndarray, without: str = "") -> Ranking:
        duplicates, ranking = among & self.duplicate, Ranking.shipped(with_meaning=self.with_meaning)
        used = [name != without and (self.with_meaning or name != "meaning") for name in RANKING]
        lists = (self.features[duplicates] * np.float32(used), self.found.usable[duplicates], self.right[duplicates])
        ranking = replace(ranking, weights=fit_listwise(*lists, np.zeros(len(RANKING)), PENALTY))
        ranked = ranking.rank(self.found, 3)
        features = ranked.features * [self.with_meaning or name != "meaning" for name in CONFIDENCE]
        kept = ranked.usable & among[:, None]
        samples = (features, np.take_along_axis(self.right, ranked.places, 1), self.weights[:, None] * kept)
        return replace(ranking, confidence=fit_logistic(*(each[kept] for each in samples), PENALTY, ranking.confidence))

    def hits(self, ranking: Ranking) -> np.ndarray:
        """By issue, then place in its ranking."""
        ranked = ranking.rank(self.found, 10)
        return np.take_along_axis(self.right, ranked.places, 1) & ranked.usable


def fit_weights(corpora: Sequence[Corpus]) -> None:
    """`corpora` are one tracker without meanings, and with."""
    shipped = []
    for cases in map(Cases, corpora):
        how, everything = "with the extra" if cases.with_meaning else "words alone", np.ones(len(cases.right), bool)
        # Each stretch of time is ranked by weights that were fitted on the other stretches.
        folds = (np.cumsum(cases.duplicate) - cases.duplicate) * FOLDS // (cases.duplicate.sum() + 1)
        hits = np.concatenate([cases.hits(cases.fitted(folds != fold))[folds == fold] for fold in range(FOLDS)])
        for top in (1, 5, 10):
            print(f"{how}, cross-validated recall@{top}: {hits[cases.duplicate, :top].any(axis=1).mean():.3f}")
        ranking = cases.fitted(everything)
        for name in ("", *list(RANKING)[:-1]) if not cases.with_meaning else ():
            recall = cases.hits(cases.fitted(everything, without=name))[cases.duplicate, :5].any(axis=1).mean()
            print(f"fitted on all, {f'without {name}' if name else 'with every feature'}, recall@5: {recall:.3f}")
        shipped.append(
            replace(ranking, weights=ranking.weights * [HEDGE if "closed" in each else 1 for each in RANKING])
        )
    for title, names, field in (("RANKING", RANKING, "weights"), ("CONFIDENCE", CONFIDENCE, "confidence")):
        columns = zip(*(getattr(each, field).round(2).tolist() for each in shipped), strict=True)
        print(f"{title} = {dict(zip(names, columns, strict=True))}")


def _joined(lists: Sequence[Shortlist]) -> Shortlist:
    fields = [name for name in asdict(lists[0]) if name != "features"]
    features = {name: np.concatenate([each.features[name] for each in lists]) for name in lists[0].features}
    return Shortlist(
        **{name: np.concatenate([getattr(each, name) for each in lists]) for name in fields}, features=features
    )
