"""Tells the history what we wrote. With a personal token, GitHub's record cannot tell us from the maintainer."""

from collections.abc import Sequence

from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.issue import AddLabel, Assign
from issuelens.domain.history.mirror import Mark
from issuelens.domain.issue_rules import CLOCK_SKEW
from issuelens.ports.history import History


async def record_own_writes(history: History, effects: Sequence[Effect], receipts: Sequence[Receipt]) -> None:
    marks: dict[str, list[Mark]] = {}
    for effect, receipt in zip(effects, receipts, strict=True):
        if isinstance(effect, AddLabel | Assign) and (receipt.changed or receipt.outcome == "unknown"):
            # Later, so that it outlasts GitHub's own event for the same write.
            number, at = effect.issue.number, receipt.at + CLOCK_SKEW
            if isinstance(effect, AddLabel):
                mark = Mark(number, "label", effect.label, at, standing="automation")
            else:
                mark = Mark(number, "assignee", effect.login, at, standing="automation")
            marks.setdefault(effect.issue.repository, []).append(mark)
    for repository, ours in marks.items():
        await history.remember_own_writes(repository, ours)
