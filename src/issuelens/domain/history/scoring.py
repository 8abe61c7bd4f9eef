"""Scores a replay: first what triage would have written, and then how well history ranks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from issuelens.domain.history.advice import SURE_ENOUGH_TO_WRITE, Suggestion
from issuelens.domain.history.backtest import (
    LABEL_CURVE,
    OWNER_CURVE,
    Backtest,
    Case,
    Curve,
    Measure,
    Miss,
    Point,
    Writes,
    earlier_members,
    miss_on,
    newest_fifth,
    ratio,
    share,
)
from issuelens.domain.history.findings import findings_on, label_records, policy_lines
from issuelens.domain.history.judging import (
    Replayed,
    assigned_by_automation,
    fields_in,
    judged_assignments,
    judged_comments,
    judged_labels,
    judged_options,
)
from issuelens.domain.history.rates import FEWEST_CASES
from issuelens.domain.policy import Limits
from issuelens.domain.tracker.fields import field_and_option

_COMMON_FROM = 20
_MISSES = 5
_CUTS = [step / 20 for step in range(1, 20)]
_NO_LIMITS = Limits()


def score_backtest(
    repository: str, cases: Sequence[Case], writes: Sequence[Writes], at: datetime, limits: Limits = _NO_LIMITS
) -> Backtest:
    """`cases` are oldest first, and `writes` has one entry for each. The policy lines keep what `limits` holds."""
    right = earlier_members([precedent for precedent, _ in cases])
    replayed = [(precedent, written) for (precedent, _), written in zip(cases, writes, strict=True)]
    findings, records = findings_on(replayed, right), label_records(replayed)
    measures = (
        *_duplicates(cases, right),
        *_comments(replayed, right),
        *_labels(cases, replayed),
        *_options(cases, replayed),
        *_owners(cases, replayed),
    )
    curves, misses = _curves(cases, right), _missed_originals(cases, right)
    policy = policy_lines(findings, records, limits)
    return Backtest(repository, at, len(cases), measures, curves, misses, findings, records, policy)


def _duplicates(cases: Sequence[Case], right: Mapping[int, set[int]]) -> list[Measure]:
    known = [prediction for precedent, prediction in cases if precedent.originals and right[prediction.number]]

    def recall(top: int) -> Measure:
        ours = (any(match.number in right[each.number] for match in each.similar[:top]) for each in known)
        theirs = (not right[each.number].isdisjoint(each.by_bm25[:top]) for each in known)
        return share(f"Duplicates: original in the top {top}", ours, theirs, "BM25")

    return [*map(recall, (1, 5, 10))]


def _comments(replayed: Sequence[Replayed], right: Mapping[int, set[int]]) -> list[Measure]:
    # Where people record next to no duplicates, every list would count as wrong.
    checked = replayed if sum(bool(each.originals) for each, _ in replayed) >= FEWEST_CASES else ()
    comments = judged_comments(checked, right)
    called_the_same = (
        match.issue.number in right[each.issue.number]
        for each, writes in checked
        for match in writes.shown
        if match.relation == "duplicate"
    )
    return [
        share("Similar issues: list shown", (bool(writes.shown) for _, writes in replayed)),
        share("Similar issues: list held a recorded original", (each.matched for each in comments)),
        share("Similar issues: list held it, if there was one", (each.matched for each in comments if each.actual)),
        share('"Same problem": was a recorded duplicate', called_the_same),
    ]


def _labels(cases: Sequence[Case], replayed: Sequence[Replayed]) -> list[Measure]:
    recent, written = newest_fifth(cases), judged_labels(replayed)
    uses = Counter(label for precedent, _ in cases for label in precedent.labels)
    common = {label for label, count in uses.items() if count >= _COMMON_FROM} or set(uses)
    usual = _most_used((each.labels for each, _ in cases[: len(cases) - len(recent)]), 1)

    def f1(guesses: Iterable[set[str]]) -> float | None:
        pairs = [
            (common & set(precedent.labels), (common & guess) - set(precedent.unjudged))
            for (precedent, _), guess in zip(recent, guesses, strict=True)
        ]
        return ratio(
            2 * sum(len(one & other) for one, other in pairs), sum(len(one) + len(other) for one, other in pairs)
        )

    ours = f1({label.name for label in prediction.labels if label.likely} for _, prediction in recent)
    return [
        Measure("Labels: micro-F1", ours, len(recent), f1(usual for _ in recent), "most used label"),
        share("Labels written: precision", (each.matched for each in written if each.actual)),
        share("Labels written: precision, counting unlabelled issues", (each.matched for each in written)),
        share("Labels written: coverage", (bool(it.labels) for each, it in newest_fifth(replayed) if each.labels)),
    ]


def _options(cases: Sequence[Case], replayed: Sequence[Replayed]) -> list[Measure]:
    """For the type and for each field, on the issues where people set it."""
    recent, measures = newest_fifth(cases), []
    for field in fields_in(replayed):
        before = (each.options for each, _ in cases[: len(cases) - len(recent)])
        usual = _most_used(([it for it in each if field_and_option(it)[0] == field] for each in before), 1)
        pairs = [
            (option, next((it for it in prediction.options if field_and_option(it.name)[0] == field), None))
            for each, prediction in recent
            for option in each.options
            if field_and_option(option)[0] == field
        ]
        right = (guess is not None and guess.name == option for option, guess in pairs)
        written = [each.matched for each in judged_options(replayed, field) if each.actual]
        measures += [
            share(f"{field}: first guess", right, (option in usual for option, _ in pairs), "most used option"),
            share(f"{field} written: precision", written),
            Measure(f"{field} written: coverage", ratio(len(written), len(pairs)), len(pairs)),
        ]
    return measures


def _owners(cases: Sequence[Case], replayed: Sequence[Replayed]) -> list[Measure]:
    assigned = newest_fifth([case for case in cases if case[0].assignees])
    before = [each.assignees for each, _ in cases if each.assignees]
    before = before[: len(before) - len(assigned)][-200:]

    def recall(top: int) -> Measure:
        ours = (any(owner.name in each.assignees for owner in guess.owners[:top]) for each, guess in assigned)
        usual = _most_used(before, top)
        theirs = (not usual.isdisjoint(each.assignees) for each, _ in assigned)
        return share(f"Owners: in the top {top}", ours, theirs, "most assigned people")

    return [
        recall(1),
        recall(3),
        share("Owners written: precision", (each.matched for each in judged_assignments(replayed))),
        share("Owners written: coverage", (bool(writes.assignees) for _, writes in newest_fifth(replayed))),
    ]


def _curves(cases: Sequence[Case], right: Mapping[int, set[int]]) -> tuple[Curve, ...]:
    recent = newest_fifth(cases)
    labels = [_judged(guess.labels, each.labels, each.unjudged) for each, guess in recent if each.labels]
    owners = [_judged(guess.owners[:1], each.assignees) for each, guess in recent if not assigned_by_automation(each)]
    matches = [[(it.score, it.number in right[guess.number]) for it in guess.similar[:1]] for _, guess in cases]
    return (
        _curve(LABEL_CURVE, labels, SURE_ENOUGH_TO_WRITE),
        _curve(OWNER_CURVE, owners, SURE_ENOUGH_TO_WRITE),
        _curve("Closest issue", matches, 0),  # each tracker measures its own bar, so none is marked
    )


def _judged(
    guesses: Iterable[Suggestion], truth: Sequence[str], unjudged: Sequence[str] = ()
) -> list[tuple[float, bool]]:
    return [(each.probability, each.name in truth) for each in guesses if each.name not in unjudged]


def _curve(title: str, guesses: Sequence[Sequence[tuple[float, bool]]], acts_from: float) -> Curve:
    """Coverage is the share of issues with a guess at or above the threshold."""
    points = []
    for cut in _CUTS:
        kept = [hits for each in guesses if (hits := [hit for probability, hit in each if probability >= cut])]
        if sum(map(len, kept)) >= FEWEST_CASES:
            precision = sum(map(sum, kept)) / sum(map(len, kept))
            points.append(Point(cut, round(precision, 3), round(len(kept) / len(guesses), 3)))
    return Curve(title, tuple(points), acts_from)


def _missed_originals(cases: Sequence[Case], right: Mapping[int, set[int]]) -> tuple[Miss, ...]:
    missed = [
        (prediction.similar[0], each)
        for each, prediction in cases
        if each.originals and prediction.similar
        if right[prediction.number].isdisjoint(match.number for match in prediction.similar)
    ]
    return tuple(
        miss_on(each.issue, f"like #{match.number}", f"duplicate of #{each.originals[0]}")
        for match, each in sorted(missed, key=lambda pair: -pair[0].score)[:_MISSES]
    )


def _most_used(names: Iterable[Sequence[str]], count: int) -> set[str]:
    return {name for name, _ in Counter(name for each in names for name in each).most_common(count)}
