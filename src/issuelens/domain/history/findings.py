"""Answers "what should I turn on?" in plain sentences, and in lines of policy."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

import msgspec

from issuelens.domain.history.advice import EARNED_FROM
from issuelens.domain.history.backtest import Finding, LabelRecord, Miss, WriteKind, miss_on, newest_fifth
from issuelens.domain.history.judging import (
    Judged,
    Replayed,
    fields_in,
    held_back_owners,
    judged_assignments,
    judged_comments,
    judged_labels,
    judged_options,
)
from issuelens.domain.history.rates import FEWEST_CASES, Rate, rate_of
from issuelens.domain.policy import Limits
from issuelens.domain.text.wording import counted, percent
from issuelens.domain.tracker.fields import TYPE, is_option

_COMMENTS_EARNED_FROM = 0.10
"""Far below the bar for labels: most comments only say "may be related", and people record few duplicates."""
_MISSES = 10


def findings_on(replayed: Sequence[Replayed], originals: Mapping[int, set[int]]) -> tuple[Finding, ...]:
    recent = f"the newest {counted(len(newest_fifth(replayed)), 'issue')}"
    return (
        _on_labels("Labels", "label", judged_labels(replayed), recent, noun="label", bare="that nobody labelled"),
        *(_on_field(field, judged_options(replayed, field), recent) for field in fields_in(replayed)),
        _on_owners(judged_assignments(replayed), held_back_owners(replayed), recent),
        _on_comments(judged_comments(replayed, originals), replayed, originals),
    )


def label_records(replayed: Sequence[Replayed]) -> tuple[LabelRecord, ...]:
    """For each label, type and option that would have been written, the most frequent first."""
    options = (each for field in fields_in(replayed) for each in judged_options(replayed, field))
    judged = [*judged_labels(replayed), *options]
    uses = Counter(name for each, _ in newest_fifth(replayed) for name in (*each.labels, *each.options))
    records = []
    for name, count in Counter(each.written for each in judged).most_common():
        own = [each for each in judged if each.written == name]
        _, decided = _rates(own)
        records.append(LabelRecord(name, decided, count - decided.out_of, uses[name], _misses(own, "nothing")))
    return tuple(records)


def kinds_to_review(findings: Sequence[Finding]) -> list[WriteKind]:
    """With no findings, nothing is supported. Policy has one switch for all fields, so the weakest decides."""
    unsupported = {each.kind for each in findings if not each.supported}
    return [kind for kind in get_args(WriteKind) if kind in unsupported or not findings]


def poor_labels(records: Sequence[LabelRecord]) -> list[str]:
    """Labels whose precision is too low even at the high end of its likely range."""
    return [each.name for each in records if each.written.likely_range[1] < EARNED_FROM and not is_option(each.name)]


def policy_lines(findings: Sequence[Finding], records: Sequence[LabelRecord], present: Limits) -> str:
    """The `limits` to paste into policy. They keep the present entries that the backtest says nothing about."""
    scored = {each.kind for each in findings}
    supported = scored.difference(kinds_to_review(findings))
    review = [*kinds_to_review(findings), *(kind for kind in present.review if kind not in scored)]
    lines = ["limits:", f"  review: [{', '.join(review)}]"]
    if "label" in review and supported & {"type", "field"}:
        lines[-1] += "  # `label` holds types and fields too; leave it out to turn those on"
    if supported.intersection(present.disable):
        lines.append(f"  disable: [{', '.join(kind for kind in present.disable if kind not in supported)}]")
    if poor := poor_labels(records):
        quoted = (msgspec.json.encode(name).decode() for name in (*present.never_label, *poor))
        lines.append(f"  never_label: [{', '.join(quoted)}]")
    return "\n".join(lines)


def _on_labels(title: str, kind: WriteKind, judged: Sequence[Judged], among: str, *, noun: str, bare: str) -> Finding:
    """Judged only on issues that people labelled: that nobody looked at an issue says little about our label."""
    written, decided = _rates(judged)
    if not judged:
        return Finding(title, kind, False, written, decided, (f"Triage would have set no {noun} on {among}.",))
    issues = len({each.issue.number for each in judged})
    sentences = [f"Triage would have set {counted(len(judged), noun)} on {issues:,} of {among}."]
    supported, why = _verdict(decided, EARNED_FROM)
    if written == decided:
        sentences += [f"People chose the same for {written}.", why]
    else:
        sentences += [f"Leaving out the issues {bare}, people chose the same for {decided}.", why]
        sentences.append(f"If the issues {bare} counted as wrong, it would be {written}.")
    return Finding(title, kind, supported, written, decided, tuple(sentences))


def _on_field(field: str, judged: Sequence[Judged], among: str) -> Finding:
    if field == TYPE:
        return _on_labels("Types", "type", judged, among, noun="type", bare="with no type")
    return _on_labels(field, "field", judged, among, noun=f"{field} field", bare=f"with no {field}")


def _on_owners(judged: Sequence[Judged], held_back: Sequence[Judged], among: str) -> Finding:
    """An assignment notifies a person, so one on an issue that nobody took counts as wrong."""
    written, decided = _rates(judged)
    supported, why = _verdict(written, EARNED_FROM)
    sentences = [f"Triage would have assigned {_how_many(judged)} of {among}."]
    if judged:
        sentences.append(f"The same person took {written}.")
        if untaken := written.out_of - decided.out_of:
            sentences.append(f"Nobody took {untaken:,} of them, which counts as wrong.")
        sentences.append(why)
    if held_back:
        sentences += [
            f"It would only have suggested {counted(len(held_back), 'likely owner')}, "
            "because its past guesses here were too few, or too often wrong.",
            f"Those people took {_rates(held_back)[0]}.",
        ]
    return Finding("Owners", "assign", supported, written, decided, tuple(sentences), _misses(judged, "nobody"))


def _on_comments(judged: Sequence[Judged], replayed: Sequence[Replayed], originals: Mapping[int, set[int]]) -> Finding:
    written, decided = _rates(judged)
    duplicates = {each.issue.number for each, _ in replayed if each.originals and originals[each.issue.number]}
    recorded, issues = counted(len(duplicates), "duplicate"), counted(len(replayed), "issue")
    sentences = [f"Triage would have named similar issues to the reporter on {_how_many(judged)} of {issues}."]
    supported = False
    if judged and len(duplicates) < FEWEST_CASES:
        sentences.append(f"People have recorded {recorded} here, which is too few to check those comments against.")
    elif judged:
        supported, why = _verdict(written, _COMMENTS_EARNED_FROM)
        reached = sum(each.matched and each.issue.number in duplicates for each in judged)
        sentences += [
            f"The comment named a recorded original in {written}.",
            why,
            f"Of the {recorded} that people recorded, {reached:,} would have been shown their original.",
            "Many duplicates are never recorded, so other comments may be right too.",
        ]
    misses = _misses(judged, "no duplicate recorded")
    return Finding("Comments", "comment", supported, written, decided, tuple(sentences), misses)


def _how_many(judged: Sequence[Judged]) -> str:
    return f"{len(judged):,}" if judged else "none"


def _verdict(rate: Rate, bar: float) -> tuple[bool, str]:
    """Supported only if even the low end of the range reaches the bar."""
    low, high = rate.likely_range
    if not rate.is_telling:
        return False, f"It takes at least {FEWEST_CASES} cases to judge."
    if low >= bar:
        return True, f"Even the low end reaches the {percent(bar)} needed."
    if high < bar:
        return False, f"That is below the {percent(bar)} needed."
    return False, f"It may be below the {percent(bar)} needed; more issues will tell."


def _rates(judged: Sequence[Judged]) -> tuple[Rate, Rate]:
    """Over all the writes, and over those on issues where people set such a thing."""
    return rate_of(each.matched for each in judged), rate_of(each.matched for each in judged if each.actual)


def _misses(judged: Sequence[Judged], nothing: str) -> tuple[Miss, ...]:
    """Those where people chose otherwise come first, and then the newest."""
    wrong = sorted((each for each in reversed(judged) if not each.matched), key=lambda each: not each.actual)
    return tuple(miss_on(each.issue, each.written, ", ".join(each.actual) or nothing) for each in wrong[:_MISSES])
