"""Makes one attempt at a job, and says what becomes of it."""

import dataclasses
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
from msgspec.structs import replace

from issuelens.application import inbox
from issuelens.application.commands import finish
from issuelens.application.events.issue_loop.deciding import decide, plan_after
from issuelens.application.events.queue.intake import Intake, merge_jobs
from issuelens.application.events.queue.missed import catch_up
from issuelens.application.roles.follow_up import follow_up
from issuelens.application.roles.team_memory.discovery import discover_push
from issuelens.application.roles.team_memory.maintain import update_team_memory
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.workflow import DispatchWorkflow
from issuelens.domain.errors import IssueLensError, NotFound, RateLimited, Refused
from issuelens.domain.events.queue import MAX_CRASHES, QueueItem
from issuelens.domain.events.tasks import (
    AnswerEvent,
    CatchUp,
    CollectWorker,
    FollowUpRound,
    ForgetIssue,
    ReadPush,
    RecordMerge,
    RememberComment,
    RememberIssue,
    Task,
    Watch,
    WriteApproved,
    worker_job,
)
from issuelens.domain.events.trigger import Trigger
from issuelens.domain.grants import Requester
from issuelens.domain.history.mirror import marks_in_comments
from issuelens.domain.proposals import Proposal
from issuelens.domain.requester import UNATTENDED
from issuelens.domain.team_memory.requests import MemoryRequest
from issuelens.domain.text.redaction import redact

_log = logging.getLogger(__name__)
_TASK: msgspec.json.Decoder[Task] = msgspec.json.Decoder(Task)


@dataclass(frozen=True)
class Worker:
    intake: Intake
    ready: Callable[[], Awaitable[None]]
    """Raises until it is known which repositories are served. Before that, every event would be refused."""

    async def handle(self, job: QueueItem) -> QueueItem:
        if job.crashes >= MAX_CRASHES:
            job = job.parked("The process stopped during it twice; check the service's memory and log.")
        else:
            job = await _Attempt(self.intake, job).make(self.ready)
        if job.state != "done":
            _log.warning("Job %s is %s; `issuelens jobs` shows why.", job.id, job.state)
        return replace(job, reason=redact(job.reason, self.intake.lens.options.secrets))


class _Attempt:
    def __init__(self, intake: Intake, job: QueueItem) -> None:
        self._intake = intake
        self._lens = intake.lens.with_options(dataclasses.replace(intake.lens.options, can_defer=True))
        self._job = job

    async def make(self, ready: Callable[[], Awaitable[None]]) -> QueueItem:
        try:
            await ready()
            return await self._perform(_TASK.decode(self._job.task))
        except Refused as refusal:
            return self._job.done(str(refusal))
        except RateLimited as limit:
            return self._job.deferred(str(limit), limit.retry_after)
        except IssueLensError as error:
            if isinstance(error, NotFound) and error.http_status != 404:  # deleted or moved; a 404 may be our access
                return self._job.done(str(error))
            return self._job.failed(str(error), transient=error.transient, retry_after=error.retry_after)
        except Exception as bug:
            _log.exception("Job %s failed because of a bug.", self._job.id)
            reason = f"A bug in IssueLens ({type(bug).__name__}) stopped it; see the service's log."
            return self._job.failed(reason, transient=False)

    async def _perform(self, task: Task) -> QueueItem:
        tracker, history = self._lens.ports.tracker, self._lens.ports.history
        match task:
            case AnswerEvent(trigger):
                return await self._answer(trigger)
            case WriteApproved(run_id):
                return await self._write_approved(run_id)
            case CollectWorker(run_id):
                docket = await inbox.docket_of(self._lens.ports.runs, run_id)
                await inbox.collect(self._lens, docket, standing="written")
            case RecordMerge():
                return await self._record(task)
            case CatchUp(watch):
                return self._job.done(await catch_up(self._intake, watch))
            case FollowUpRound(repository):  # whatever fails in it is due again in the next round
                result = await follow_up(self._lens, repository, UNATTENDED, apply=True)
                return self._job.done(" ".join([result.summary, *result.errors]))
            case ReadPush(push, actor):
                merges = await discover_push(tracker, push)
                await self._intake.jobs.submit(await merge_jobs(tracker, merges.source.name, merges.pulls, actor))
            case RememberIssue(issue):
                await history.remember(await tracker.repository(issue.repository), [issue])
            case RememberComment(issue, comment, deleted=True):
                await history.forget_comments(await tracker.repository(issue.repository), issue.number, [comment.id])
            case RememberComment(issue, comment):
                marks = list(marks_in_comments([comment], issue.repository))
                await history.remember(await tracker.repository(issue.repository), [issue], marks, comments=[comment])
            case ForgetIssue(ref):
                await history.forget(await tracker.repository(ref.repository), [ref.number])
        return self._job.done()

    async def _answer(self, trigger: Trigger) -> QueueItem:
        if (proposal := await self._stored()) is None:
            decision = await decide(self._lens, trigger, will_retry=self._will_retry)
            if (proposal := decision.proposal) is None:
                return self._job.done(decision.reason)
            await self._keep(proposal)
        last = await finish(self._lens, proposal)
        if plan := await plan_after(self._lens, last):
            # The job keeps the triage as its run, since that is what leads a later attempt back to the plan.
            return replace(self._after(plan, await self._lens.apply(plan)), run_id=proposal.run_id)
        return self._after(last.proposal, last.receipts)

    async def _write_approved(self, run_id: str) -> QueueItem:
        proposal = await self._lens.stored_proposal(run_id)
        receipts = await inbox.carry_out(self._lens, run_id)
        pairs = zip(proposal.effects, receipts, strict=True)
        if any(isinstance(effect, DispatchWorkflow) and receipt.outcome == "completed" for effect, receipt in pairs):
            await self._intake.jobs.submit([worker_job(run_id, proposal.subject)])
        # What is stale stays in the inbox, for a person to propose again or dismiss.
        return self._after(proposal, [each for each in receipts if each.cause != "conflict"])

    def _will_retry(self, error: IssueLensError) -> bool:
        return isinstance(error, RateLimited) or self._job.failed("", transient=error.transient).state != "parked"

    async def _record(self, merge: RecordMerge) -> QueueItem:
        if not self._intake.wants(Watch.of(merge.repository, "pushes")):
            raise Refused(f"{merge.repository} is not in ISSUELENS_MEMORY_REPOSITORIES any more.")
        request, requester = MemoryRequest(merge.repository, (merge.pull,)), Requester("event", merge.actor)
        update = partial(update_team_memory, self._lens, request, requester, can_wait=True)
        if (proposal := await self._stored()) is None:
            if allowances := self._lens.ports.allowances:
                await allowances.admit(self._job.id, merge.repository, "")
            proposal = (await update()).proposal
            await self._keep(proposal)
        outcome = await update(apply=True, stored=proposal)
        [finding] = outcome.report.findings
        if outcome.receipts or finding.status == "no-change":
            return self._after(outcome.proposal, outcome.receipts or ())
        afresh = replace(self._job, run_id="")
        if finding.status == "needs-review":
            return afresh.parked(f"It is for a person to record. {finding.reason}")
        return afresh.failed(finding.reason, transient=False)

    async def _stored(self) -> Proposal | None:
        return await self._lens.stored_proposal(self._job.run_id) if self._job.run_id else None

    async def _keep(self, proposal: Proposal) -> None:
        """Stores the run's id in the job. A half-written event can look answered, so a retry needs the id to finish."""
        self._job = replace(self._job, run_id=proposal.run_id)
        if proposal.effects:
            await self._intake.jobs.checkpoint(self._job)

    def _after(self, proposal: Proposal, receipts: Sequence[Receipt]) -> QueueItem:
        job = replace(self._job, run_id=proposal.run_id)
        failures = [receipt for receipt in receipts if receipt.failed]
        if not failures:
            return job.done()
        reason, causes = failures[0].message, {each.cause for each in failures}
        wait = max(each.retry_after or 0 for each in failures)
        unobservable = {effect.id for effect in proposal.effects if not effect.observable}
        if in_doubt := [each for each in failures if each.outcome == "unknown" and each.effect_id in unobservable]:
            return job.parked(in_doubt[0].message)
        if causes == {"conflict"}:  # stale, so it is proposed again
            return replace(job, run_id="").failed(reason, transient=True)
        if causes == {"rate_limited"}:
            return job.deferred(reason, wait)
        transient = any(each.transient or each.outcome == "unknown" for each in failures)
        return job.failed(reason, transient=transient, retry_after=wait)
