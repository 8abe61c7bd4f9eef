"""The only code that writes."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, Literal

from issuelens.application.concurrency import all_of
from issuelens.application.ports import Options, Ports
from issuelens.application.reading.policy import load_policy
from issuelens.application.run import Run
from issuelens.application.writers import open_writer
from issuelens.application.writers.base import Writer
from issuelens.domain.attachments import UNKNOWN_ORIGIN
from issuelens.domain.clock import now
from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import Receipt
from issuelens.domain.errors import IssueLensError, OutcomeUnknown, Refused
from issuelens.domain.policy import Limits
from issuelens.domain.proposals import UNDO, Proposal
from issuelens.domain.refs import same_name
from issuelens.domain.runs import Intended, Receipted, Reviewed, receipts_in
from issuelens.domain.text.redaction import redact
from issuelens.ports.store import Lease

WRITE_BURST = 20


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
        self._held: set[str] = set()
        self._cleared_destinations: set[str] = set()
        self._limits: Limits | None = None
        self._writers: dict[str, Writer[Any]] = {}

    async def execute(self) -> list[Receipt]:
        for target, effects in groupby(self._proposal.effects, key=lambda effect: effect.target):
            async with self._ports.turns.lease(target) as lease:
                await self._catch_up()
                for effect in effects:
                    receipt = await self._settle(effect, lease)
                    if receipt is not self._receipts.get(effect.id):
                        self._receipts[effect.id] = receipt
                        self._run.record(Receipted(receipt))
                await self._run.save()
        return [self._receipts[effect.id] for effect in self._proposal.effects]

    async def _catch_up(self) -> None:
        """Under the lease, since another process may just have applied this same proposal."""
        events = await self._run.stored_events()
        reviews = [event.review for event in events if isinstance(event, Reviewed)]
        self._receipts = receipts_in(events)
        self._approved = {effect_id for review in reviews for effect_id in review.approved}
        self._rejected = {effect_id for review in reviews for effect_id in review.rejected}
        receipts = (event.receipt for event in events if isinstance(event, Receipted))
        self._held = {receipt.effect_id for receipt in receipts if receipt.cause == "held"}
        self._writers.clear()

    async def _settle(self, effect: Effect, lease: Lease) -> Receipt:
        earlier = self._receipts.get(effect.id)
        in_doubt = earlier if earlier and earlier.outcome == "unknown" else None
        if earlier and (earlier.outcome == "completed" or (in_doubt and not effect.observable)):
            return earlier
        if effect.id in self._rejected and not in_doubt:
            return _withheld(effect, "rejected", "a maintainer rejected it")
        try:
            if in_doubt and (result := await self._observe(effect)) is not None:
                return _completed(effect, result, changed=True)
            return await self._attempt(effect, lease)
        except IssueLensError as error:
            # A failure to look says nothing about what an earlier attempt did.
            return self._failure(effect, error, unknown=bool(in_doubt) and not isinstance(error, Refused))

    async def _attempt(self, effect: Effect, lease: Lease) -> Receipt:
        await self._authorise(effect)
        if receipt := await self._needless(effect) or await self._waiting(effect):
            return receipt
        if await self._paced(effect):
            self._writers.clear()  # what was read before the wait is out of date
            if receipt := await self._needless(effect):
                return receipt
        try:
            async with lease.fenced():
                await self._run.save(Intended(effect.id, effect.observable))
                written = await (await self._writer(effect)).write(effect)
        except OutcomeUnknown:
            self._writers.clear()
            with suppress(IssueLensError):
                if effect.observable and (result := await self._observe(effect)) is not None:
                    return _completed(effect, result, changed=True)
            raise
        return _completed(effect, written.result, changed=written.changed)

    async def _needless(self, effect: Effect) -> Receipt | None:
        """A receipt if it is already true. Raises if the target, as it is now, does not allow it."""
        if (result := await self._observe(effect)) is not None:
            return _completed(effect, result, changed=False)
        await (await self._writer(effect)).check(effect)
        return None

    async def _authorise(self, effect: Effect) -> None:
        if objection := self._proposal.grant.objection(effect):
            raise Refused(objection)
        if effect.limit in (await self._current_limits()).disable:
            raise Refused(f"policy turns off `{effect.limit}` writes")
        destination = effect.destination
        if destination is None or destination in self._cleared_destinations:
            return
        if not self._options.may_write_to(destination):
            raise Refused(f"{destination} is not in ISSUELENS_REPOSITORIES")
        await self._guard_private_sources(destination)
        self._cleared_destinations.add(destination)

    async def _guard_private_sources(self, destination: str) -> None:
        """Checked live, and by id because of renames. A source that cannot be read fails the write."""
        if UNKNOWN_ORIGIN in self._proposal.sources:
            raise Refused(
                "it draws on earlier messages, earlier files or a tool's results, which may be private; "
                "paste or attach what may be published, and ask again"
            )
        if others := [source for source in self._proposal.sources if not same_name(source, destination)]:
            home, *sources = await all_of(map(self._ports.tracker.repository, [destination, *others]))
            for source in sources:
                if source.id != home.id and source.visibility != "public":
                    raise Refused(f"it draws on {source.name}, which is not public")

    async def _waiting(self, effect: Effect) -> Receipt | None:
        """Whether it must wait for a maintainer, or for an effect that it depends on."""
        if effect.after:
            effects: Sequence[Effect] = self._proposal.effects
            before = [self._receipts[each.id] for each in effects[: effects.index(effect)] if each.kind == effect.after]
            if any(receipt.cause == "held" for receipt in before):
                return _withheld(effect, "held", f"it waits for the {effect.after}")
            if not before or any(receipt.outcome != "completed" for receipt in before):
                raise Refused(f"the {effect.after} that it depends on was not written")
        if not await self._is_released(effect):
            return _withheld(effect, "held", "it waits for a maintainer's approval")
        return None

    async def _is_released(self, effect: Effect) -> bool:
        """The one place that says whose word lets a write through."""
        options, commanded = self._options, self._proposal.grant.requester.origin == "command"
        if effect.id in self._approved:
            return True
        if effect.needs_a_person and not commanded:
            return False
        if options.without_inbox and (commanded or options.started_by_maintainer):
            return True
        # What was once held stays so, also in a process that has review turned off.
        return not (options.review or effect.id in self._held or effect.limit in (await self._current_limits()).review)

    async def _paced(self, effect: Effect) -> bool:
        if not (self._options.writes_per_minute and effect.destination):
            return False
        if seconds := await self._ports.turns.reserve_write(self._options.writes_per_minute, WRITE_BURST):
            await asyncio.sleep(seconds)
        return bool(seconds)

    async def _current_limits(self) -> Limits:
        """Policy as it is now. It has no say in an undo, which must work even when policy is broken."""
        if not self._proposal.repository or self._proposal.role == UNDO:
            return Limits()
        if self._limits is None:
            self._limits = (await load_policy(self._ports.tracker, self._proposal.repository)).limits
        return self._limits

    async def _observe(self, effect: Effect) -> dict[str, str] | None:
        return await (await self._writer(effect)).already_done(effect)

    async def _writer(self, effect: Effect) -> Writer[Any]:
        if effect.target not in self._writers:
            limits = await self._current_limits()
            self._writers[effect.target] = await open_writer(effect, self._ports, self._options, self._proposal, limits)
        return self._writers[effect.target]

    def _failure(self, effect: Effect, error: IssueLensError, *, unknown: bool) -> Receipt:
        return Receipt(
            effect_id=effect.id,
            outcome="unknown" if unknown or isinstance(error, OutcomeUnknown) else "not_applied",
            at=now(),
            cause="refused" if isinstance(error, Refused) else error.type,
            message=redact(str(error), self._options.secrets),
            transient=error.transient,
            retry_after=error.retry_after,
        )


def _completed(effect: Effect, result: dict[str, str], *, changed: bool) -> Receipt:
    return Receipt(effect_id=effect.id, outcome="completed", at=now(), changed=changed, result=result)


def _withheld(effect: Effect, cause: Literal["held", "rejected"], message: str) -> Receipt:
    return Receipt(effect_id=effect.id, outcome="not_applied", at=now(), cause=cause, message=message)
