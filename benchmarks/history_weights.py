"""Fits the two sets of weights in `adapters/history/similar.py`, and cross-validates the ranking."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.special import softmax

from issuelens.adapters.archive import read_archive
from issuelens.adapters.history.logistic import fit_logistic
from issuelens.adapters.history.replay import replay
from issuelens.adapters.history.similar import RANKING, rank, shortlist
from issuelens.domain.history.backtest import earlier_members
from issuelens.domain.history.mirror import precedent_of

FOLDS = 5
PENALTY = 0.1
STEPS = [0.1, 0.2, 0.3, 0.5, 0.5, 0.5] + [1] * 8
SAMPLED = 12  # one in so many of the issues that are no duplicate


def fit(path: Path, _: str) -> None:
    issues, marks, *_ = read_archive(path, "bench/project")
    by_number = defaultdict(list)
    for mark in marks:
        by_number[mark.number].append(mark)
    precedents = [precedent_of(each, tuple(by_number[each.number])) for each in issues]
    right = earlier_members(precedents)
    asked = {each.issue.number for place, each in enumerate(precedents) if each.originals or place % SAMPLED == 0}
    duplicates, others = [], []
    for index, precedent in replay(precedents, with_learners=False, only=asked):
        issue, corpus = precedent.as_filed, index.corpus
        found = shortlist(corpus, corpus.overlap(issue), issue, issue.number)
        case = (found, np.isin(corpus.numbers[found.rows], list(right[issue.number])))
        (duplicates if precedent.originals else others).append(case)

    # Each stretch of time is ranked by weights that were fitted on the other stretches.
    folds = np.arange(len(duplicates)) * FOLDS // len(duplicates)
    places = []
    for fold in range(FOLDS):
        weights = listwise([case for case, each in zip(duplicates, folds, strict=True) if each != fold])
        tested = (case for case, each in zip(duplicates, folds, strict=True) if each == fold)
        places += [truth[rank(found, 10, weights)[0]] for found, truth in tested]
    for top in (1, 5, 10):
        print(f"duplicates, cross-validated recall@{top}: {np.mean([each[:top].any() for each in places]):.3f}")

    weights = listwise(duplicates)
    samples = [
        (features, truth[best], np.full(len(best), weight))
        for cases, weight in ((duplicates, 1), (others, SAMPLED))
        for found, truth in cases
        for best, features in [rank(found, 3, weights)]
    ]
    confidence = fit_logistic(*map(np.concatenate, zip(*samples, strict=True)), penalty=0.1)
    print(f"RANKING: {weights.round(2).tolist()}\nCONFIDENCE: {confidence.round(2).tolist()}")


def listwise(cases: list) -> np.ndarray:
    """Makes some member of the right group likeliest."""
    cases = [(found, truth) for found, truth in cases if truth.any()]
    features = np.zeros((len(cases), max(len(truth) for _, truth in cases), len(RANKING)))
    present, correct = np.full((2, *features.shape[:2]), -np.inf)
    for place, (found, truth) in enumerate(cases):
        features[place, : len(truth)], present[place, : len(truth)] = found.features, 0
        correct[place, np.flatnonzero(truth)] = 0

    weights, flat = np.zeros(len(RANKING)), features.reshape(-1, len(RANKING))
    for step in STEPS:  # Newton's method, with the curvature of the convex half of the loss
        everyone, wanted = (softmax(features @ weights + mask, axis=1) for mask in (present, correct))
        means = np.einsum("ij,ijk->ik", everyone, features)
        curvature = (flat.T * everyone.ravel()) @ flat - means.T @ means + PENALTY * np.eye(len(weights))
        weights -= step * np.linalg.solve(curvature, (everyone - wanted).ravel() @ flat + PENALTY * weights)
    return weights
