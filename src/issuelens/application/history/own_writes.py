"""Tells the history what we wrote. With a personal token, GitHub's record cannot tell us from the maintainer."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import BaseEffect, Receipt
from issuelens.domain.effects.issue import AddLabel, Assign, OnIssue, SetOption
from issuelens.domain.effects.issue.state import CLOCK_SKEW
from issuelens.domain.history.mirror import Mark
from issuelens.domain.tracker.fields import option_name
from issuelens.ports.history import History


async def record_own_writes(history: History, effects: Sequence[Effect], receipts: Sequence[Receipt]) -> None:
    marks: dict[str, list[Mark]] = {}
    for effect, receipt in zip(effects, receipts, strict=True):
        may_have_changed = receipt.changed or receipt.outcome == "unknown"
        if may_have_changed and isinstance(effect, OnIssue) and (mark := mark_of(effect, receipt.at, "automation")):
            marks.setdefault(effect.issue.repository, []).append(mark)
    for repository, ours in marks.items():
        await history.remember_own_writes(repository, ours)


def mark_of(effect: BaseEffect, at: datetime, standing: Literal["maintainer", "automation"]) -> Mark | None:
    """The mark for history. It is dated a little later, so that it overrides GitHub's event for the same write."""
    if isinstance(effect, AddLabel):
        return Mark(effect.issue.number, "label", effect.label, at + CLOCK_SKEW, standing=standing)
    if isinstance(effect, SetOption):
        name = option_name(effect.field_name, effect.option)
        return Mark(effect.issue.number, "label", name, at + CLOCK_SKEW, standing=standing)
    if isinstance(effect, Assign):
        return Mark(effect.issue.number, "assignee", effect.login, at + CLOCK_SKEW, standing=standing)
    return None
