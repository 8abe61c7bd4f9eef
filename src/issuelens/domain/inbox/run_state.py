"""What has really become of a run. Its stored status says only how its last step ended."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Literal

from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import Receipt
from issuelens.domain.inbox.docket import Docket
from issuelens.domain.runs import GIVEN_UP_AFTER, Event, Intended, Receipted, RunStatus, RunSummary, Settled

State = Literal[
    "running",
    "interrupted",
    "proposed",
    "held",
    "approved",
    "rate limited",
    "unfinished",
    "completed",
    "partly written",
    "rejected",
    "refused",
    "withdrawn",
    "stale",
    "undone",
    "partly undone",
    "partly failed",
    "failed",
    "cancelled",
]
Fate = Literal[
    "proposed",
    "held",
    "approved",
    "written",
    "already so",
    "undone",
    "outcome unknown",
    "rate limited",
    "not written",
    "rejected",
    "refused",
    "withdrawn",
    "stale",
]
"""What has become of one effect."""
Tone = Literal["good", "accent", "warn", "bad", ""]
TONES: dict[State | Fate, Tone] = {
    "completed": "good",
    "written": "good",
    "running": "accent",
    "approved": "accent",
    "held": "warn",
    "rate limited": "warn",
    "partly written": "warn",
    "partly undone": "warn",
    "refused": "warn",
    "stale": "warn",
    "interrupted": "bad",
    "unfinished": "bad",
    "partly failed": "bad",
    "failed": "bad",
    "outcome unknown": "bad",
    "not written": "bad",
}
ONLY_WITH_STATUS: dict[State, RunStatus] = {
    "proposed": "proposed",
    "held": "held",
    "approved": "held",
    "unfinished": "held",
    "completed": "completed",
    "partly written": "completed",
    "rejected": "completed",
    "refused": "completed",
    "withdrawn": "completed",
    "partly failed": "partial",
    "failed": "failed",
    "cancelled": "cancelled",
}
"""The states that only one stored status can lead to, which narrows a search for them."""
_IN_PLACE: set[Fate] = {"written", "already so"}


class RunState:
    """`undoing` has the receipts of later undo runs, by effect."""

    def __init__(self, run: RunSummary, events: Sequence[Event], undoing: Mapping[str, Receipt], at: datetime) -> None:
        self.run = run
        self.docket = Docket.of(run, events)
        self._is_silent = at - run.updated_at > GIVEN_UP_AFTER
        last = next((each for each in reversed(events) if isinstance(each, Settled | Intended | Receipted)), None)
        self._is_open = run.status == "running" or isinstance(last, Intended | Receipted)
        inverses = {effect.id: inverse for effect, inverse in (self.docket.changes if self.docket else ()) if inverse}
        self._undoing = {effect_id: undoing.get(inverse.id) for effect_id, inverse in inverses.items()}

    @cached_property
    def name(self) -> State:
        fates, status = set(self._fates.values()), self.run.status
        if self._is_open and not self._is_silent:
            return "running"
        has_failed = bool(fates & {"not written", "outcome unknown"})
        if "rate limited" in fates and not (has_failed or self._is_open):
            return "rate limited"
        if status == "held":
            if has_failed:
                return "unfinished"
            return "stale" if "stale" in fates else "held" if "held" in fates else "approved"
        if "undone" in fates:
            return "partly undone" if fates & {"written", "outcome unknown"} else "undone"
        if self._is_open:
            return "interrupted"
        if "stale" in fates and not (has_failed or "written" in fates):
            return "stale"
        if status == "partial":
            return "partly failed"
        if status != "completed" or fates <= _IN_PLACE:
            return status
        if "written" in fates:
            return "partly written"
        return "refused" if "refused" in fates else "rejected" if "rejected" in fates else "withdrawn"

    def fate(self, effect_id: str) -> Fate:
        return self._fates[effect_id]

    def effects(self, fate: Fate) -> list[Effect]:
        return [each for each in self.docket.proposal.effects if self.fate(each.id) == fate] if self.docket else []

    @property
    def account(self) -> str:
        """In one line: its effects by what became of them, or else its answer or its failure."""
        fates = dict.fromkeys(self._fates.values())
        if fates.keys() <= {"proposed"} or (len(fates) == 1 and self.name in ("completed", *fates)):
            return self.run.headline
        return "; ".join(f"{fate}: {', '.join(each.summary for each in self.effects(fate))}" for fate in fates)

    @property
    def can_undo(self) -> bool:
        """Whether any change is left to reverse.

        One whose undo was refused does not count, as it would be refused again.
        """
        is_left = (receipt is None or receipt.failed for receipt in self._undoing.values())
        return bool(self.docket and self.docket.can_undo and any(is_left))

    @property
    def can_retry(self) -> bool:
        if self.docket is None or self.name == "running":
            return False
        return self.docket.can_retry or (self.name == "interrupted" and bool(self.docket.unwritten))

    @cached_property
    def _fates(self) -> dict[str, Fate]:
        docket = self.docket
        return {each.id: self._fate(docket, each.id) for each in docket.proposal.effects} if docket else {}

    def _fate(self, docket: Docket, effect_id: str) -> Fate:
        receipt, standing = docket.receipts.get(effect_id), docket.standing(effect_id)
        if (undoing := self._undoing.get(effect_id)) and undoing.outcome == "completed":
            return "undone"
        if receipt and receipt.outcome == "completed":
            return "written" if receipt.changed else "already so"
        if receipt and receipt.outcome == "unknown":
            return "approved" if self._is_open and not self._is_silent else "outcome unknown"
        if standing == "rejected":
            return "rejected"
        if receipt and receipt.cause == "conflict":
            return "stale"
        if standing == "refused":
            return "withdrawn" if any(effect_id in each.withdrawn for each in docket.reviews) else "refused"
        if receipt and receipt.failed:
            return "rate limited" if receipt.cause == "rate_limited" else "not written"
        return "approved" if standing == "approved" else "held" if receipt else "proposed"
