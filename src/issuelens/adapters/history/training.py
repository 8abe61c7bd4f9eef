"""Fits a `Learner`. SciPy is slow to import, so only fitting loads this module."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy import linalg

from issuelens.adapters.history.corpus import Corpus
from issuelens.adapters.history.learner import (
    Calibration,
    Evidence,
    Learner,
    cues_for,
    kernel,
    profile_of,
    score_of,
    unit,
    with_products,
)
from issuelens.adapters.history.logistic import fit_logistic, sigmoid
from issuelens.adapters.history.text import Array
from issuelens.adapters.history.tuning import TUNING, Task
from issuelens.adapters.history.vectors import Vectors
from issuelens.domain.history.mirror import LABELS_SETTLE
from issuelens.domain.tracker.issues import GHOST

CALIBRATED_FROM = 50
_EXAMPLES = 3600
"""The newest are enough, and they bound the time and memory of a fit."""
_NAMES = 400
_FILINGS = 4000
_TOPICS, _FAINTEST_TOPIC = 100, 0.1
_BATCH = 250
_INERTIA = 3


@dataclass(frozen=True)
class _Examples:
    """In the order in which they were decided."""

    rows: Array
    moments: Array
    known: Array
    """How many of them could have been learned from when each was filed."""
    truth: Array
    unjudged: Array


def train_learners(
    corpus: Corpus, labels: Learner | None, owners: Learner | None
) -> tuple[Learner | None, Learner | None]:
    """The successors of `labels` and `owners`. `corpus` is settled."""
    vectors = Vectors(corpus)
    return _train(corpus, vectors, "labels", labels), _train(corpus, vectors, "assignees", owners)


def _train(corpus: Corpus, vectors: Vectors, task: Task, previous: Learner | None) -> Learner | None:
    decided = np.array([bool(getattr(each, task)) for each in corpus.outcomes], np.float32)
    if not (count := int(decided.sum())):
        return None
    tuning = TUNING[task]
    names, examples = _examples(corpus, task, decided > 0)
    matrix = vectors.likeness_to_earlier(examples.rows)
    likeness = matrix[max(len(matrix) - tuning.rehearsed, len(matrix) // 10) :].copy()
    axes, topics = _topics(matrix)
    coefficients, foresight = _regression(task, examples, matrix, topics)
    del matrix
    usual_scores = unit(np.sqrt(foresight)).mean(axis=0)
    records = _records(examples, foresight, tuning.rehearsed)
    created = corpus.times[0]
    decided[(created < created[examples.rows].min()) | (created > created[examples.rows].max())] = np.nan
    learner = Learner(
        task,
        names,
        examples.rows,
        corpus.numbers[examples.rows],
        examples.moments,
        _shares(corpus, examples.rows),
        np.where(examples.unjudged, foresight, examples.truth),
        coefficients,
        foresight,
        axes,
        topics,
        usual_scores,
        profile_of(foresight, usual_scores, topics),
        records[-1].copy(),
        _rivals(examples.truth),
        *cues_for(task, names),
        _filers(corpus, names if task == "assignees" else ()),
        decided,
    )
    if count < CALIBRATED_FROM:
        return learner
    calibration = previous and previous.calibration
    if not calibration or abs(count - calibration.examples) > min(count // 10, tuning.recalibrate_after):
        calibration = Calibration(*_calibrate(learner, corpus, vectors, examples, likeness, records), count)
    return replace(learner, calibration=calibration)


def _examples(corpus: Corpus, task: Task, decided: Array) -> tuple[tuple[str, ...], _Examples]:
    created, closed = corpus.times
    # Labels are set soon after filing, but work may change hands until it is done.
    moments = created if task == "labels" else np.where(np.isfinite(closed), np.maximum(closed, created), created)
    in_order = np.lexsort((corpus.numbers, moments))
    rows = in_order[decided[in_order]][-_EXAMPLES:]
    given = [getattr(corpus.outcomes[row], task) for row in rows]
    names = tuple(name for name, _ in Counter(name for each in given[::-1] for name in each).most_common(_NAMES))
    unjudged = _table([corpus.outcomes[row].unjudged * (task == "labels") for row in rows], names) > 0
    # If they all came in a rush, most of the earlier ones count as known all the same.
    places = np.arange(len(rows))
    delay, held_back = (LABELS_SETTLE.days, np.minimum(places // 10, 200)) if task == "labels" else (0, places // 2)
    known = np.maximum(moments[rows].searchsorted(created[rows] - delay), places - held_back)
    return names, _Examples(rows, moments[rows], known, _table(given, names), unjudged)


def _table(given: list[tuple[str, ...]], names: tuple[str, ...]) -> Array:
    places = {name: place for place, name in enumerate(names)}
    table = np.zeros((len(given), len(names)), np.float32)
    for row, each in enumerate(given):
        table[row, [places[name] for name in each if name in places]] = 1
    return table


def _shares(corpus: Corpus, rows: Array) -> Array:
    """`Learner.shares`, which average 1."""
    outcomes = [corpus.outcomes[row] for row in rows]
    sittings = [each.number if each.author == GHOST.login else (each.author, int(each.created)) for each in outcomes]
    sizes = Counter(sittings)
    return np.array([len(rows) / len(sizes) / sizes[each] for each in sittings], np.float32)


def _rivals(truth: Array) -> Array:
    uses = truth.sum(axis=0)
    by_chance = np.outer(uses, uses) / len(truth)
    rivals: Array = np.maximum(by_chance - truth.T @ truth, 0) / (by_chance + 1)
    return rivals


def _filers(corpus: Corpus, names: tuple[str, ...]) -> Array:
    places = {name.lower(): place for place, name in enumerate(names)}
    filers = np.array([places.get(each.author.lower(), -1) for each in corpus.outcomes], np.int16)
    in_order = np.argsort(corpus.times[0], kind="stable")
    filers[in_order[filers[in_order] >= 0][:-_FILINGS]] = -1
    return filers


def _topics(likeness: Array) -> tuple[Array, Array]:
    """The main directions of `likeness`, a lower triangle, and where each example lies along them.

    They join issues that say the same in other words. Like a new issue, an example is placed by the others alone.
    """

    def project(basis: Array) -> Array:
        projected: Array = linalg.blas.ssymm(1, likeness.T, basis) - likeness.diagonal()[:, None] * basis
        return projected

    count = len(likeness)
    basis = np.random.default_rng(0).standard_normal((count, min(_TOPICS, count // 10 + 1)), np.float32)
    for _ in range(2):  # subspace iteration
        basis = linalg.qr(project(basis), mode="economic")[0]
    places = project(basis)
    strengths, turns = linalg.eigh(basis.T @ places)
    kept = strengths > _FAINTEST_TOPIC
    turns = turns[:, kept] / np.sqrt(strengths[kept])
    return basis @ turns, unit(places @ turns)


def _regression(task: Task, examples: _Examples, matrix: Array, topics: Array) -> tuple[Array, Array]:
    """The coefficients, and each example's scores from the known ones before it.

    `matrix` holds their likeness. It is large, so it becomes the kernel and then its factor in place.
    """
    count, moments = len(examples.rows), examples.moments
    batches = [slice(start, start + _BATCH) for start in range(0, count, _BATCH)]
    for batch in batches:
        earlier = slice(batch.stop)
        topical, apart = topics[batch] @ topics[earlier].T, moments[batch, None] - moments[earlier]
        matrix[batch, earlier] = kernel(task, matrix[batch, earlier], topical, apart)
    matrix[np.diag_indices(count)] += TUNING[task].ridge
    factor = linalg.cholesky(matrix.T, overwrite_a=True, check_finite=False).T
    # What each example adds to the earlier ones. A label that no person judged adds nothing.
    news = np.zeros_like(examples.truth)
    for batch in batches:
        start = batch.start
        for row, value in enumerate(factor[batch, :start] @ news[:start], start):
            surprise = examples.truth[row] - score_of(value + factor[row, start:row] @ news[start:row])
            news[row] = surprise * ~examples.unjudged[row] / factor[row, row]
    values = [(factor[batch] * (np.arange(count) < examples.known[batch, None])) @ news for batch in batches]
    return linalg.solve_triangular(factor.T, news, check_finite=False), score_of(np.concatenate(values))


def _records(examples: _Examples, foresight: Array, span: int) -> Array:
    """`Evidence.record` after each number of examples."""
    truth, weights = examples.truth, np.exp(np.arange(-len(foresight), 0, dtype=np.float32) / span)[:, None]

    def so_far(values: Array) -> Array:
        return np.pad(np.cumsum(values * ~examples.unjudged * weights, axis=0) / weights, ((1, 0), (0, 0)))

    right = (so_far(foresight**2 * truth) + 0.1) / (so_far(foresight**3) + 0.1)
    return np.stack([right - 1, np.sqrt((so_far(foresight * truth) + 0.1) / (so_far(truth) + 1))], axis=2)


def _calibrate(
    learner: Learner, corpus: Corpus, vectors: Vectors, examples: _Examples, likeness: Array, records: Array
) -> tuple[Array, float, float]:
    """Rehearses the newest examples, each on what was known when it was filed."""
    count, rows, known, tuning = len(examples.rows), examples.rows, examples.known, TUNING[learner.task]
    logins, authors = np.unique([corpus.outcomes[row].author.lower() for row in rows], return_inverse=True)
    named = logins[authors] != GHOST.login
    filings = np.flatnonzero(learner.filers >= 0)
    first_use = examples.truth.argmax(axis=0)
    samples = []
    for start in range(first := count - len(likeness), count, _BATCH):
        batch = slice(start, start + _BATCH)
        ages = corpus.times[0, rows[batch], None] - corpus.times[0, filings]
        alike = vectors.likeness(rows[batch], filings) if len(filings) else ages
        evidence = Evidence(
            learner.foresight[batch],
            learner.topics[batch],
            likeness[start - first :][:_BATCH],
            ((authors[batch, None] == authors) & named).astype(np.float32),
            np.arange(count) < known[batch, None],
            records[known[batch]],
            learner.cues(vectors.hold(rows[batch], learner.cue_terms)),
            learner.filed(alike, np.where(ages > 0, ages, np.inf), learner.filers[filings]),
        )
        candidates, features = learner.features(evidence)
        usable = np.take_along_axis((first_use < known[batch, None]) & ~examples.unjudged[batch], candidates, 1)
        weights = (np.exp(np.arange(-count, 0) / tuning.rehearsed) * learner.shares)[batch, None] * usable
        truth = np.take_along_axis(examples.truth[batch], candidates, 1)
        samples.append((features[usable], truth[usable], weights[usable]))
    features, truth, weights = map(np.concatenate, zip(*samples, strict=True))
    products = with_products(features)
    penalty = np.where(np.arange(products.shape[1]) < features.shape[1], *tuning.penalties)
    fitted = fit_logistic(products, truth, weights, penalty)
    wanted = (examples.truth * ~examples.unjudged)[first:].sum()
    cut = _best_cut(sigmoid(products @ fitted), truth, wanted, float(np.nanmean(learner.decided)))
    return fitted, _boldness(products, truth, weights, penalty), cut


def _boldness(features: Array, truth: Array, weights: Array, penalty: Array) -> float:
    """Checks the calibration as it will be used: fitted on the past, and applied to what came next."""
    half, most = len(truth) // 2, len(truth) * 3 // 4
    odds = np.concatenate(
        [
            features[start:end] @ fit_logistic(features[:start], truth[:start], weights[:start], penalty)
            for start, end in ((half, most), (most, None))
        ]
    )
    margins = (odds * (2 * truth[half:] - 1))[odds > 0]
    scales = np.linspace(0.2, 1.3, 23)
    losses = np.logaddexp(0, -np.outer(scales, margins)) @ weights[half:][odds > 0] + _INERTIA * (scales - 1) ** 2
    return float(scales[np.argmin(losses)])


def _best_cut(probability: Array, truth: Array, wanted: float, decided_share: float) -> float:
    """A guess raises F1 when its chance is above half of that F1. This is steadier than the place of a flat maximum.

    Every example got some name, so guesses on the issues that got none are added in proportion.
    """
    right = np.cumsum(truth[np.argsort(-probability)])
    guessed = np.arange(1, len(truth) + 1) / decided_share
    return float(np.max(right / (wanted + guessed + 1), initial=0))
