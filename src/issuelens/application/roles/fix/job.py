"""From an issue to a verified draft pull request."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import msgspec

from issuelens.application.context import Context
from issuelens.application.job import Draft, IssueJob
from issuelens.application.lens import IssueLens
from issuelens.application.ports import Ports
from issuelens.application.reading.issue import read_issue_state, require_issue
from issuelens.application.reading.policy import load_policy
from issuelens.application.roles.fix.attempt import FixAttempt, current_attempt, earlier_runs, project_of
from issuelens.application.roles.fix.delegation import Worker, WorkerResult, findings, heed_request
from issuelens.application.roles.fix.fixer import Fixer
from issuelens.application.roles.fix.outcomes import concluded, taken_up, unverified
from issuelens.application.roles.fix.research import ResearchJob
from issuelens.application.roles.fix.setbacks import fix_and_count
from issuelens.application.roles.fix.verify import verify
from issuelens.application.run import Watcher
from issuelens.application.undo import undo
from issuelens.domain.effects.base import EffectKind, Receipt
from issuelens.domain.effects.code import code_target
from issuelens.domain.effects.workflow import Delegation, DispatchWorkflow, workflow_target
from issuelens.domain.errors import Conflict, InvalidInput, Refused, TimedOut
from issuelens.domain.fix.publication import candidate_in
from issuelens.domain.fix.verification import FixReport
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import IssueRef
from issuelens.domain.runs import Event, Prepared, proposal_in
from issuelens.domain.sandbox.operator import Actions, Profile
from issuelens.domain.text.digests import digest

_KINDS: tuple[EffectKind, ...] = ("code", "comment", "label", "unlabel", "create_label", "workflow")


def fix_enabled(ports: Ports, repository: str) -> bool:
    return ports.workshop is not None and ports.workshop.operator.project(repository) is not None


def fix_grant(requester: Requester, issue: IssueRef) -> Grant:
    return Grant(requester, (issue.repository,), _KINDS, (issue.key, code_target(issue), workflow_target(issue)))


@dataclass(frozen=True)
class FixJob(IssueJob):
    role = "fix"
    effort = 10
    profile: Profile = field(default="editor", kw_only=True)
    here: bool = field(default=False, kw_only=True)
    """Whether to do it on this machine, though the operator has named a worker."""
    again: bool = field(default=False, kw_only=True)
    """Whether to start afresh, rather than take up an earlier run's work."""
    dispatched: bool = field(default=False, kw_only=True)
    """Whether its worker has just been started. If that worker fails, no second one is started."""

    async def draft(self, context: Context) -> Draft:
        project = project_of(context, self.issue.repository)
        repository = await context.open(self.issue.repository)
        limits = (await load_policy(context.tracker, repository.name)).limits
        state = await read_issue_state(context.tracker, self.issue, limits)
        context.set_title(state.issue.title)
        require_issue(state.issue, repository, to_write=self.profile == "editor")
        closed = "it is closed" if state.issue.state == "closed" else None
        disabled = "policy turns off `code` writes" if "code" in limits.disable else None
        if self.profile == "editor" and (reason := closed or disabled or limits.reason_to_skip(state.issue)):
            return Draft(answer=f"{self.issue} was not fixed: {reason}.", report=FixReport("skipped"))
        correlation_id, pull = await current_attempt(context.ports.require_coding(), repository, self.issue.number)
        attempt = FixAttempt(context, self, repository, project, state, correlation_id)
        logs = await earlier_runs(context, self.subject)
        if self.profile == "editor" and (head := await attempt.coding.git.head(repository.name, attempt.branch)):
            return await taken_up(attempt, head, pull, logs)
        if project.actions and not self.here and self.profile in project.actions.profiles:
            return await self._delegate(attempt, project.actions)
        return await self._work(attempt, [] if self.again else logs)

    async def _work(self, attempt: FixAttempt, logs: Sequence[Sequence[Event]]) -> Draft:
        context, coding = attempt.context, attempt.coding
        context.ports.model_for("The fix role")
        if self.profile == "editor" and not coding.operator.tools.edit:
            raise Refused("The operator has set `edit: false`, so nothing can be fixed; use --profile researcher.")
        await attempt.require_sandbox()
        base = await attempt.snapshot()
        basis = digest(attempt.request, base.commit, self.profile, repr(attempt.project))
        latest = next((log for log in logs if any(isinstance(e, Prepared) and e.basis == basis for e in log)), ())
        earlier = proposal_in(latest)
        report = earlier.report_as(FixReport) if earlier else None
        if earlier and report and (candidate := candidate_in(report, earlier.effects)):
            # What a preview showed is what --apply writes, and the model is not paid twice.
            await context.run.save(Prepared(basis))
            return concluded(attempt, base, msgspec.structs.replace(report, candidate=candidate), earlier.answer)
        async with attempt.prepared(base) as prepared, prepared.copy() as workspace:
            await context.run.save(Prepared(basis))
            stopped = () if earlier else latest
            if self.profile == "researcher":
                return Draft(answer=await attempt.research(base, workspace, stopped), report=FixReport("researched"))
            return concluded(attempt, base, *await fix_and_count(Fixer(attempt, base, prepared, workspace), stopped))

    async def _delegate(self, attempt: FixAttempt, actions: Actions) -> Draft:
        if self.profile == "editor":
            await attempt.require_sandbox()  # now, rather than after the worker has been paid for
            if not self.dispatched:
                await heed_request(attempt.context, self)
        request = digest(attempt.request, self.profile)
        worker = Worker(attempt, Delegation(self.issue, actions.workflow, actions.ref, self.profile, request))
        collect = findings if self.profile == "researcher" else partial(self._collect, attempt)
        return await worker.draft(collect, dispatched=self.dispatched, again=self.again)

    async def _collect(self, attempt: FixAttempt, result: WorkerResult, url: str) -> Draft:
        if (candidate := candidate_in(result.report, result.effects)) is None:
            return unverified(attempt, FixReport("unverified", url=url), result.answer)
        base = await attempt.snapshot()
        async with attempt.prepared(base) as prepared:
            try:
                verification = await verify(attempt, base, prepared, candidate)
            except InvalidInput as error:
                return unverified(attempt, FixReport("unverified", url=url), str(error))
        why = verification.objection
        report = FixReport("unverified" if why else "verified", attempt.branch, candidate, verification, url)
        return concluded(attempt, base, report, f"Verification failed: {why}." if why else candidate.summary)


async def apply_fix(lens: IssueLens, proposal: Proposal, watch: Watcher | None) -> tuple[Proposal, list[Receipt]]:
    """Applies a stored proposal. If that starts a worker, this waits for it, and applies and returns its result."""
    dispatch = next((each for each in proposal.effects if isinstance(each, DispatchWorkflow)), None)
    if dispatch is None:
        return proposal, await lens.apply(proposal, watch=watch)
    return await carry_out(lens, _job_behind(dispatch, proposal.grant), proposal.grant, watch=watch, stored=proposal)


def _job_behind(dispatch: DispatchWorkflow, grant: Grant) -> FixJob | ResearchJob:
    worker = dispatch.delegation
    if isinstance(worker.subject, str):
        return ResearchJob(worker.subject, guidance=dispatch.task)
    return FixJob(worker.subject, guidance=dispatch.task, profile=worker.profile, command=grant.requester.command)


async def carry_out(
    lens: IssueLens,
    job: FixJob | ResearchJob,
    grant: Grant,
    *,
    watch: Watcher | None = None,
    stored: Proposal | None = None,
    cancel_if_stopped: bool = False,
) -> tuple[Proposal, list[Receipt]]:
    """Propose and apply; twice when the first round starts a worker.

    `stored` stands in for the first proposal. A service that stops leaves its worker running, to find it again.
    """
    proposal = stored or await lens.propose(job, grant, watch=watch)
    receipts = await lens.apply(proposal, watch=watch)
    delegated = msgspec.convert(proposal.report, FixReport).outcome == "delegated"
    if not delegated or [each.outcome for each in receipts] != ["completed"]:
        return proposal, receipts
    try:
        collected = await lens.propose(replace(job, dispatched=True), proposal.grant, watch=watch)
    except (TimedOut, Conflict, asyncio.CancelledError) as stop:
        if cancel_if_stopped or not isinstance(stop, asyncio.CancelledError):
            await asyncio.shield(undo(lens, proposal.run_id, grant.requester, watch=watch))
        raise
    return collected, await lens.apply(collected, watch=watch)
