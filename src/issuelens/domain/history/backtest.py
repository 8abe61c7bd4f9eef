"""How well history would have done on a tracker's own past."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from issuelens.domain.history.advice import STRONG_FROM, SURE_ENOUGH_TO_WRITE, Similar, Suggestion
from issuelens.domain.history.duplicates import find_without_model, judge
from issuelens.domain.history.mirror import Precedent
from issuelens.domain.text.percentages import chance
from issuelens.domain.tracker.fields import field_and_option

LABEL_CURVE, OWNER_CURVE = "Labels", "Owners"
_COMMON_FROM = 20
_MISSES = 5
_CUTS = [step / 20 for step in range(1, 20)]


class Neighbour(Struct, frozen=True, gc=False):
    """A `Similar` by its number."""

    number: int
    score: float
    strong: bool
    duplicate_of: int | None


class Prediction(Struct, frozen=True):
    number: int
    similar: tuple[Neighbour, ...] = ()
    labels: tuple[Suggestion, ...] = ()
    owners: tuple[Suggestion, ...] = ()
    by_bm25: tuple[int, ...] = ()
    """What plain text search would have found."""
    options: tuple[Suggestion, ...] = ()
    """The likeliest type and option of each field, once customs have taken them out of `labels`."""


class Measure(Struct, frozen=True):
    name: str
    value: float | None
    """A share; None when there was nothing to measure it on."""
    out_of: int
    baseline: float | None = None
    baseline_name: str = ""


class Point(Struct, frozen=True):
    threshold: float
    precision: float
    coverage: float


class Curve(Struct, frozen=True):
    title: str
    points: tuple[Point, ...]
    acts_from: float


class Miss(Struct, frozen=True):
    number: int
    title: str
    predicted: str
    actual: str


class Backtest(Struct, frozen=True):
    repository: str
    at: datetime
    issues: int
    measures: tuple[Measure, ...]
    curves: tuple[Curve, ...]
    misses: tuple[Miss, ...]


Case = tuple[Precedent, Prediction]


def share(name: str, outcomes: Iterable[bool], baseline: Iterable[bool] = (), baseline_name: str = "") -> Measure:
    ours, theirs = list(outcomes), list(baseline)
    return Measure(name, _ratio(sum(ours), len(ours)), len(ours), _ratio(sum(theirs), len(theirs)), baseline_name)


def earlier_members(precedents: Sequence[Precedent]) -> dict[int, set[int]]:
    """For each issue, the earlier ones in its group of duplicates. `precedents` are oldest first."""
    place = {each.issue.number: position for position, each in enumerate(precedents)}
    groups: dict[int, set[int]] = {}
    for precedent in precedents:
        linked = [number for number in (precedent.issue.number, *precedent.originals) if number in place]
        merged = set().union(*(groups.get(number, {number}) for number in linked))
        groups.update(dict.fromkeys(merged, merged))
    return {number: {each for each in group if place[each] < place[number]} for number, group in groups.items()}


def score_backtest(repository: str, cases: Sequence[Case], at: datetime) -> Backtest:
    """`cases` are oldest first. Labels and owners are scored on the newest fifth, once there was history to use."""
    right = earlier_members([precedent for precedent, _ in cases])
    recent = _newest_fifth(cases)
    labelled = [case for case in recent if case[0].labels]
    assigned = _newest_fifth([case for case in cases if case[0].assignees])
    label_guesses = [_judged(prediction.labels, each.labels, each.unjudged) for each, prediction in labelled]
    owner_guesses = [_judged(prediction.owners[:1], each.assignees) for each, prediction in assigned]
    match_guesses = [
        [(match.score, match.number in right[prediction.number]) for match in prediction.similar[:1]]
        for _, prediction in cases
    ]
    return Backtest(
        repository,
        at,
        len(cases),
        (
            *_duplicates(cases, right),
            *_labels(cases, recent, labelled),
            *_options(cases, recent),
            *_owners(cases, assigned),
        ),
        (
            _curve(LABEL_CURVE, label_guesses, SURE_ENOUGH_TO_WRITE),
            _curve(OWNER_CURVE, owner_guesses, SURE_ENOUGH_TO_WRITE),
            _curve("Closest issue", match_guesses, STRONG_FROM),
        ),
        (*_wrong_labels(labelled), *_missed_originals(cases, right)),
    )


def _duplicates(cases: Sequence[Case], right: Mapping[int, set[int]]) -> list[Measure]:
    known = [prediction for precedent, prediction in cases if precedent.originals and right[prediction.number]]
    by_number = {precedent.issue.number: precedent for precedent, _ in cases}
    shown = [prediction for _, prediction in cases if any(match.strong for match in prediction.similar)]

    def recall(top: int) -> Measure:
        ours = (any(match.number in right[each.number] for match in each.similar[:top]) for each in known)
        theirs = (not right[each.number].isdisjoint(each.by_bm25[:top]) for each in known)
        return share(f"Duplicates: original in the top {top}", ours, theirs, "BM25")

    def held_original(prediction: Prediction) -> bool:
        return any(match.strong and match.number in right[prediction.number] for match in prediction.similar)

    def called_the_same(prediction: Prediction) -> Iterable[bool]:
        issue = by_number[prediction.number].as_filed
        for match in (each for each in prediction.similar if each.strong):
            other = by_number[match.number].as_of(issue.created_at).issue
            candidate = Similar(other, match.score, (), True, match.duplicate_of)
            finding = find_without_model(issue, candidate)
            if finding and (verdict := judge(issue, candidate, finding)) and verdict.relation == "duplicate":
                yield match.number in right[prediction.number]

    return [
        *map(recall, (1, 5, 10)),
        Measure("Similar issues: list shown", _ratio(len(shown), len(cases)), len(cases)),
        share("Similar issues: list held a recorded original", map(held_original, shown)),
        share(
            "Similar issues: list held it, if there was one",
            (held_original(each) for each in shown if right[each.number]),
        ),
        share('"Same problem": was a recorded duplicate', (hit for each in shown for hit in called_the_same(each))),
    ]


def _labels(cases: Sequence[Case], recent: Sequence[Case], labelled: Sequence[Case]) -> list[Measure]:
    uses = Counter(label for precedent, _ in cases for label in precedent.labels)
    common = {label for label, count in uses.items() if count >= _COMMON_FROM} or set(uses)
    usual = _most_used((each.labels for each, _ in cases[: len(cases) - len(recent)]), 1)

    def f1(guesses: Iterable[set[str]]) -> float | None:
        pairs = [
            (common & set(precedent.labels), (common & guess) - set(precedent.unjudged))
            for (precedent, _), guess in zip(recent, guesses, strict=True)
        ]
        return _ratio(
            2 * sum(len(one & other) for one, other in pairs), sum(len(one) + len(other) for one, other in pairs)
        )

    def written(among: Sequence[Case]) -> Iterable[bool]:
        sure = ((each, label.name) for each, prediction in among for label in prediction.labels if label.sure)
        return (name in each.labels for each, name in sure if name not in each.unjudged)

    ours = f1({label.name for label in prediction.labels if label.likely} for _, prediction in recent)
    return [
        Measure("Labels: micro-F1", ours, len(recent), f1(usual for _ in recent), "most used label"),
        share("Labels written: precision", written(labelled)),
        share("Labels written: precision, counting unlabelled issues", written(recent)),
        share("Labels written: coverage", (any(label.sure for label in each.labels) for _, each in labelled)),
    ]


def _options(cases: Sequence[Case], recent: Sequence[Case]) -> list[Measure]:
    """For the type and for each field, on the issues where people set it."""
    measures = []
    for field in sorted({field_and_option(option)[0] for each, _ in recent for option in each.options}):
        before = (each.options for each, _ in cases[: len(cases) - len(recent)])
        usual = _most_used(([it for it in each if field_and_option(it)[0] == field] for each in before), 1)
        pairs = [
            (option, next((it for it in prediction.options if field_and_option(it.name)[0] == field), None))
            for each, prediction in recent
            for option in each.options
            if field_and_option(option)[0] == field
        ]
        right = (guess is not None and guess.name == option for option, guess in pairs)
        written = [guess.name == option for option, guess in pairs if guess and guess.sure]
        measures += [
            share(f"{field}: first guess", right, (option in usual for option, _ in pairs), "most used option"),
            share(f"{field} written: precision", written),
            Measure(f"{field} written: coverage", _ratio(len(written), len(pairs)), len(pairs)),
        ]
    return measures


def _owners(cases: Sequence[Case], assigned: Sequence[Case]) -> list[Measure]:
    before = [each.assignees for each, _ in cases if each.assignees]
    before = before[: len(before) - len(assigned)][-200:]

    def recall(top: int) -> Measure:
        ours = (any(owner.name in each.assignees for owner in guess.owners[:top]) for each, guess in assigned)
        usual = _most_used(before, top)
        theirs = (not usual.isdisjoint(each.assignees) for each, _ in assigned)
        return share(f"Owners: in the top {top}", ours, theirs, "most assigned people")

    written = [
        guess.owners[0].name in each.assignees for each, guess in assigned if guess.owners and guess.owners[0].sure
    ]
    return [
        recall(1),
        recall(3),
        share("Owners written: precision", written),
        Measure("Owners written: coverage", _ratio(len(written), len(assigned)), len(assigned)),
    ]


def _judged(
    guesses: Iterable[Suggestion], truth: Sequence[str], unjudged: Sequence[str] = ()
) -> list[tuple[float, bool]]:
    return [(each.probability, each.name in truth) for each in guesses if each.name not in unjudged]


def _curve(title: str, guesses: Sequence[Sequence[tuple[float, bool]]], acts_from: float) -> Curve:
    """Coverage is the share of issues with a guess at or above the threshold."""
    points = []
    for cut in _CUTS:
        kept = [hits for each in guesses if (hits := [hit for probability, hit in each if probability >= cut])]
        if kept:
            precision = sum(map(sum, kept)) / sum(map(len, kept))
            points.append(Point(cut, round(precision, 3), round(len(kept) / len(guesses), 3)))
    return Curve(title, tuple(points), acts_from)


def _wrong_labels(labelled: Sequence[Case]) -> list[Miss]:
    wrong = [
        (label, each)
        for each, prediction in labelled
        for label in prediction.labels
        if label.sure and label.name not in (*each.labels, *each.unjudged)
    ]
    return [
        Miss(
            each.issue.number,
            each.issue.title,
            f"label {label.name} ({chance(label.probability)})",
            ", ".join(each.labels),
        )
        for label, each in sorted(wrong, key=lambda pair: -pair[0].probability)[:_MISSES]
    ]


def _missed_originals(cases: Sequence[Case], right: Mapping[int, set[int]]) -> list[Miss]:
    missed = [
        (prediction.similar[0], each)
        for each, prediction in cases
        if each.originals and prediction.similar
        if right[prediction.number].isdisjoint(match.number for match in prediction.similar)
    ]
    return [
        Miss(each.issue.number, each.issue.title, f"like #{match.number}", f"duplicate of #{each.originals[0]}")
        for match, each in sorted(missed, key=lambda pair: -pair[0].score)[:_MISSES]
    ]


def _newest_fifth(cases: Sequence[Case]) -> Sequence[Case]:
    return cases[int(0.8 * len(cases)) :]


def _most_used(names: Iterable[Sequence[str]], count: int) -> set[str]:
    return {name for name, _ in Counter(name for each in names for name in each).most_common(count)}


def _ratio(part: float, whole: float) -> float | None:
    return round(part / whole, 3) if whole else None
