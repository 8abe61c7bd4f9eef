"""The other place to run a job: a worker in GitHub Actions."""

import asyncio

import msgspec
from msgspec import Struct

from issuelens.application.roles.fix.attempt import FixAttempt
from issuelens.domain.effects import Effect
from issuelens.domain.effects.workflow import MAX_TASK_CHARACTERS, Delegation, WorkerRun
from issuelens.domain.errors import InvalidInput, InvalidResponse
from issuelens.domain.fix.verification import FixReport
from issuelens.domain.refs import same_name
from issuelens.domain.sandbox.operator import Actions, Profile
from issuelens.domain.text.digests import digest

MAX_RESULT_BYTES = 8 * 1024 * 1024


class WorkerResult(Struct, frozen=True):
    """The part that we read of what `issuelens fix --json` prints. Of its effects, only the patch is taken."""

    subject: str
    answer: str
    report: FixReport
    effects: tuple[Effect, ...]


def delegation_of(attempt: FixAttempt, actions: Actions, profile: Profile) -> Delegation:
    if len(attempt.job.guidance) > MAX_TASK_CHARACTERS:
        raise InvalidInput(f"A worker takes {MAX_TASK_CHARACTERS:,} characters of instructions; shorten them.")
    return Delegation(attempt.job.issue, actions.workflow, actions.ref, profile, digest(attempt.request, profile))


async def wait_for(attempt: FixAttempt, delegation: Delegation, run: WorkerRun) -> WorkerRun:
    """Until it is over, or until the job's own deadline."""
    told = ""
    while True:
        if told != (told := run.state):
            attempt.context.progress(f"Worker {run.state}: {run.url}")
        if run.is_over:
            return run
        await asyncio.sleep(attempt.coding.poll_seconds)
        run = await attempt.coding.workflows.latest(delegation) or run


async def result_of(attempt: FixAttempt, delegation: Delegation, run: WorkerRun) -> WorkerResult | None:
    if not (content := await attempt.coding.workflows.result(delegation, run.id, MAX_RESULT_BYTES)):
        return None
    try:
        result = msgspec.json.decode(content, type=WorkerResult)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise InvalidResponse(f"The result of {run.url} is malformed; check the worker, then add --again.") from None
    if not same_name(result.subject, str(delegation.issue)):
        raise InvalidResponse(f"The result of {run.url} is about another issue; check the worker, then add --again.")
    return result
