"""How a fix ends: in a draft, in nothing, or in what an earlier run left to do."""

from collections.abc import Sequence

import msgspec

from issuelens.application.job import Draft
from issuelens.application.roles.fix.attempt import FixAttempt
from issuelens.domain.clock import now
from issuelens.domain.effects import Effect
from issuelens.domain.effects.issue import PostComment
from issuelens.domain.errors import Conflict
from issuelens.domain.fix.publication import FIX_REPORT, publication, push_among
from issuelens.domain.fix.verification import FixReport
from issuelens.domain.runs import Event, proposal_in
from issuelens.domain.stamps import Stamp
from issuelens.domain.tracker.files import FileTree
from issuelens.domain.tracker.pull_requests import PullRequest

_NOT_FOUND = "No verified fix was found, so nothing was opened. "


def concluded(attempt: FixAttempt, base: FileTree, report: FixReport, answer: str) -> Draft:
    if not (report.outcome == "verified" and report.candidate and report.verification):
        return unverified(attempt, report, answer)
    effects = publication(
        attempt.job.issue,
        attempt.repository,
        attempt.project,
        attempt.correlation_id,
        base,
        report.candidate,
        report.verification,
        command=attempt.job.command,
        timestamp=int(now().timestamp()),
    )
    return _draft(attempt, answer, effects, report)


def unverified(attempt: FixAttempt, report: FixReport, why: str) -> Draft:
    answer = _NOT_FOUND + why.removeprefix(_NOT_FOUND)
    return _draft(attempt, answer, _reply(attempt, answer), report)


async def taken_up(attempt: FixAttempt, head: str, pull: PullRequest | None, logs: Sequence[Sequence[Event]]) -> Draft:
    """Finishes an earlier fix whose branch exists, by proposing again the writes that came with that branch."""
    left: Sequence[Effect] = ()
    for proposal in filter(None, map(proposal_in, logs)):
        push = push_among(proposal.effects)
        if push and await attempt.coding.git.sha_of(attempt.repository.name, push.commit) == head:
            left = proposal.effects
            break
    if not (pull or left):
        raise Conflict(
            f"The branch {attempt.branch} exists, but no run here made it; open a pull request or delete it."
        )
    answer = f"There is a draft already: #{pull.number}." if pull else f"The work on {attempt.branch} was resumed."
    reply = [msgspec.structs.replace(each, after="code" if left else None) for each in _reply(attempt, answer)]
    return _draft(attempt, answer, [*left, *reply], FixReport("exists", attempt.branch, url=pull.url if pull else ""))


def _reply(attempt: FixAttempt, answer: str) -> list[PostComment]:
    """Only a maintainer who asked on the issue is answered there."""
    job = attempt.job
    return [PostComment(job.issue, answer, Stamp(FIX_REPORT, command=job.command))] if job.command else []


def _draft(attempt: FixAttempt, answer: str, effects: Sequence[Effect], report: FixReport) -> Draft:
    candidate = report.candidate and msgspec.structs.replace(report.candidate, changes=())
    return Draft(
        answer=answer,
        effects=effects,
        report=msgspec.structs.replace(report, candidate=candidate),
        fingerprints={attempt.job.issue.key: attempt.state.issue.fingerprint},
    )
