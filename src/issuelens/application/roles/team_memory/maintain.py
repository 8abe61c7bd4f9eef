"""Proposes and applies until the wiki is current, or until it is clear why it cannot be."""

from dataclasses import replace
from typing import Any, Unpack

import msgspec

from issuelens.application.exchange import Applied
from issuelens.application.job import Briefing
from issuelens.application.lens import IssueLens
from issuelens.application.previews import RoleResult, mark_applied, previewed
from issuelens.application.roles.team_memory.job import MemoryJob, memory_grant
from issuelens.application.run import Watcher
from issuelens.domain.errors import IssueLensError, Refused
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.proposals import Proposal
from issuelens.domain.team_memory.requests import MemoryRequest
from issuelens.domain.team_memory.results import MemoryReport, Status, settled, workflow_result
from issuelens.domain.text.redaction import redact
from issuelens.domain.wiki.snapshots import DestinationChanged

MAX_ATTEMPTS = 4


class _Briefing(Briefing, total=False):
    can_wait: bool


async def update_team_memory(
    lens: IssueLens,
    request: MemoryRequest,
    requester: Requester,
    *,
    apply: bool = False,
    may_write: bool = True,
    stored: Proposal | None = None,
    watch: Watcher | None = None,
    **briefing: Unpack[_Briefing],
) -> RoleResult[MemoryReport]:
    job = replace(MemoryJob(request, guidance=requester.words), **briefing)
    grant = memory_grant(requester, request.repository, may_write)
    if not apply:
        proposal = await lens.propose(job, grant, watch=watch)
        return RoleResult(proposal, None, msgspec.convert(proposal.report, MemoryReport))
    done = await maintain(lens, job, grant, watch, stored or await previewed(lens, job, grant))
    await mark_applied(lens, done.proposal)
    return done


async def maintain(
    lens: IssueLens, job: MemoryJob, grant: Grant, watch: Watcher | None = None, stored: Proposal | None = None
) -> RoleResult[MemoryReport]:
    """`stored` is a proposal for this job from before a crash, which may or may not have been applied."""
    proposal = stored
    # Git already rejects a commit on an outdated base. The lease only saves the model calls of doing it again.
    async with lens.ports.turns.lease(f"{job.request.repository}:memory".lower()):
        for _ in range(MAX_ATTEMPTS):
            proposal = proposal or await lens.propose(job, grant, watch=watch)
            receipts = await lens.apply(proposal, watch=watch)
            report = settled(msgspec.convert(proposal.report, MemoryReport), next(iter(receipts), None))
            outcome, causes = RoleResult(proposal, receipts, report), {receipt.cause for receipt in receipts}
            if "conflict" in causes:
                proposal = None  # edits are made afresh from the new pages, never replayed over them
            elif "outcome_unknown" not in causes:  # an unknown outcome is applied again, which checks before it writes
                break
    return outcome


async def answer_workflow(
    lens: IssueLens, request: MemoryRequest, requester: Requester, watch: Watcher | None = None
) -> tuple[dict[str, Any], list[Applied]]:
    """The result that the workflow reads, and the run behind it if there was one."""
    try:
        done = await update_team_memory(lens, request, requester, apply=True, watch=watch)
        return workflow_result(request, done.report), [done.applied]
    except IssueLensError as error:
        return failure_result(lens, request, error), []


def failure_result(lens: IssueLens, request: MemoryRequest, error: IssueLensError) -> dict[str, Any]:
    status: Status = "needs-review" if isinstance(error, Refused | DestinationChanged) else "failed"
    return workflow_result(request, MemoryReport.of_failure(request, status, redact(str(error), lens.options.secrets)))
