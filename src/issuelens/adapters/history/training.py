"""Fits a `Learner`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from issuelens.adapters.history.corpus import Corpus
from issuelens.adapters.history.learner import (
    Calibration,
    Evidence,
    Learner,
    cues_for,
    kernel,
    likeness_of,
    profile_of,
    with_products,
)
from issuelens.adapters.history.logistic import fit_logistic, sigmoid
from issuelens.adapters.history.queries import Queries
from issuelens.adapters.history.regression import blocks, regress, topics_of, unit
from issuelens.adapters.history.text import Array, Channel
from issuelens.adapters.history.tuning import TUNING, Task
from issuelens.domain.history.advice import EARNED_FROM, FEWEST_ASSIGNMENTS, SURE_ENOUGH_TO_WRITE, Record, Suggestion
from issuelens.domain.history.mirror import LABELS_SETTLE
from issuelens.domain.history.options import with_implied_options
from issuelens.domain.history.rates import rate_of
from issuelens.domain.tracker.issues import GHOST

CALIBRATED_FROM = 50
"""With fewer examples, a name is only ever suggested."""
_EXAMPLES = 3600
"""The newest are enough, and they bound the time and memory of a fit."""
_NAMES, _FILINGS = 400, 4000
"""The most used names are learned, and the newest issues that owners filed are compared."""
_BATCH = 250
_HELD_OUT, _TRIED = 150, 600
"""The owners' record is taken on at most so many of the newest assignments, and issues."""
_TAKEN_WITHIN_DAYS = 30
_LATEST_GUESSES = 20
"""So many of a label's sure guesses are also judged by themselves, since practice may just have changed."""
_INERTIA = 3
"""How firmly the boldness stays at 1 while few guesses have tested it."""


@dataclass(frozen=True)
class _Examples:
    """In the order in which they were decided."""

    rows: Array
    moments: Array
    known: Array
    """How many of them could have been learned from when each was filed."""
    truth: Array
    unjudged: Array


def train(corpus: Corpus, task: Task, previous: Learner | None = None) -> Learner | None:
    """`corpus` is settled. While few examples are new, the calibration of `previous` is kept."""
    decided = np.array([bool(getattr(each, task)) for each in corpus.outcomes], bool)
    if not (count := int(decided.sum())):
        return None
    kept = previous.calibration if previous else None
    if kept and abs(count - kept.examples) > min(count // 10, TUNING[task].recalibrate_after):
        kept = None
    learner = fit(corpus, task, decided, kept)
    if task == "assignees" and learner.calibration and not kept:
        return replace(learner, calibration=replace(learner.calibration, record=_record_of_owners(corpus, decided)))
    return learner


def _record_of_owners(corpus: Corpus, assigned: Array) -> Record:
    """Learns again without the newest assignments, and tries that on every issue since, taken or not."""
    created, closed = corpus.times
    in_order, count = np.lexsort((corpus.numbers, created)), int(assigned.sum())
    learned_from = max(count - _HELD_OUT, count * 2 // 3, CALIBRATED_FROM)
    start = max(np.flatnonzero(assigned[in_order])[learned_from - 1] + 1, len(corpus) - _TRIED)
    rows, earlier = in_order[start:], assigned.copy()
    earlier[rows] = False
    # Someone may yet take a young issue that is still open, and our own assignments prove nothing.
    over = assigned | np.isfinite(closed) | (created < created.max() - _TAKEN_WITHIN_DAYS)
    rows = np.array([row for row in rows[over[rows]] if not corpus.outcomes[row].assigned_by_automation], int)
    if not len(rows):
        return Record(0, 0, FEWEST_ASSIGNMENTS)
    guesses = rehearse(fit(corpus, "assignees", earlier), corpus, rows)
    tries = [
        each.name in corpus.outcomes[row].assignees
        for row, guess in zip(rows, guesses, strict=True)
        for each in guess[:1]
        if each.confident
    ]
    return Record(sum(tries), len(tries), FEWEST_ASSIGNMENTS)


def rehearse(learner: Learner, corpus: Corpus, rows: Array) -> Iterator[tuple[Suggestion, ...]]:
    """What it suggests for each of `rows` as that was filed."""
    for queries in Queries.rehearsing(corpus, rows):
        yield from learner.suggest(queries, likeness_of(queries))


def fit(corpus: Corpus, task: Task, chosen: Array, calibration: Calibration | None = None) -> Learner:
    tuning, count, decided = TUNING[task], int(chosen.sum()), chosen.astype(np.float32)
    names, examples = _examples(corpus, task, chosen)
    among = corpus.only(examples.rows)
    matrix = np.empty((len(among), len(among)), np.float32)
    for place, queries in enumerate(Queries.rehearsing(among, np.arange(len(among)), _BATCH)):
        matrix[place * _BATCH :][:_BATCH] = likeness_of(queries)
    calibrating = calibration is None and count >= CALIBRATED_FROM
    likeness = matrix[max(len(matrix) - tuning.rehearsed, len(matrix) // 10) if calibrating else len(matrix) :].copy()
    axes, topics = topics_of(matrix)
    for block in blocks(len(matrix)):
        earlier = slice(block.stop)
        apart = examples.moments[block, None] - examples.moments[earlier]
        matrix[block, earlier] = kernel(task, matrix[block, earlier], topics[block] @ topics[earlier].T, apart)
    matrix[np.diag_indices(len(matrix))] += tuning.ridge
    coefficients, foresight = regress(matrix, examples.truth, ~examples.unjudged, examples.known)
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
        among.texts.settled.channel(Channel.TITLE).copy(),
        *cues_for(task, names),
        _filers(corpus, names if task == "assignees" else ()),
        decided,
    )
    if calibrating:
        calibration = replace(_calibrate(learner, corpus, among, examples, likeness, records), examples=count)
    return replace(learner, calibration=calibration)


def _examples(corpus: Corpus, task: Task, decided: Array) -> tuple[tuple[str, ...], _Examples]:
    created, closed = corpus.times
    # Labels are set soon after filing, but work may change hands until it is done.
    moments = created if task == "labels" else np.where(np.isfinite(closed), np.maximum(closed, created), created)
    in_order = np.lexsort((corpus.numbers, moments))
    rows = in_order[decided[in_order]][-_EXAMPLES:]
    given = with_implied_options([getattr(corpus.outcomes[row], task) for row in rows])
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
    filed = ((corpus.outcomes[row], int(corpus.times[0, row])) for row in rows)
    sittings = [each.number if each.author == GHOST.login else (each.author, day) for each, day in filed]
    sizes = Counter(sittings)
    return np.array([len(rows) / len(sizes) / sizes[each] for each in sittings], np.float32)


def _filers(corpus: Corpus, names: tuple[str, ...]) -> Array:
    places = {name.lower(): place for place, name in enumerate(names)}
    filers = np.array([places.get(each.author.lower(), -1) for each in corpus.outcomes], np.int16)
    in_order = np.argsort(corpus.times[0], kind="stable")
    filers[in_order[filers[in_order] >= 0][:-_FILINGS]] = -1
    return filers


def _records(examples: _Examples, foresight: Array, span: int) -> Array:
    """`Evidence.record` after each number of examples."""
    truth, weights = examples.truth, np.exp(np.arange(-len(foresight), 0, dtype=np.float32) / span)[:, None]

    def so_far(values: Array) -> Array:
        return np.pad(np.cumsum(values * ~examples.unjudged * weights, axis=0) / weights, ((1, 0), (0, 0)))

    right = (so_far(foresight**2 * truth) + 0.1) / (so_far(foresight**3) + 0.1)
    return np.stack([right - 1, np.sqrt((so_far(foresight * truth) + 0.1) / (so_far(truth) + 1))], axis=2)


def _calibrate(
    learner: Learner, corpus: Corpus, among: Corpus, examples: _Examples, likeness: Array, records: Array
) -> Calibration:
    """Rehearses the newest examples, each on what was known when it was filed. `among` holds the examples alone."""
    count, rows, known, tuning = len(examples.rows), examples.rows, examples.known, TUNING[learner.task]
    filings = np.flatnonzero(learner.filers >= 0)
    first, first_use = count - len(likeness), examples.truth.argmax(axis=0)
    samples = []
    for place, queries in enumerate(Queries.rehearsing(among, np.arange(first, count), _BATCH)):
        batch = slice(first + place * _BATCH, first + (place + 1) * _BATCH)
        ages = corpus.times[0, rows[batch], None] - corpus.times[0, filings]
        alike = likeness_of(replace(queries, corpus=corpus))[:, filings] if len(filings) else ages
        evidence = Evidence(
            learner.foresight[batch],
            learner.topics[batch],
            likeness[place * _BATCH :][:_BATCH],
            np.arange(count) < known[batch, None],
            records[known[batch]],
            learner.cues(queries.hold(learner.cue_terms)),
            queries.postings.channel(Channel.TITLE),
            learner.filed(alike, np.where(ages > 0, ages, np.inf), learner.filers[filings]),
        )
        candidates, features = learner.features(evidence)
        usable = np.take_along_axis((first_use < known[batch, None]) & ~examples.unjudged[batch], candidates, 1)
        weights = (np.exp(np.arange(-count, 0) / tuning.rehearsed) * learner.shares)[batch, None] * usable
        truth = np.take_along_axis(examples.truth[batch], candidates, 1)
        samples.append((features[usable], truth[usable], weights[usable], candidates[usable]))
    features, truth, weights, names = map(np.concatenate, zip(*samples, strict=True))
    products = with_products(features)
    penalty = np.where(np.arange(products.shape[1]) < features.shape[1], *tuning.penalties)
    # It is checked as it will be used: fitted on the past, and applied to what came next.
    half, most = len(truth) // 2, len(truth) * 3 // 4
    fitted, ahead = np.zeros(products.shape[1]), []
    for start, end in ((half, most), (most, len(truth)), (len(truth), len(truth))):
        fitted = fit_logistic(products[:start], truth[:start], weights[:start], penalty, fitted)
        ahead.append(products[start:end] @ fitted.astype(np.float32))
    odds, wanted = np.concatenate(ahead), (examples.truth * ~examples.unjudged)[first:].sum()
    cut = _best_cut(sigmoid(products @ fitted.astype(np.float32)), truth, wanted, float(np.nanmean(learner.decided)))
    calibration = Calibration(fitted, _boldness(odds, truth[half:], weights[half:]), cut, count)
    if learner.task == "assignees":
        return calibration
    sure = calibration.probability(odds) >= SURE_ENOUGH_TO_WRITE
    tried, right = names[half:][sure], truth[half:][sure] > 0.5
    poor = {learner.names[each]: poor_record(right[tried == each].tolist()) for each in np.unique(tried)}
    return replace(calibration, records={name: record for name, record in poor.items() if record})


def poor_record(right: list[bool]) -> Record | None:
    """Of a label's sure guesses, oldest first, if all or the latest fall short by more than bad luck would explain."""
    rates = (rate_of(right[-_LATEST_GUESSES:]), rate_of(right))
    return next((Record(each.matched, each.out_of) for each in rates if each.likely_range[1] < EARNED_FROM), None)


def _boldness(odds: Array, truth: Array, weights: Array) -> float:
    """The scale at which the better-than-even `odds` would have been most nearly right."""
    margins = (odds * (2 * truth - 1))[odds > 0]
    scales = np.linspace(0.2, 1.3, 23)
    losses = np.logaddexp(0, -np.outer(scales, margins)) @ weights[odds > 0] + _INERTIA * (scales - 1) ** 2
    return float(scales[np.argmin(losses)])


def _best_cut(probability: Array, truth: Array, wanted: float, decided_share: float) -> float:
    """A guess raises F1 when its chance is above half of that F1. This is steadier than the place of a flat maximum.

    Every example got some name, so guesses on the issues that got none are added in proportion.
    """
    right = np.cumsum(truth[np.argsort(-probability)])
    guessed = np.arange(1, len(truth) + 1) / decided_share
    return float(np.max(right / (wanted + guessed + 1), initial=0))
