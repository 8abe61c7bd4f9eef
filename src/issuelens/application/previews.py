"""Previews a job or applies it. Applying reuses the preview, since a model asked twice gives two answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Generic, TypeVar

from issuelens.application.exchange import Applied
from issuelens.application.job import Job
from issuelens.application.lens import IssueLens
from issuelens.application.run import Run, Watcher
from issuelens.domain.clock import now
from issuelens.domain.effects.base import Receipt
from issuelens.domain.grants import Grant
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import parse_issue
from issuelens.domain.runs import Event, Progressed, RunSummary, Settled, Started, proposal_in

R_co = TypeVar("R_co", covariant=True)
_GOOD_FOR = timedelta(days=1)


@dataclass(frozen=True)
class RoleResult(Generic[R_co]):
    proposal: Proposal
    receipts: Sequence[Receipt] | None
    """One for each effect, in their order. None for a preview."""
    report: R_co

    @property
    def applied(self) -> Applied:
        return Applied(self.proposal, self.receipts or ())


async def preview_or_apply(
    lens: IssueLens, job: Job, grant: Grant, apply: bool, watch: Watcher | None
) -> tuple[Proposal, list[Receipt] | None]:
    if not apply:
        return await lens.propose(job, grant, watch=watch), None
    if (shown := await previewed(lens, job, grant)) and watch:
        watch(await lens.ports.runs.summary(shown.run_id), Progressed(f"Applying the preview of run {shown.run_id}."))
    proposal = shown or await lens.propose(job, grant, watch=watch)
    await mark_applied(lens, proposal)
    return proposal, await lens.apply(proposal, watch=watch)


async def mark_applied(lens: IssueLens, proposal: Proposal) -> None:
    """Logs that an empty proposal was applied. `apply` logs nothing for it, so it would still look like a preview."""
    if proposal.is_empty:
        await Run(await lens.ports.runs.summary(proposal.run_id), lens.ports.runs, ()).save(Settled("completed"))


def was_applied(events: Sequence[Event]) -> bool:
    return sum(isinstance(each, Settled) for each in events) > 1


async def previewed(lens: IssueLens, job: Job, grant: Grant) -> Proposal | None:
    """The latest preview of this same request, unless it was applied, is old, or its issue has changed."""
    if not lens.ports.model:
        return None
    request = job.request_digest(grant)
    for run in await lens.ports.runs.recent(subject=job.subject, role=job.role):
        if not run.model_calls or now() - run.updated_at > _GOOD_FOR:
            continue
        events = await lens.ports.runs.events(run.id)
        same = any(isinstance(each, Started) and each.request == request for each in events)
        if same and (proposal := proposal_in(events)):
            applied = run.status == "running" or was_applied(events)
            return None if applied or await _touched(lens, run, proposal) else proposal
    return None


async def _touched(lens: IssueLens, run: RunSummary, proposal: Proposal) -> bool:
    """Whether the issue changed after the preview. A scan is reused anyway: the executor skips changed issues."""
    if (target := proposal.subject.lower()) not in proposal.fingerprints:
        return False
    issue = await lens.ports.tracker.issue(parse_issue(target))
    return not proposal.is_reusable(target, issue, run.updated_at)
