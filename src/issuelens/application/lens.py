"""`IssueLens`, through which all work goes: `propose` works out what to change, and `apply` writes it."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from copy import copy
from typing import Self

import msgspec

from issuelens.application.context import Context
from issuelens.application.dockets import docket_of, keep_newest
from issuelens.application.executor import Executor
from issuelens.application.history import record_own_writes
from issuelens.application.job import Draft, Job
from issuelens.application.ports import Options, Ports
from issuelens.application.reading.hosts import trusted_hosts
from issuelens.application.run import Run, Watcher
from issuelens.domain.clock import now
from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import Receipt
from issuelens.domain.errors import IssueLensError, TimedOut
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.inbox.scorecard import picks_applied
from issuelens.domain.proposals import Proposal, Refusal, Review
from issuelens.domain.runs import Failed, Proposed, Reviewed, RunStatus, RunSummary, Settled, Started
from issuelens.domain.text.redaction import redact

_ONLY_A_NAME = ("label", "type", "field", "assign")
"""Writes that publish nothing but a name that the repository has already."""


class IssueLens:
    def __init__(self, ports: Ports, options: Options | None = None, watchers: Sequence[Watcher] = ()) -> None:
        self.ports = ports
        self.options = options or Options()
        self._watchers = list(watchers)

    def watch(self, watcher: Watcher) -> None:
        """Calls `watcher` with each event of every run that starts from now on."""
        self._watchers.append(watcher)

    def with_options(self, options: Options) -> Self:
        """A copy that shares this one's ports and watchers."""
        other = copy(self)
        other.options = options
        return other

    async def propose(self, job: Job, grant: Grant, *, watch: Watcher | None = None) -> Proposal:
        """Gathers evidence and decides. Writes nothing but the run's log."""
        if self.ports.model:
            self.ports.model.prepare()  # so that its start overlaps with the gathering
        run = self._run(_new_summary(job.role, job.subject, grant), watch)
        context = Context(self.ports, self.options, grant, run, self.options.max_model_calls * job.effort)
        context.sources.update(job.sources)
        context.restrain()
        seconds = self.options.deadline_seconds * job.effort
        async with _recording_failure(run, self.options.secrets):
            await run.save(Started(job.role, job.subject, job.request_digest(grant)))
            try:
                async with asyncio.timeout(seconds):
                    draft = await job.draft(context)
            except TimeoutError:
                raise TimedOut(
                    f"The {job.role} run did not finish in {seconds:g} seconds; check that the model and GitHub "
                    "answer, or raise ISSUELENS_DEADLINE_SECONDS."
                ) from None
            proposal = await _vetted(draft, job, context)
        await run.save(
            Proposed(proposal, context.repository_ids), Settled("completed" if proposal.is_empty else "proposed")
        )
        return proposal

    async def apply(
        self, proposal: Proposal, *, review: Review | None = None, watch: Watcher | None = None
    ) -> list[Receipt]:
        """One receipt for each effect, in their order. Safe to repeat, from any process."""
        if proposal.is_empty:
            return []
        run = self._run(await self.ports.runs.summary(proposal.run_id), watch)
        async with _recording_failure(run, self.options.secrets):
            if review:
                await run.save(Reviewed(review))
            executor = Executor(self.ports, self.options, proposal, run)
            receipts = await executor.execute()
            await record_own_writes(self.ports.history, proposal.effects, receipts)
            if self.ports.scorecard:
                await self.ports.scorecard.record(list(picks_applied(proposal, receipts)))
        await run.save(Settled(executor.status))
        if executor.status == "held":
            await keep_newest(self.ports, proposal)
        return receipts

    def reader(self, requester: Requester, repository: str) -> Context:
        """A context for reads outside any job, such as a search. They ask no model, and leave no run in the log."""
        grant = Grant(requester, (repository,))
        return Context(self.ports, self.options, grant, Run(_new_summary("", "", grant), self.ports.runs, ()), 0)

    async def stored_proposal(self, run_id: str) -> Proposal:
        return (await docket_of(self.ports.runs, run_id)).proposal

    def _run(self, summary: RunSummary, watch: Watcher | None) -> Run:
        return Run(summary, self.ports.runs, [*self._watchers, *([watch] if watch else [])])


def _new_summary(role: str, subject: str, grant: Grant) -> RunSummary:
    started = now()
    return RunSummary(
        id=secrets.token_hex(8),
        role=role,
        repository=subject.partition("#")[0].lower(),
        subject=subject,
        origin=grant.requester.origin,
        actor=grant.requester.login,
        started_at=started,
        updated_at=started,
    )


async def _vetted(draft: Draft, job: Job, context: Context) -> Proposal:
    grant = context.grant if draft.narrowed_to is None else context.grant.narrowed(draft.narrowed_to)
    context.decline(Refusal(each.summary, why) for each in draft.effects if (why := grant.objection(each)))
    effects = [each.sanitised(context.options.secrets) for each in draft.effects if not grant.objection(each)]
    hosts = await trusted_hosts(context, job.subject, (link for each in effects for link in each.addresses))
    effects = [each.linking_only_to(hosts) for each in effects]
    if job.attachments:
        effects = [_kept_private(each, context) for each in effects]
    return Proposal(
        run_id=context.run.summary.id,
        role=job.role,
        repository=job.subject.partition("#")[0],
        subject=job.subject,
        grant=grant,
        effects=tuple({effect.id: effect for effect in effects}.values()),
        guesses=tuple(each.sanitised(context.options.secrets) for each in draft.guesses if not grant.objection(each)),
        sources=tuple(sorted(context.sources)),
        fingerprints=draft.fingerprints,
        seen=draft.seen,
        answer=context.redacted(draft.answer),
        report=context.redacted_values(msgspec.to_builtins(draft.report or {})),
        refusals=tuple(context.refusals),
        notes=tuple(context.notes),
        incomplete=draft.incomplete,
    )


def _kept_private(effect: Effect, context: Context) -> Effect:
    """Attached files may be private, so what a model wrote about them waits until a person has read it."""
    if effect.kind in _ONLY_A_NAME:
        return msgspec.structs.replace(effect, reason="")
    context.note("Attached files may be private, so text that draws on them is published only once you approve it.")
    return msgspec.structs.replace(effect, for_review=True)


@asynccontextmanager
async def _recording_failure(run: Run, to_redact: Sequence[str]) -> AsyncIterator[None]:
    """Logs a failure or a cancellation. A run that was in the inbox stays there."""
    was_held = run.summary.status == "held"
    failed: RunStatus = "held" if was_held else "failed"
    try:
        with run.under_way():
            yield
    except asyncio.CancelledError:
        await asyncio.shield(run.save(Settled("held" if was_held else "cancelled")))
        raise
    except IssueLensError as error:
        await run.save(Failed(error.type, redact(str(error), to_redact), error.http_status), Settled(failed))
        raise
    except Exception as error:
        await run.save(Failed("internal_error", f"A bug in IssueLens: {type(error).__name__}."), Settled(failed))
        raise
