"""The only code that writes."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from typing import Any, Literal, cast

from msgspec.structs import replace

from issuelens.application.ports import Options, Ports
from issuelens.application.reading.policy import load_config
from issuelens.application.run import Run
from issuelens.application.writers import open_writer
from issuelens.application.writers.base import Writer
from issuelens.application.writers.issue import IssueEffectWriter
from issuelens.application.writers.pacing import Pacer, Patience
from issuelens.application.writers.privacy import guard_private_sources
from issuelens.application.writers.suggestions import NotHonoured
from issuelens.domain.clock import now
from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import BaseEffect, Receipt
from issuelens.domain.effects.issue import (
    AddLabel,
    DismissSuggestion,
    ExpireSuggestion,
    IssueEffect,
    OnIssue,
    WriteComment,
)
from issuelens.domain.effects.pace import Pace
from issuelens.domain.errors import IssueLensError, OutcomeUnknown, Refused
from issuelens.domain.fix.publication import as_published
from issuelens.domain.inbox.docket import suggestions_in
from issuelens.domain.policy import Config, Limits
from issuelens.domain.proposals import ACKNOWLEDGE, UNDO, Proposal
from issuelens.domain.runs import Intended, Progressed, Receipted, Reviewed, RunStatus, receipts_in, status_after
from issuelens.domain.text.redaction import redact
from issuelens.ports.store import Lease

_SECONDS_BETWEEN_LOOKS = 2
_AWAITS_APPROVAL = "it waits for a maintainer's approval"


class Executor:
    """Applies one proposal, once."""

    def __init__(self, ports: Ports, options: Options, proposal: Proposal, run: Run) -> None:
        self._ports = ports
        self._options = options
        self._proposal = proposal
        self._run = run
        self._receipts: dict[str, Receipt] = {}
        self._approved: set[str] = set()
        self._rejected: set[str] = set()
        self._withdrawn: dict[str, str] = {}
        self._held: set[str] = set()
        self._cleared_destinations: set[str] = set()
        self._config: Config | None = None
        self._suggested: dict[str, int] = {}
        self._suggesting_is_unsafe = False
        self._writers: dict[str, Writer[Any]] = {}
        patience: Patience = "drop" if proposal.role == ACKNOWLEDGE else "defer" if options.can_defer else "wait"
        self._pacer = Pacer(ports.turns, patience, lambda message: run.record(Progressed(message)))

    @property
    def status(self) -> RunStatus:
        """A held run stays in the inbox until its effects are written, dismissed, or stale before approval."""
        receipts = [self._receipts[effect.id] for effect in self._proposal.effects]
        unfinished = (each.cause != "conflict" or each.effect_id in self._approved for each in receipts if each.failed)
        return "held" if self._held and any(unfinished) else status_after(receipts)

    async def execute(self) -> list[Receipt]:
        for target, effects in groupby(self._proposal.effects, key=lambda effect: effect.target):
            async with self._ports.turns.lease(target) as lease:
                await self._catch_up()
                requests = _in_requests(effects)
                for position, request in enumerate(requests):
                    await self._settle(request, requests[position + 1 :], lease)
                await self._run.save()
        return [self._receipts[effect.id] for effect in self._proposal.effects]

    async def _catch_up(self) -> None:
        """Rereads the run's log. Call it under the lease: another process may just have applied this proposal."""
        events = await self._run.stored_events()
        reviews = [event.review for event in events if isinstance(event, Reviewed)]
        self._receipts = receipts_in(events)
        self._approved = {effect_id for review in reviews for effect_id in review.approved}
        self._rejected = {effect_id for review in reviews for effect_id in review.rejected}
        self._withdrawn = {effect_id: why for review in reviews for effect_id, why in review.withdrawn.items()}
        receipts = [event.receipt for event in events if isinstance(event, Receipted)]
        self._held = {receipt.effect_id for receipt in receipts if receipt.cause == "held"}
        self._suggested = suggestions_in(receipts)
        self._writers.clear()

    async def _settle(self, request: Sequence[Effect], later: Sequence[Sequence[Effect]], lease: Lease) -> None:
        """Writes the effects that go in one request to GitHub, and gives each a receipt."""
        ready = [effect for effect in request if await self._is_ready(effect)]
        try:
            if ready and await self._paced(ready[0], later):
                await self._run.save()
                await self._catch_up()  # what was read before the wait is out of date
                ready = [effect for effect in ready if await self._is_ready(effect)]
            if ready:
                await self._write(ready, lease)
        except IssueLensError as error:
            for effect in ready:
                self._fail(effect, error)
        await self._suggest(request, lease)
        await self._dismiss_rejected(request, lease)
        if isinstance(comment := request[0], WriteComment) and self._receipts[comment.id].outcome == "completed":
            await self._withdraw_doubles(comment, lease)

    async def _is_ready(self, effect: Effect) -> bool:
        """Whether the effect should be written now. If not, this gives it the receipt that says why."""
        earlier = self._receipts.get(effect.id)
        in_doubt = earlier if earlier and earlier.outcome == "unknown" else None
        if earlier and earlier.outcome == "completed":
            return False
        try:
            if in_doubt and effect.observable and (result := await self._landed(effect, in_doubt.at)) is not None:
                receipt: Receipt | None = _completed(effect, result, changed=True)
            elif effect.id in self._withdrawn:
                raise Refused(self._withdrawn[effect.id])
            elif in_doubt and not effect.observable:
                return False
            elif effect.id in self._rejected:
                receipt = _withheld(effect, "rejected", "a maintainer rejected it")
            else:
                await self._authorise(effect)
                receipt = await self._needless(effect) or await self._waiting(effect)
        except IssueLensError as error:
            self._fail(effect, error)
            return False
        if receipt:
            self._give(receipt)
        return receipt is None

    async def _write(self, effects: Sequence[Effect], lease: Lease) -> None:
        first = effects[0]
        writer = await self._writer(first)
        was_in_doubt = self._is_in_doubt(first)
        try:
            async with lease.fenced():
                await self._run.save(*(Intended(each.id, each.observable) for each in effects))
                if isinstance(writer, IssueEffectWriter):
                    published = [as_published(each, self._receipts.values()) for each in effects]
                    by_person = self._proposal.grant.requester.origin == "command" or first.id in self._approved
                    written = await writer.write_together(cast("list[IssueEffect]", published), by_person=by_person)
                else:
                    written = await writer.write(as_published(first, self._receipts.values()))
        except OutcomeUnknown as error:
            # The reply was lost. Wait now to see if the write arrived, or a new run could write it a second time.
            for effect in effects:
                result = None
                with suppress(IssueLensError):
                    result = await self._landed(effect, now()) if effect.observable else None
                if result is None:
                    self._fail(effect, error)
                else:
                    self._give(_completed(effect, result, changed=True))
            return
        for effect in effects:
            if effect.id in written.suggested:
                self._give(_suggested(effect, written.suggested[effect.id]))
            else:
                self._give(_completed(effect, written.result, changed=written.changed))
        if was_in_doubt:  # reread, since the first try may have arrived late and left a duplicate
            self._writers.clear()
            with suppress(IssueLensError):
                await self._writer(first)

    async def _suggest(self, request: Sequence[Effect], lease: Lease) -> None:
        """Also offers held effects as suggestions on the issue. If that fails, they are still in the inbox."""
        writer = self._writers.get(request[0].target)
        if self._suggesting_is_unsafe or not isinstance(writer, IssueEffectWriter):
            return
        new: list[OnIssue] = []
        for effect in (each for each in request if isinstance(each, OnIssue)):
            if self._receipts[effect.id].message == _AWAITS_APPROVAL and writer.suggester.can_suggest(effect):
                if pending := writer.suggester.pending(effect):
                    self._give(_suggested(effect, pending.id))
                else:
                    new.append(effect)
        if not new:
            return
        try:
            await self._paced(request[0], ())
            async with lease.fenced():
                waiting = await writer.suggester.suggest(new)
        except NotHonoured as error:
            self._suggesting_is_unsafe = True
            self._writers.clear()
            for effect in (each for each in request if each in new):
                self._fail(effect, error)
            return
        except IssueLensError as error:
            waiting = {}
            self._run.record(Progressed(redact(str(error), self._options.secrets)))
        for each in new:
            message = f"{_AWAITS_APPROVAL}; GitHub did not take it as a suggestion"
            self._give(_suggested(each, waiting[each.id]) if each.id in waiting else _withheld(each, "held", message))

    async def _dismiss_rejected(self, request: Sequence[Effect], lease: Lease) -> None:
        """Dismisses the suggestions on the issue whose effects were rejected in the inbox."""
        for effect in request:
            if isinstance(effect, OnIssue) and effect.id in self._rejected and effect.id in self._suggested:
                dismissal = DismissSuggestion(effect.issue, self._suggested[effect.id], effect.summary)
                with suppress(IssueLensError):  # a maintainer can still dismiss it there
                    writer = await self._writer(effect)
                    if await writer.already_done(dismissal) is None:
                        async with lease.fenced():
                            await writer.write(dismissal)

    async def _landed(self, effect: Effect, sent_at: datetime) -> dict[str, str] | None:
        """Looks for a write whose reply was lost. Returns its result, or None if it does not appear in time."""
        while True:
            left = self._options.settle_seconds - (now() - sent_at).total_seconds() if effect.doubles else 0
            self._writers.clear()
            if left <= 0:
                return await self._observe(effect)
            with suppress(IssueLensError):
                if (result := await self._observe(effect)) is not None:
                    return result
            await asyncio.sleep(min(left, _SECONDS_BETWEEN_LOOKS))

    async def _withdraw_doubles(self, comment: WriteComment, lease: Lease) -> None:
        if isinstance(writer := self._writers.get(comment.target), IssueEffectWriter):
            for double in writer.state.doubles():
                with suppress(IssueLensError):  # the next comment on this issue tries again
                    async with lease.fenced():
                        await writer.withdraw(double)
                    self._run.record(Progressed(f"Withdrew a comment that GitHub had posted twice: {double.url}"))

    async def _needless(self, effect: Effect) -> Receipt | None:
        """Returns a receipt if the target has the change already. Raises if the target no longer allows it."""
        if (result := await self._observe(effect)) is not None:
            return _completed(effect, result, changed=False)
        await (await self._writer(effect)).check(effect)
        return None

    async def _authorise(self, effect: Effect) -> None:
        if objection := self._proposal.grant.objection(effect):
            raise Refused(objection)
        destination = effect.destination
        if destination is not None and not self._options.may_write_to(destination):
            raise Refused(f"{destination} is not in ISSUELENS_REPOSITORIES")
        if self._config is None and isinstance(effect, OnIssue):
            await self._writer(effect)  # which reads the issue and the policy in one round trip
        if (await self._current_limits()).disables(effect.limit):
            raise Refused(f"policy turns off `{effect.limit}` writes")
        if destination is None or destination in self._cleared_destinations:
            return
        await guard_private_sources(self._ports.tracker, self._proposal.sources, destination)
        self._cleared_destinations.add(destination)

    async def _waiting(self, effect: Effect) -> Receipt | None:
        """Returns a "held" receipt if the effect must wait for a maintainer, or for an effect before it."""
        if effect.after:
            effects: Sequence[Effect] = self._proposal.effects
            before = [self._receipts[each.id] for each in effects[: effects.index(effect)] if each.kind == effect.after]
            if any(receipt.cause == "held" for receipt in before):
                return _withheld(effect, "held", f"it waits for the {effect.after}")
            if not before or any(receipt.outcome != "completed" for receipt in before):
                raise Refused(f"the {effect.after} that it depends on was not written")
        if not await self._is_released(effect):
            return _withheld(effect, "held", _AWAITS_APPROVAL)
        return None

    async def _is_released(self, effect: Effect) -> bool:
        """Whether the effect may be written without further approval. This is decided only here."""
        options, commanded = self._options, self._proposal.grant.requester.origin == "command"
        if effect.id in self._approved or isinstance(effect, ExpireSuggestion):  # which is itself a part of review
            return True
        if effect.for_review is True or (effect.needs_a_person and not commanded):
            return False
        if options.without_inbox and (commanded or options.started_by_maintainer):
            return True
        # What was once held stays so, also in a process that has review turned off.
        return not (options.review or effect.id in self._held or (await self._current_limits()).reviews(effect.limit))

    async def _paced(self, effect: Effect, later: Sequence[Sequence[Effect]]) -> bool:
        if not (self._options.writes_per_minute and effect.destination):
            return False
        by_person = self._proposal.grant.requester.origin != "event" or effect.id in self._approved
        pace = Pace(self._options.writes_per_minute, goes_first=by_person and self._proposal.role != ACKNOWLEDGE)
        following = [any([await self._is_expected(each) for each in request]) for request in later]
        return await self._pacer.wait(pace, 1 + sum(following))

    async def _is_expected(self, effect: Effect) -> bool:
        is_settled = (receipt := self._receipts.get(effect.id)) and receipt.outcome == "completed"
        return not (is_settled or effect.id in self._rejected) and await self._is_released(effect)

    async def _current_limits(self) -> Limits:
        return (await self._current_config()).limits

    async def _current_config(self) -> Config:
        """The current policy. An undo ignores it, so that undoing works even when the policy is broken."""
        if not self._proposal.repository or self._proposal.role == UNDO:
            return Config(1)
        if self._config is None:
            self._config = await load_config(self._ports.tracker, self._proposal.repository)
        return self._config

    async def _observe(self, effect: Effect) -> dict[str, str] | None:
        return await (await self._writer(effect)).already_done(effect)

    async def _writer(self, effect: Effect) -> Writer[Any]:
        if effect.target not in self._writers:
            self._writers[effect.target] = await open_writer(
                effect, self._ports, self._options, self._proposal, self._current_config()
            )
        return self._writers[effect.target]

    def _is_in_doubt(self, effect: Effect) -> bool:
        return effect.id in self._receipts and self._receipts[effect.id].outcome == "unknown"

    def _give(self, receipt: Receipt) -> None:
        self._receipts[receipt.effect_id] = receipt
        self._run.record(Receipted(receipt))

    def _fail(self, effect: Effect, error: IssueLensError) -> None:
        # If an earlier attempt's outcome is unknown, this failure does not settle it.
        unknown = isinstance(error, OutcomeUnknown) or (self._is_in_doubt(effect) and not isinstance(error, Refused))
        self._give(
            Receipt(
                effect_id=effect.id,
                outcome="unknown" if unknown else "not_applied",
                at=now(),
                cause="refused" if isinstance(error, Refused) else error.type,
                message=redact(str(error), self._options.secrets),
                transient=error.transient,
                retry_after=error.retry_after,
            )
        )


def _in_requests(effects: Iterable[Effect]) -> list[list[Effect]]:
    """Labels that follow each other go to GitHub together."""
    together = groupby(effects, key=lambda each: (isinstance(each, AddLabel) and not each.after) or each.id)
    return [list(request) for _, request in together]


def _completed(effect: Effect, result: dict[str, str], *, changed: bool) -> Receipt:
    return Receipt(effect_id=effect.id, outcome="completed", at=now(), changed=changed, result=result)


def _suggested(effect: BaseEffect, suggestion_id: int) -> Receipt:
    receipt = _withheld(effect, "held", "it waits on the issue, as a suggestion")
    return replace(receipt, result={"suggestion": str(suggestion_id)})


def _withheld(effect: BaseEffect, cause: Literal["held", "rejected"], message: str) -> Receipt:
    return Receipt(effect_id=effect.id, outcome="not_applied", at=now(), cause=cause, message=message)
