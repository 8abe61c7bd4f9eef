"""Learns which labels, or which people, an issue gets.

A kernel regression scores every name at once. It takes the examples in time order, through the kernel's Cholesky
factor, which also gives the score that each would have had from earlier ones alone. On those honest scores, and some
simple evidence beside them, one logistic model for all names learns a calibrated probability.
"""

import re
from collections import Counter
from collections.abc import Sequence
from sys import intern

import numpy as np
from msgspec import Struct

from issuelens.adapters.history.logistic import sigmoid
from issuelens.adapters.history.postings import Postings
from issuelens.adapters.history.queries import Queries
from issuelens.adapters.history.regression import score_of, unit
from issuelens.adapters.history.text import Array, Channel, hashes_of, term
from issuelens.adapters.history.tuning import TUNING, Task
from issuelens.domain.history.advice import Record, Suggestion

_KERNEL = {
    Channel.WORDS: 0.4,
    Channel.TITLE: 0.2,
    Channel.PROSE: 0.18,
    Channel.PAIRS: 0.65,
    Channel.TOKENS: 0.4,
    Channel.ERRORS: 0.12,
    Channel.LINES: 0.28,
    Channel.AUTHOR: 0.04,
    Channel.FORM: 0.14,
    Channel.SHAPE: 0.05,
}
"""How much each channel's cosine counts towards two issues being alike."""
_MEANING, _TOPICAL = 0.5, 0.3
"""The same for the cosine of their meanings, and of their topics."""
_SHARED = 0.08
"""What any two issues have in common. It lets the regression learn how usual a name is."""
_DRIFT = 0.5
"""The part of their likeness that fades as they lie further apart in time. Owners need it most."""
_PEER_DAYS, _FILING_DAYS = 120, 30
"""In so many days a peer, or an issue that someone filed, comes to count about a third as much."""
_CANDIDATES, _SUGGESTED = 16, 8
"""So many names get a probability, and so many are returned."""
_NEAREST = 10
"""A reason counts how many of these had the name."""
_LIKELY_VOTES = 0.3
"""Until there is enough history to calibrate, a name with this share of the votes is part of the best guess."""
_FEWEST_USES = 5
"""A name that was used less is never sure."""
_FAMILY = 3
"""A word that so many labels hold is their prefix."""
CHANNEL_WEIGHTS = np.array([_KERNEL.get(channel, 0) for channel in Channel], np.float32)


class Evidence(Struct, frozen=True):
    """About some issues, one to a row. Columns are the examples, except where it says otherwise."""

    scores: Array
    """By name."""
    topics: Array
    """By topic."""
    likeness: Array
    known: Array
    """Whether the example's outcome may be used for this issue."""
    record: Array
    """By name: how often its high scores were right, and how high it scored when it was."""
    cues: Array
    """By name, then kind of cue."""
    titles: Postings
    """The words of their titles."""
    filed: Array | None
    """By name: how much that person filed lately, and how like this issue it was."""


class Calibration(Struct, frozen=True):
    weights: Array
    boldness: float
    """Scales odds that are better than even: below 1 where confident guesses have lately been wrong."""
    likely_from: float
    """The chance of getting a name, counting that of getting none, from which guessing it gives the best F1."""
    examples: int
    """How many the tracker had when this was fitted."""
    records: dict[str, Record] = {}
    """Of the labels whose sure guesses did poorly."""
    record: Record | None = None
    """Of all owners together."""

    def probability(self, odds: Array) -> Array:
        return sigmoid(np.where(odds > 0, self.boldness * odds, odds))


class Learner(Struct, frozen=True):
    task: Task
    names: tuple[str, ...]
    rows: Array
    """The examples' rows in the corpus, oldest first."""
    numbers: Array
    moments: Array
    """When each was decided, as far as that is known."""
    shares: Array
    """How much each counts. What one person files in one day is decided together, so it counts as one issue."""
    truth: Array
    """By example, then name."""
    coefficients: Array
    foresight: Array
    """The scores that each example had from earlier ones."""
    axes: Array
    """By example, then topic: turns an issue's likeness to the examples into its topics."""
    topics: Array
    """By example, then topic."""
    usual_scores: Array
    """By name."""
    profiles: Array
    """Each example's `profile_of`."""
    record: Array
    titles: Postings
    """The words of the examples' titles."""
    cue_terms: Array
    cue_slots: Array
    """For each of `cue_terms`, its place among the cues: three to a name."""
    filers: Array
    """For each row that was settled, its author's place in `names`, or -1."""
    decided: Array
    """For each row that was settled: 1 if it got a name, 0 if none, and NaN if it is too old or new to tell."""
    calibration: Calibration | None = None

    def suggest(self, queries: Queries, likeness: Array) -> list[tuple[Suggestion, ...]]:
        """An issue that is itself an example is judged without its own outcome."""
        others, moments = (
            self.numbers != queries.numbers[:, None],
            np.maximum(queries.created, self.moments[-1])[:, None],
        )
        alike = likeness[:, self.rows]
        topics = unit((alike * others) @ self.axes)
        scores = score_of(kernel(self.task, alike, topics @ self.topics.T, moments - self.moments) @ self.coefficients)
        asker, example = np.nonzero(~others)
        scores[asker] = self.foresight[example]
        used = np.flatnonzero((self.filers >= 0) | np.isfinite(self.decided))
        ages = np.where(queries.visible()[:, used], np.maximum(moments - queries.corpus.times[0, used], 0), np.inf)
        ages, likeness = ages.astype(np.float32), likeness[:, used]
        evidence = Evidence(
            scores,
            topics,
            alike,
            others,
            np.broadcast_to(self.record, (len(queries), *self.record.shape)),
            self.cues(queries.hold(self.cue_terms)),
            queries.postings.channel(Channel.TITLE),
            self.filed(likeness, ages, self.filers[used]),
        )
        if calibration := self.calibration:
            candidates, features = self.features(evidence)
            odds = with_products(features) @ calibration.weights
            probability = np.zeros(scores.shape)
            np.put_along_axis(probability, candidates, calibration.probability(odds), 1)
            likely = probability * self._chance_of_any(likeness, ages, self.decided[used]) >= calibration.likely_from
        else:
            probability = self.votes(evidence)
            likely = probability >= _LIKELY_VOTES
        return self._suggestions(evidence, probability, likely)

    def _suggestions(self, evidence: Evidence, probability: Array, likely: Array) -> list[tuple[Suggestion, ...]]:
        calibration, uses = self.calibration, evidence.known.astype(np.float32) @ self.truth
        count = min(_NEAREST, len(self.rows))
        nearest = np.argpartition(np.where(evidence.known, -evidence.likeness, 9), count - 1, axis=1)[:, :count]
        counted = np.take_along_axis(evidence.known, nearest, 1)
        votes, among = (self.truth[nearest] * counted[..., None]).sum(axis=1), counted.sum(axis=1)
        best = np.argsort(-probability, axis=1, kind="stable")[:, :_SUGGESTED].tolist()
        return [
            tuple(
                Suggestion(
                    self.names[each],
                    round(float(probability[asker, each]), 3),
                    self._reason(int(votes[asker, each]), int(among[asker]), evidence.cues[asker, each].tolist()),
                    calibrated=calibration is not None and bool(uses[asker, each] >= _FEWEST_USES),
                    likely=bool(likely[asker, each]),
                    record=calibration.records.get(self.names[each], calibration.record) if calibration else None,
                )
                for each in names
                if probability[asker, each] >= 0.005 and uses[asker, each] >= 1
            )
            for asker, names in enumerate(best)
        ]

    def votes(self, evidence: Evidence) -> Array:
        """The share of each name among the examples, the most alike counting by far the most."""
        return _mean(self.truth, np.square(np.square(evidence.likeness)) * evidence.known, 1e-4)

    def features(self, evidence: Evidence) -> tuple[Array, Array]:
        """For each issue, the names that stand a chance, and their features."""
        votes, rates = self.votes(evidence), self._rates(evidence.known)
        promise = evidence.scores + votes + rates[-1] + evidence.cues.sum(axis=2) / 20
        candidates = np.argsort(-promise, axis=1, kind="stable")[:, :_CANDIDATES]
        columns = (column for some in self.columns(evidence, votes, rates).values() for column in some)
        chosen = [np.take_along_axis(column, candidates, 1) for column in columns]
        return candidates, np.stack(chosen, axis=2, dtype=np.float32)

    def columns(self, evidence: Evidence, votes: Array, rates: list[Array]) -> dict[str, list[Array]]:
        """The features by kind, each by issue and then name. Roots, logs and divisors bring them all near 0 to 1."""
        scores, peers = evidence.scores, self._peers(evidence)
        return {
            "score": [np.ones_like(scores), np.sqrt(scores), np.log(scores + 1e-4) / 4 + 1],
            "others": [
                scores.max(axis=1, keepdims=True) - scores,
                np.broadcast_to(scores.sum(axis=1, keepdims=True) / 2, scores.shape),
            ],
            "votes": [np.sqrt(votes)],
            "keyword": [self._keyword(evidence)],
            "peers": [np.sqrt(_mean(self.truth, peers, 0.5)), np.sqrt(_mean(self.foresight, peers, 0.5))],
            "rates": [np.log(rate + 0.003) / 4 + 1 for rate in rates],
            "record": list(np.moveaxis(evidence.record, 2, 0)),
            "cues": list(np.moveaxis(evidence.cues, 2, 0)),
            "filed": [] if evidence.filed is None else list(evidence.filed),
        }

    def _rates(self, known: Array) -> list[Array]:
        """How often each name was used lately, over each of the task's spans."""
        behind = np.arange(len(self.rows), dtype=np.float32)[::-1]
        since = np.minimum(np.where(known, behind, len(behind)).min(axis=1, keepdims=True) - behind, 0)
        return [_mean(self.truth, known * np.exp(since / span), 1) for span in TUNING[self.task].recent_examples]

    def _keyword(self, evidence: Evidence) -> Array:
        """The name's greatest share among the examples whose titles have one word of this title.

        A word such as "docs" can settle a label, though it hardly moves the likeness of two long reports.
        """
        words, best = evidence.titles, np.zeros_like(evidence.scores)
        starts, stops = (self.titles.terms.searchsorted(words.terms, side).tolist() for side in ("left", "right"))
        for asker, start, stop in zip(words.rows.tolist(), starts, stops, strict=True):
            examples = self.titles.rows[start:stop]
            if len(examples := examples[evidence.known[asker].take(examples)]):
                np.maximum(best[asker], self.truth[examples].sum(axis=0) / (len(examples) + 2), out=best[asker])
        return best

    def cues(self, present: Array) -> Array:
        """The share of each cue's terms that each issue holds."""
        issues, terms = np.nonzero(present)
        shares = np.zeros((len(present), 3 * len(self.names)), np.float32)
        np.add.at(shares, (issues, self.cue_slots[terms]), 1 / np.bincount(self.cue_slots)[self.cue_slots[terms]])
        return shares.reshape(len(present), -1, 3) ** 2

    def filed(self, likeness: Array, ages: Array, filers: Array) -> Array | None:
        """Filing issues shows who is still active, and in which area. Columns are rows of the corpus."""
        if self.task == "labels":
            return None
        theirs = np.flatnonzero(filers >= 0)
        by_name = (filers[theirs, None] == np.arange(len(self.names))).astype(np.float32)
        lately = np.exp(-ages[:, theirs] / _FILING_DAYS, dtype=np.float32)
        alike = (
            np.square(np.square(likeness[:, theirs])) * np.exp(-ages[:, theirs] / _FILING_DAYS / 10, dtype=np.float32)
        ) @ by_name
        return np.stack([np.log1p(lately @ by_name) / 4, np.sqrt(alike / (alike.sum(axis=1, keepdims=True) + 1e-4))])

    def _chance_of_any(self, likeness: Array, ages: Array, decided: Array) -> Array:
        """Many trackers leave whole kinds of issues without a label, or without an owner."""
        weights = np.square(likeness) * np.abs(likeness) * np.exp(-ages / TUNING[self.task].drift_days) + 1e-12
        weights *= np.isfinite(decided + ages)
        chance: Array = (weights @ np.nan_to_num(decided) + 1e-9) / (weights.sum(axis=1) + 1e-9)
        return chance[:, None]

    def _peers(self, evidence: Evidence) -> Array:
        """Weighs the recent examples that looked as this issue does. What they got shows where such scores err."""
        alike = np.maximum(profile_of(evidence.scores, self.usual_scores, evidence.topics) @ self.profiles.T, 0)
        ages = (self.moments[-1] - self.moments).astype(np.float32)
        latest = np.where(evidence.known, ages, ages[0]).min(axis=1, keepdims=True)
        recency = np.exp(np.minimum(latest - ages, 0) / _PEER_DAYS)
        weights: Array = np.square(np.square(alike)) * recency * evidence.known * self.shares
        return weights

    def _reason(self, count: int, among: int, cues: list[float]) -> str:
        if self.task == "labels":
            said = [f"on {count} of the {among} most similar labelled issues"] * (count > 0)
            said += ["the report names it"] * bool(cues[1] > 0.99)
        else:
            said = [f"had {count} of the {among} most similar assigned issues"] * (count > 0)
            said += ["filed this issue"] * bool(cues[0]) + ["the report mentions them"] * bool(cues[1])
        return intern("; ".join(said) or "fits this repository's recent practice")  # a backtest holds very many


def _mean(values: Array, weights: Array, doubt: float) -> Array:
    """Drawn towards zero where the weights add up to little."""
    mean: Array = (weights @ values) / (weights.sum(axis=1, keepdims=True) + doubt)
    return mean


def with_products(features: Array) -> Array:
    """Every product of two features. The first feature is 1, so the features themselves come first."""
    one, other = np.triu_indices(features.shape[-1])
    products: Array = features[..., one]
    products *= features[..., other]
    return products


def likeness_of(queries: Queries) -> Array:
    """By query, then row of its corpus."""
    likeness = queries.likeness(CHANNEL_WEIGHTS)
    if (meaning := queries.meaning()) is not None:
        likeness += _MEANING * np.nan_to_num(meaning, copy=False)
    return likeness


def profile_of(scores: Array, usual_scores: Array, topics: Array) -> Array:
    """What sort of issue each is: how its scores differ from the usual ones, and what it is about."""
    return unit(np.c_[unit(unit(np.sqrt(scores)) - usual_scores), topics])


def kernel(task: Task, likeness: Array, topical: Array, days_apart: Array) -> Array:
    """`topical` is the cosine of their topics. Practice drifts, so issues far apart in time say less of each other."""
    drift = np.exp(-np.abs(days_apart, dtype=np.float32) / TUNING[task].drift_days)
    values: Array = (likeness + _TOPICAL * topical + _SHARED) * (1 - _DRIFT + _DRIFT * drift)
    return values


def cues_for(task: Task, names: Sequence[str]) -> tuple[Array, Array]:
    """The terms that point straight at each name, and their slots."""
    spelled = {name: {*hashes_of(" ".join(re.findall(r"[^\s-]{2,}", name)))} for name in names}
    uses = Counter(word for words in spelled.values() for word in words)
    pairs = []
    for place, name in enumerate(names):
        if task == "labels":
            # The "area" of "area: search" is no cue, since it names a whole family.
            words = {word for word in spelled[name] if uses[word] < _FAMILY} or spelled[name]
            channels = (Channel.TITLE, Channel.WORDS, Channel.FORM)
            cues = [[term(channel, word) for word in words] for channel in channels]
        else:
            login = name.lower()
            cues = [[term(Channel.AUTHOR, login)], [term(Channel.LINKS, f"@{login}")], [term(Channel.WORDS, login)]]
        pairs += [(each, 3 * place + kind) for kind, terms in enumerate(cues) for each in terms]
    terms, slots = np.array(pairs, np.uint32).reshape(-1, 2).T
    return terms.copy(), slots.copy()
