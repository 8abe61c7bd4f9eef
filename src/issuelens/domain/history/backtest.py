"""What a backtest is made of: the cases of a replay, and the report on them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import force_setattr

from issuelens.domain.history.advice import Suggestion
from issuelens.domain.history.duplicates import Match
from issuelens.domain.history.mirror import Precedent
from issuelens.domain.history.rates import FEWEST_CASES, Rate
from issuelens.domain.tracker.issues import Issue

LABEL_CURVE, OWNER_CURVE = "Labels", "Owners"
WriteKind = Literal["label", "type", "field", "assign", "comment"]
T = TypeVar("T")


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
    """The likeliest issue type and value of each field. They are learned as labels, but are not among `labels`."""


class Writes(Struct, frozen=True, gc=False):
    """What triage would have written on one issue."""

    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    shown: tuple[Match, ...] = ()
    """The issues that the comment names to the reporter."""
    options: tuple[str, ...] = ()
    """The type and fields, each named as by `option_name`."""
    owner_held_back: str = ""
    """Someone of whom history was sure, but who is only suggested because of its record here."""


class Measure(Struct, frozen=True):
    name: str
    value: float | None
    """A share; None when there was too little to measure it on."""
    out_of: int
    baseline: float | None = None
    baseline_name: str = ""

    def __post_init__(self) -> None:
        # Here, so that it holds for every measure, even one that an earlier version stored.
        if self.out_of < FEWEST_CASES:
            force_setattr(self, "value", None)
            force_setattr(self, "baseline", None)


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
    url: str = ""


class Finding(Struct, frozen=True):
    """Whether one kind of write can be left to run unattended."""

    title: str
    kind: WriteKind
    """Its name in policy's `limits`."""
    supported: bool
    written: Rate
    """Every write that can be judged. One on an issue where people set no such thing counts as wrong."""
    where_decided: Rate
    """Only those on issues where people set such a thing."""
    sentences: tuple[str, ...]
    misses: tuple[Miss, ...] = ()

    @property
    def advice(self) -> str:
        return "turn on" if self.supported else "keep in review"


class LabelRecord(Struct, frozen=True):
    """Of one label, type or field's option."""

    name: str
    written: Rate
    """On issues where people set such a thing."""
    on_bare_issues: int
    """How often it was written on issues where people set no such thing."""
    used_by_people: int
    misses: tuple[Miss, ...] = ()
    """The newest of them."""


class Backtest(Struct, frozen=True):
    repository: str
    at: datetime
    issues: int
    measures: tuple[Measure, ...]
    curves: tuple[Curve, ...]
    misses: tuple[Miss, ...]
    """Duplicates whose original was not found."""
    findings: tuple[Finding, ...] = ()
    """Empty in a backtest that the first release stored."""
    labels: tuple[LabelRecord, ...] = ()
    policy: str = ""
    """Lines for `.github/issuelens.yml` that follow the findings."""


Case = tuple[Precedent, Prediction]


def newest_fifth(items: Sequence[T]) -> Sequence[T]:
    """The newest 20%, on which labels and owners are scored, since by then there was history to learn from."""
    return items[int(0.8 * len(items)) :]


def miss_on(issue: Issue, predicted: str, actual: str) -> Miss:
    """An imported issue may have no address, or any text in place of one."""
    on_github = f"https://github.com/{issue.repository}/issues/{issue.number}"
    url = issue.url if issue.url.startswith(("https://", "http://")) else on_github
    return Miss(issue.number, issue.title, predicted, actual, url)


def ratio(part: float, whole: float) -> float | None:
    return round(part / whole, 3) if whole else None


def share(name: str, outcomes: Iterable[bool], baseline: Iterable[bool] = (), baseline_name: str = "") -> Measure:
    ours, theirs = list(outcomes), list(baseline)
    return Measure(name, ratio(sum(ours), len(ours)), len(ours), ratio(sum(theirs), len(theirs)), baseline_name)


def earlier_members(precedents: Sequence[Precedent]) -> dict[int, set[int]]:
    """For each issue, the earlier ones in its group of duplicates. `precedents` are oldest first."""
    place = {each.issue.number: position for position, each in enumerate(precedents)}
    groups: dict[int, set[int]] = {}
    for precedent in precedents:
        linked = [number for number in (precedent.issue.number, *precedent.originals) if number in place]
        merged = set().union(*(groups.get(number, {number}) for number in linked))
        groups.update(dict.fromkeys(merged, merged))
    return {number: {each for each in group if place[each] < place[number]} for number, group in groups.items()}
