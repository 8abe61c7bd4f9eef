"""Sets each write that triage would have made beside what people did on that issue.

What automation set is left out, since it may be our own work.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from issuelens.domain.history.backtest import Writes, newest_fifth
from issuelens.domain.history.mirror import Precedent
from issuelens.domain.refs import has_name
from issuelens.domain.tracker.fields import field_and_option
from issuelens.domain.tracker.issues import Issue

Replayed = tuple[Precedent, Writes]


class Judged(Struct, frozen=True):
    issue: Issue
    written: str
    actual: tuple[str, ...]
    """What people set of that kind, which may be nothing."""
    matched: bool


def judged_labels(replayed: Sequence[Replayed]) -> list[Judged]:
    return [
        Judged(each.issue, label, each.labels, has_name(each.labels, label))
        for each, writes in newest_fifth(replayed)
        for label in writes.labels
        if not has_name(each.unjudged, label)
    ]


def fields_in(replayed: Sequence[Replayed]) -> list[str]:
    """The type and the fields that people or triage would have set of late."""
    options = (name for each, writes in newest_fifth(replayed) for name in (*each.options, *writes.options))
    return sorted({field_and_option(name)[0] for name in options})


def judged_options(replayed: Sequence[Replayed], field: str) -> list[Judged]:
    def of_field(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if field_and_option(name)[0] == field)

    return [
        Judged(each.issue, option, of_field(each.options), has_name(each.options, option))
        for each, writes in newest_fifth(replayed)
        for option in of_field(writes.options)
        if not has_name(each.unjudged, option)
    ]


def judged_assignments(replayed: Sequence[Replayed]) -> list[Judged]:
    return [
        Judged(each.issue, login, each.assignees, has_name(each.assignees, login))
        for each, writes in newest_fifth(replayed)
        for login in writes.assignees
        if not assigned_by_automation(each)
    ]


def held_back_owners(replayed: Sequence[Replayed]) -> list[Judged]:
    """As if they had been assigned."""
    return judged_assignments(
        [(each, Writes(assignees=(it.owner_held_back,) if it.owner_held_back else ())) for each, it in replayed]
    )


def assigned_by_automation(precedent: Precedent) -> bool:
    return bool(precedent.issue.assignees) and not precedent.assignees


def judged_comments(replayed: Sequence[Replayed], originals: Mapping[int, set[int]]) -> list[Judged]:
    """Over the whole past, since recorded duplicates are rare and finding them needs little learning."""
    judged = []
    for each, writes in replayed:
        if named := [f"#{match.issue.number}" for match in writes.shown]:
            actual = tuple(f"#{number}" for number in sorted(originals[each.issue.number]))
            judged.append(Judged(each.issue, ", ".join(named), actual, not set(named).isdisjoint(actual)))
    return judged
