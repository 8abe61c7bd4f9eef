"""From an event to a proposal, or to the reason for doing nothing."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import timedelta
from itertools import compress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from issuelens.application.commands import propose_command, require_available
from issuelens.application.concurrency import all_of
from issuelens.application.events.issue_loop.failing import ReportFailureJob, report_failure
from issuelens.application.events.issue_loop.judging import JudgeEventJob
from issuelens.application.exchange import Applied
from issuelens.application.lens import IssueLens
from issuelens.application.reading.people import is_maintainer
from issuelens.application.reading.snapshot import IssueSnapshot, read_snapshot
from issuelens.application.roles.acknowledge import AcknowledgeJob
from issuelens.application.roles.closing import expire_stale_closing
from issuelens.application.roles.follow_up import propose_after_answer
from issuelens.application.roles.plain import can_be_marked, propose_plain
from issuelens.application.roles.plan import plan_issue
from issuelens.application.run import Watcher
from issuelens.domain.chat.commands import MENTION, CommandName
from issuelens.domain.clock import now
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.errors import IssueLensError, Misconfigured, Refused, Unauthenticated
from issuelens.domain.events.rules import EventWork, LoopVerdict, comment_of, has_plan, route
from issuelens.domain.events.trigger import Trigger
from issuelens.domain.follow_up.waiting import wait_in
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import IssueRef, parse_issue
from issuelens.domain.runs import RunStatus, proposal_in
from issuelens.domain.text.redaction import redact
from issuelens.domain.triage.report import TriageReport

COMMANDS_EXPIRE_AFTER = timedelta(days=3)
"""GitHub redelivers events for this long. An older command that nobody answered is ignored."""
_RUNS_SEARCHED = 30


class Decision(Struct, frozen=True):
    proposal: Proposal | None = None
    reason: str = ""
    """Why there is no proposal."""


async def decide(
    lens: IssueLens,
    trigger: Trigger,
    *,
    watch: Watcher | None = None,
    will_retry: Callable[[IssueLensError], bool] = lambda _: False,
) -> Decision:
    """A repeated event gets the first one's unfinished proposal, with no model call.

    It writes only the eyes, the dismissal of a stale closing, and the reply to a command that failed, unless the
    caller `will_retry` it.
    """
    try:
        if reason := trigger.reason_to_ignore:
            raise Refused(reason)
        snapshot = await _read(lens, trigger.issue)
        repository, state = snapshot.repository, snapshot.state
        if trigger.event_action != "opened":
            await expire_stale_closing(lens, snapshot, watch)
        by_maintainer = await _is_by_maintainer(lens, trigger, state)
        wait = wait_in(state, snapshot.policy.config.follow_up)
        # In a thread: a comment that is crafted to be slow to parse must not stall other requests.
        work = await asyncio.to_thread(
            route, trigger, repository, state, by_maintainer=by_maintainer, wait=wait, has_model=bool(lens.ports.model)
        )
        # A second delivery waits here, and then finds the first one's run.
        occasion = work.requester.occasion
        async with lens.ports.turns.lease(f"{state.issue.ref.key} {occasion}") if occasion else nullcontext():
            try:
                return Decision(await _propose(lens, trigger, snapshot, work, watch))
            except IssueLensError as error:
                if work.requester.origin == "command" and not (isinstance(error, Refused) or will_retry(error)):
                    await report_failure(lens, state.issue.ref, _redacted(lens, work.requester), error, watch)
                raise
    except Refused as refusal:
        return Decision(reason=str(refusal))


async def plan_after(lens: IssueLens, done: Applied, *, watch: Watcher | None = None) -> Proposal | None:
    """The plan that follows an event's triage, if a person asked for one. A repeat gets the same proposal."""
    requester, report = done.proposal.grant.requester, done.proposal.report_as(TriageReport)
    if requester.origin != "event" or not (report and report.plan_wanted) or any(each.failed for each in done.receipts):
        return None
    issue = parse_issue(done.proposal.subject)
    requester = replace(requester, occasion=requester.occasion and f"{requester.occasion}:plan")
    async with lens.ports.turns.lease(f"{issue.key} {requester.occasion}"):
        snapshot = await _read(lens, issue)
        state = snapshot.state
        match await _earlier_run(lens, issue, requester):
            case (_, "completed"):
                return None
            case (earlier, _) if not earlier.staleness(issue.key, state.issue):
                return earlier
        if has_plan(state) or state.issue.state == "closed" or state.issue.locked:
            return None
        return (await plan_issue(lens, issue, requester, watch=watch, snapshot=snapshot)).proposal


async def unanswered_commands(lens: IssueLens, issue: IssueRef) -> list[Trigger]:
    """An event for each recent, valid command whose answer is not all there, oldest first."""
    try:
        snapshot = await _read(lens, issue)
    except Refused:
        return []
    repository, state = snapshot.repository, snapshot.state
    triggers = [
        Trigger.for_comment(issue, comment)
        for comment in state.timeline.comments
        if MENTION in comment.body and now() - comment.created_at < COMMANDS_EXPIRE_AFTER
    ]
    by_maintainers = await all_of(_is_by_maintainer(lens, trigger, state) for trigger in triggers)
    unanswered = []
    for trigger in compress(triggers, by_maintainers):  # others' comments go unparsed
        with suppress(Refused, Misconfigured):
            work = route(trigger, repository, state, by_maintainer=True)
            # A plain command that we cannot mark with eyes would be carried out again on every event.
            if work.plain and (not can_be_marked(state, work.requester) or await _is_marked(lens, work, state)):
                continue
            if work.name:
                require_available(lens, work.name, issue)
                unanswered.append(trigger)
    return unanswered


async def _is_marked(lens: IssueLens, work: EventWork, state: IssueState) -> bool:
    """Whether a plain command has been carried out, which our eyes reaction on it shows."""
    reactions = await lens.ports.tracker.reactions(state.issue.ref, work.comment_id)
    return any(each.content == "eyes" and state.is_us(each.user) for each in reactions)


async def _read(lens: IssueLens, issue: IssueRef) -> IssueSnapshot:
    _require_served(lens, issue.repository)
    snapshot = await read_snapshot(lens.ports.tracker, issue)
    _require_served(lens, snapshot.repository.name)  # which differs after a rename
    if snapshot.state.identity is None:
        raise Unauthenticated("Answering an event needs credentials; set GH_TOKEN or configure the GitHub App.")
    return snapshot


def _require_served(lens: IssueLens, repository: str) -> None:
    if not lens.options.may_write_to(repository):
        raise Refused(f"{repository} is not in ISSUELENS_REPOSITORIES")


async def _is_by_maintainer(lens: IssueLens, trigger: Trigger, state: IssueState) -> bool:
    comment, in_event = comment_of(trigger, state), trigger.comment_author_association
    return comment is not None and await is_maintainer(
        lens.ports.tracker, state.issue.repository, comment.author, in_event, comment.association
    )


async def _propose(
    lens: IssueLens, trigger: Trigger, snapshot: IssueSnapshot, work: EventWork, watch: Watcher | None
) -> Proposal:
    state, issue = snapshot.state, snapshot.state.issue.ref
    requester = _redacted(lens, work.requester)
    judgement = None
    match await _earlier_run(lens, issue, requester):
        case (earlier, _) if earlier.role == JudgeEventJob.role:
            judgement = earlier
        case (_, "completed"):
            raise Refused("this event has been handled")
        case (earlier, _) if not earlier.staleness(issue.key, state.issue):
            return earlier
    if work.plain:
        if await _is_marked(lens, work, state):
            raise Refused("the command has been answered")
        comment = comment_of(trigger, state)
        return await propose_plain(lens, work.plain, issue, requester, comment=comment, snapshot=snapshot, watch=watch)
    if allowances := lens.ports.allowances:
        # A maintainer's command or manual run counts for the repository alone.
        commanded = requester.origin == "command"
        author = "" if commanded or trigger.is_manual else requester.login
        cause = state.issue if trigger.event_action == "opened" else comment_of(trigger, state)
        occasion = f"{issue.key} {requester.occasion or now()}"
        await allowances.admit(occasion, issue.repository, author, commanded=commanded, cause=cause)
    if work.ends:
        return await propose_after_answer(lens, snapshot, work.ends, requester, watch)
    name, plan_wanted = work.name, False
    if name is None:
        job, grant = JudgeEventJob(issue, trigger, state), Grant.on_issue(requester, issue, ())
        name, plan_wanted = _chosen_in(judgement or await lens.propose(job, grant, watch=watch))
    fresh = snapshot if work.name else None  # the issue may have changed while the model judged
    return await propose_command(
        lens, name, issue, requester, comment_id=work.comment_id, snapshot=fresh, watch=watch, plan_wanted=plan_wanted
    )


def _redacted(lens: IssueLens, requester: Requester) -> Requester:
    return replace(requester, words=redact(requester.words, lens.options.secrets))


def _chosen_in(judgement: Proposal) -> tuple[CommandName, bool]:
    """The job, and whether a plan is to follow it."""
    verdict = msgspec.convert(judgement.report, LoopVerdict)
    if verdict.action == "none":
        raise Refused(verdict.reason or "there is nothing new")
    return ("triage", True) if verdict.action == "triage_and_plan" else (verdict.action, False)


async def _earlier_run(lens: IssueLens, issue: IssueRef, requester: Requester) -> tuple[Proposal, RunStatus] | None:
    """The latest proposal made for this same event or command, with its run's status."""
    if not requester.occasion:
        return None
    for run in await lens.ports.runs.recent(subject=str(issue), limit=_RUNS_SEARCHED):
        if run.origin == requester.origin and run.role not in (AcknowledgeJob.role, ReportFailureJob.role):
            proposal = proposal_in(await lens.ports.runs.events(run.id))
            if proposal and proposal.grant.requester.occasion == requester.occasion:
                return proposal, run.status
    return None
