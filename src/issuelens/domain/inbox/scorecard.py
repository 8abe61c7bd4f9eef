"""The labels, owners and duplicates that we picked, and what people made of each."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import Literal

from msgspec import Struct

from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.issue import OnIssue, PickKind
from issuelens.domain.history.duplicates import means_duplicate
from issuelens.domain.history.mirror import Mark
from issuelens.domain.inbox.docket import EDITED
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.fields import TYPE, field_and_option, is_option

Fate = Literal["kept", "rejected", "reversed"]


class Pick(Struct, frozen=True):
    issue: IssueRef
    kind: PickKind
    name: str
    """In lower case. An empty name in a reversal means every pick of that kind on the issue."""
    fate: Fate
    at: datetime


class Tally(Struct, frozen=True):
    week: date
    """The Monday before the picks were made."""
    kind: PickKind
    fate: Fate
    count: int


def week_of(moment: datetime) -> date:
    return moment.date() - timedelta(days=moment.weekday())


def picks_applied(proposal: Proposal, receipts: Sequence[Receipt]) -> Iterator[Pick]:
    """A name that a maintainer gave is not our pick."""
    for effect, receipt in zip(proposal.effects, receipts, strict=True):
        if not (receipt.changed and isinstance(effect, OnIssue)):
            continue
        yield from (Pick(effect.issue, kind, name, "reversed", receipt.at) for kind, name in effect.reverses)
        for issue, kind, name in _named_by(effect):
            if kind == "duplicate" or not (effect.reason == EDITED or proposal.grant.requester.named(name)):
                yield Pick(issue, kind, name, "kept", receipt.at)


def picks_rejected(rejected: Iterable[Effect], approved: Iterable[Effect], at: datetime) -> list[Pick]:
    """A reworded comment that still names the original has not rejected it."""
    upheld = {named for effect in approved for named in _named_by(effect)}
    return [Pick(*named, "rejected", at) for effect in rejected for named in _named_by(effect) if named not in upheld]


def picks_reversed(repository: str, marks: Iterable[Mark]) -> Iterator[Pick]:
    """What people took back on GitHub."""
    for mark in marks:
        if not mark.removed or mark.standing == "automation":
            continue
        issue, name = IssueRef(repository, mark.number), mark.subject.casefold()
        if is_option(name) and field_and_option(mark.subject)[0] == TYPE:
            yield Pick(issue, "type", field_and_option(name)[1], "reversed", mark.at)
        elif mark.kind in ("label", "assignee"):
            yield Pick(issue, "label" if mark.kind == "label" else "owner", name, "reversed", mark.at)
        if mark.kind == "duplicate" or (mark.kind == "label" and means_duplicate(name)):
            yield Pick(issue, "duplicate", "", "reversed", mark.at)


def _named_by(effect: Effect) -> list[tuple[IssueRef, PickKind, str]]:
    return [(effect.issue, kind, name) for kind, name in effect.picks] if isinstance(effect, OnIssue) else []
