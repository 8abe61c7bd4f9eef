"""Finds what the same request proposed before, since a model that is asked twice gives two answers."""

from datetime import timedelta

from issuelens.application.job import Job
from issuelens.application.lens import IssueLens
from issuelens.domain.clock import now
from issuelens.domain.grants import Grant
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import parse_issue
from issuelens.domain.runs import RunSummary

_GOOD_FOR = timedelta(days=1)
_RUNS_SEARCHED = 5


async def earlier_run(lens: IssueLens, job: Job, grant: Grant) -> tuple[RunSummary, Proposal] | None:
    """The latest that came to a proposal under this grant, with or without a model as now."""
    for run in await lens.ports.runs.recent(subject=job.subject, limit=_RUNS_SEARCHED):
        if run.role == job.role and run.status in ("proposed", "held", "completed"):
            proposal = await lens.stored_proposal(run.id)
            if proposal.grant == grant and bool(run.model_calls) == bool(lens.ports.model):
                return run, proposal
    return None


async def previewed(lens: IssueLens, job: Job, grant: Grant) -> Proposal | None:
    """A model's proposal that was shown and not applied, unless its issue has been touched since."""
    if not (lens.ports.model and (earlier := await earlier_run(lens, job, grant))):
        return None
    run, proposal = earlier
    if run.status != "proposed" or now() - run.updated_at > _GOOD_FOR:
        return None
    for target in proposal.fingerprints:
        issue = await lens.ports.tracker.issue(parse_issue(target))
        if not proposal.is_reusable(target, issue, run.updated_at):
            return None
    return proposal
