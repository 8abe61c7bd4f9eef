"""Puts a write to the maintainers as GitHub's own suggestion, or makes it with its reason attached."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from issuelens.application.writers.base import Written
from issuelens.domain.clock import now
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.issue import IssueEffect, OnIssue
from issuelens.domain.errors import Forbidden, InvalidResponse, IssueLensError, OutcomeUnknown
from issuelens.domain.text.sanitiser import sanitise
from issuelens.domain.tracker.suggestions import MAX_REASON_CHARACTERS, Change, Suggested, find_suggestion
from issuelens.domain.triage.report import TriageReport

if TYPE_CHECKING:
    from issuelens.application.writers.issue import IssueEffectWriter


class NotHonoured(InvalidResponse):
    """GitHub made a change that it was only asked to suggest."""


class Suggester:
    """Sends nothing unless the issue's suggestions could be listed, which shows that the feature is on."""

    def __init__(self, writer: "IssueEffectWriter") -> None:
        self._writer = writer

    def pending(self, effect: OnIssue) -> Suggested | None:
        state = self._writer.state
        return find_suggestion(state.suggestions, effect.change(state), "pending")

    def can_suggest(self, effect: OnIssue) -> bool:
        state, triage = self._writer.state, self._writer.proposal.report_as(TriageReport)
        # A suggestion would draw attention to an issue with a concern, such as a leaked secret.
        if state.suggestions is None or state.issue.locked or (triage and triage.concern):
            return False
        change = effect.change(state)
        # The only request that suggests a field also replaces all the issue's fields.
        return change is not None and not (change.action == "add_field" and state.issue.fields)

    def can_explain(self, effect: OnIssue) -> bool:
        return bool(effect.reason) and effect.kind != "field" and self.can_suggest(effect)

    async def suggest(self, effects: Sequence[OnIssue]) -> dict[str, int]:
        """Returns each suggestion's id by its effect's. Several effects must all be labels."""
        if effects[0].kind == "field" and await self._writer.tracker.field_values(self._writer.state.issue.ref):
            return {}  # one was set after the issue was read, and would be lost
        changes = [replace(self._change(each), confidence=each.confidence or "medium") for each in effects]
        made: Sequence[Change] = ()
        with suppress(OutcomeUnknown):  # the listing tells
            made = await self._writer.tracker.send_changes(self._writer.state.issue.ref, changes, suggest=True)
        waiting = await self._waiting(effects)
        missing = [each for each in effects if each.id not in waiting]
        if missing and not made:
            await self._writer.read_issue_again()
        done = (each for each, change in zip(effects, changes, strict=True) if change in made)
        if unwanted := [*done] or [each for each in missing if each.is_done(self._writer.state)]:
            raise NotHonoured(await self._take_back(unwanted))
        return waiting

    async def write_with_reasons(self, effects: Sequence[OnIssue]) -> Written:
        """Writes with reasons attached. No confidence is sent, or GitHub could hold the write back as too unsure."""
        changes = [self._change(each) for each in effects]
        made = await self._writer.tracker.send_changes(self._writer.state.issue.ref, changes, suggest=False)
        others = [each for each, change in zip(effects, changes, strict=True) if change not in made]
        waiting = await self._waiting(others) if others else {}
        if ignored := next((each for each in others if each.id not in waiting), None):
            raise ignored_by_github(ignored)
        return Written(suggested=waiting)

    def _change(self, effect: OnIssue) -> Change:
        """A reason may be a model's, and everyone who can read the issue may see it."""
        change = effect.change(self._writer.state)
        assert change, "`can_suggest` is asked first"
        reason = sanitise(" ".join(effect.reason.split())[:200], effect.destination, hosts=())
        return replace(change, reason=reason if len(reason) <= MAX_REASON_CHARACTERS else "")

    async def _waiting(self, effects: Sequence[OnIssue]) -> dict[str, int]:
        writer = self._writer
        writer.state = replace(writer.state, suggestions=await writer.tracker.suggestions(writer.state.issue.ref))
        return {each.id: found.id for each in effects if (found := self.pending(each))}

    async def _take_back(self, effects: Sequence[OnIssue]) -> str:
        outcome = "it was taken back"
        for effect in effects:
            inverse = effect.inverse(Receipt(effect_id=effect.id, outcome="completed", at=now()))
            try:
                await self._writer.write(cast("IssueEffect", inverse))
            except IssueLensError:
                outcome = "take it back by hand"
        return (
            f"GitHub made a change that it was only asked to suggest ({effects[0].summary}); {outcome}. "
            "Set `suggestions: false` in policy."
        )


def ignored_by_github(effect: OnIssue) -> Forbidden:
    return Forbidden(f"GitHub ignored the request to {effect.summary}; check that we, and anyone named, have access.")
