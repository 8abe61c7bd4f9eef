"""Runs a fix or a research job on a worker in GitHub Actions, instead of on this machine."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

import msgspec
from msgspec import Struct

from issuelens.application.asking import ask
from issuelens.application.context import Context
from issuelens.application.job import Draft, Job
from issuelens.application.roles.fix.worksite import Worksite
from issuelens.domain.effects import Effect
from issuelens.domain.effects.workflow import MAX_TASK_CHARACTERS, Delegation, DispatchWorkflow, WorkerRun
from issuelens.domain.errors import Conflict, InvalidInput, InvalidResponse
from issuelens.domain.fix.verification import FixReport
from issuelens.domain.refs import same_name
from issuelens.domain.text.restraint import QuotedLimits

MAX_RESULT_BYTES = 8 * 1024 * 1024
_MAX_ANSWER_CHARACTERS = 20_000


class WorkerResult(Struct, frozen=True):
    """What we read of a worker's `issuelens fix --json`. We take its patch, and none of its other writes."""

    subject: str
    answer: str
    report: FixReport
    effects: tuple[Effect, ...]


class LimitsVerdict(Struct, frozen=True):
    limits: QuotedLimits = ()


async def heed_request(context: Context, job: Job) -> None:
    """Starting a worker is itself a write, so a limit that only a model can read must be read before it."""
    if context.ports.model and re.search(r"\w", words := context.grant.requester.words):
        request = replace(job, guidance=words, attachments=(), earlier=())
        context.restrain((await ask(context, request, LimitsVerdict, [], prompts=["limits"])).limits)


@dataclass(frozen=True)
class Worker:
    site: Worksite
    delegation: Delegation

    async def draft(
        self, collect: Callable[[WorkerResult, str], Awaitable[Draft]], *, dispatched: bool, again: bool
    ) -> Draft:
        """If a worker has run this job, passes its result and URL to `collect`. Otherwise proposes starting one."""
        task = self.site.job.guidance
        if len(task) > MAX_TASK_CHARACTERS:
            raise InvalidInput(f"A worker takes {MAX_TASK_CHARACTERS:,} characters of instructions; shorten them.")
        run = await self.site.coding.workflows.latest(self.delegation)
        if run is None and dispatched:
            raise Conflict(f"{self.delegation.subject} has changed since its worker started; run it again.")
        if run and (dispatched or not run.is_over):
            run = await self._wait_for(run)
            return await collect(await self._result_of(run), run.url)
        if run and run.state == "completed" and not again:
            # An earlier result is reused only if it still verifies. Otherwise start again, as `go` has no --again.
            earlier = await collect(await self._result_of(run), run.url)
            if not (isinstance(earlier.report, FixReport) and earlier.report.outcome == "unverified"):
                return earlier
        dispatch = DispatchWorkflow(self.delegation, run.id if run else 0, task)
        may_start = "workflow" in self.site.context.grant.kinds
        answer = "The job goes to GitHub Actions." if may_start else "The request rules out starting a worker."
        return Draft(answer=answer, effects=[dispatch], report=FixReport("delegated"))

    async def _wait_for(self, run: WorkerRun) -> WorkerRun:
        """Polls until the worker's run ends. The job's own deadline limits the wait."""
        told, coding = "", self.site.coding
        while True:
            if told != (told := run.state):
                self.site.context.progress(f"Worker {run.state}: {run.url}")
            if run.is_over:
                return run
            await asyncio.sleep(coding.poll_seconds)
            run = await coding.workflows.latest(self.delegation) or run

    async def _result_of(self, run: WorkerRun) -> WorkerResult:
        subject = str(self.delegation.subject)
        if not (content := await self.site.coding.workflows.result(self.delegation, run.id, MAX_RESULT_BYTES)):
            ending = "left no result" if run.state == "completed" else f"ended as {run.state}"
            return WorkerResult(subject, f"The worker {ending}: {run.url}", FixReport("unverified"), ())
        try:
            result = msgspec.json.decode(content, type=WorkerResult)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise InvalidResponse(
                f"The result of {run.url} is malformed; check the worker, then add --again."
            ) from None
        if not same_name(result.subject, subject):
            raise InvalidResponse(
                f"The result of {run.url} is about another issue; check the worker, then add --again."
            )
        return msgspec.structs.replace(result, answer=result.answer[:_MAX_ANSWER_CHARACTERS])


async def findings(result: WorkerResult, url: str) -> Draft:
    """A researcher's answer needs no verification, since nothing is published."""
    outcome = result.report.outcome
    return Draft(
        answer=result.answer, report=FixReport("unverified" if outcome == "unverified" else "researched", url=url)
    )
