"""The follow-up role: what is due on the issues that wait for their reporter, and what follows an answer."""

import dataclasses
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import compress

from msgspec.structs import replace

from issuelens.application.concurrency import all_of
from issuelens.application.context import Context
from issuelens.application.dockets import dockets_of
from issuelens.application.exchange import Applied
from issuelens.application.job import Draft, IssueJob
from issuelens.application.lens import IssueLens
from issuelens.application.reading.edits import edited_by_reporter
from issuelens.application.reading.paging import items
from issuelens.application.reading.policy import load_policy
from issuelens.application.reading.snapshot import IssueSnapshot, read_snapshot
from issuelens.application.roles.closing import objection_to_closing, propose_closing, was_put_to_a_maintainer
from issuelens.application.roles.triage import TRIAGE_KINDS, TriageJob
from issuelens.application.run import Watcher
from issuelens.domain.attention.report import duration
from issuelens.domain.clock import now
from issuelens.domain.effects.issue import EndWaiting, PostComment
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.errors import Conflict, InvalidInput, InvalidResponse, IssueLensError, LimitExceeded, NotFound
from issuelens.domain.follow_up.waiting import REMINDER_TEXT, Wait, wait_in
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.policy import Config, FollowUp
from issuelens.domain.proposals import CLOSING, Proposal
from issuelens.domain.refs import has_name
from issuelens.domain.sweep.abandoned import unanswered_label
from issuelens.domain.sweep.findings import Finding
from issuelens.domain.tracker.issues import Issue
from issuelens.ports.tracker import IssueReader

MOST_IN_A_ROUND = 30
"""So that turning the loop on over an old backlog does not flood anyone. The next round goes on."""
_READ_AT_ONCE = 4


@dataclass(frozen=True)
class AnsweredJob(TriageJob):
    label: str

    async def draft(self, context: Context) -> Draft:
        triage = await super().draft(context)
        end = EndWaiting(self.issue, self.label, reason="the reporter has answered")
        return dataclasses.replace(triage, effects=[end, *triage.effects])


async def propose_after_answer(
    lens: IssueLens, snapshot: IssueSnapshot, wait: Wait, requester: Requester, watch: Watcher | None = None
) -> Proposal:
    issue = snapshot.state.issue.ref
    grant = Grant.on_issue(requester, issue, (*TRIAGE_KINDS, "end_waiting"))
    return await lens.propose(AnsweredJob(issue, wait.label, snapshot=snapshot), grant, watch=watch)


@dataclass
class FollowUpResult:
    label: str | None
    """None if the loop is off."""
    waiting: int = 0
    steps: list[Applied] = field(default_factory=list)
    """In a preview they have no receipts."""
    errors: list[str] = field(default_factory=list)

    @property
    def is_full(self) -> bool:
        """Proposed closings do not count: they notify nobody, and a runner proposes them again in every round."""
        return sum(each.proposal.role != CLOSING for each in self.steps) >= MOST_IN_A_ROUND

    @property
    def summary(self) -> str:
        if not self.label:
            return "The loop for missing information is off; name a label as `follow_up.label` in policy."
        more = " The rest is left to the next round." if self.is_full else ""
        return f"Open issues labelled {self.label}: {self.waiting:,}. Something was due on {len(self.steps):,}.{more}"


@dataclass(frozen=True)
class ReminderJob(IssueJob):
    role = "reminder"
    wait: Wait = field(repr=False)

    async def draft(self, context: Context) -> Draft:
        issue = (await self.open(context)).state.issue
        context.set_title(issue.title)
        why = f"it has waited for {duration(now() - self.wait.since)}"
        reminder = PostComment(self.issue, REMINDER_TEXT, self.wait.reminder_stamp, reason=why)
        return Draft(
            answer=f"A reminder is due: {why}.", effects=[reminder], fingerprints={self.issue.key: issue.activity}
        )


async def follow_up(
    lens: IssueLens, repository: str, requester: Requester, *, apply: bool = False, watch: Watcher | None = None
) -> FollowUpResult:
    """Reminds, proposes closing, and acts on replies whose event was missed. Safe to repeat."""
    tracker = lens.ports.tracker
    policy = await load_policy(tracker, repository)
    result = FollowUpResult(policy.config.follow_up.label)
    if not result.label or (home := await tracker.repository(repository)).archived:
        return result
    waiting = [
        each
        async for each in items(partial(tracker.list_issues, home.name, state="open"))
        if has_name(each.labels, result.label) and not (each.is_pull_request or each.locked)
        if not policy.limits.reason_to_skip(each)
    ]
    result.waiting = len(waiting)
    async for issue in _with_something_due(tracker, waiting, policy.config):
        try:
            if step := await _step(lens, await read_snapshot(tracker, issue.ref, home), requester, apply, watch):
                result.steps.append(step)
        except (Conflict, InvalidInput, InvalidResponse, LimitExceeded, NotFound) as error:
            result.errors.append(f"{issue.ref}: {error}")
        if result.is_full:
            break
    return result


async def _with_something_due(tracker: IssueReader, waiting: Sequence[Issue], config: Config) -> AsyncIterator[Issue]:
    """On most, nothing is. Their timelines tell that, at a fraction of the requests that a snapshot takes."""
    identity = await tracker.identity()

    async def may_be_due(issue: Issue) -> bool:
        with suppress(IssueLensError):  # the full read meets it again, and reports it
            state = IssueState(issue, await tracker.timeline(issue.ref), (), config.limits, identity)
            wait = await _read_wait(tracker, state, config.follow_up)
            return bool(wait and wait.due(config.follow_up, now()))
        return True

    for start in range(0, len(waiting), _READ_AT_ONCE):
        some = waiting[start : start + _READ_AT_ONCE]
        for issue in compress(some, await all_of(map(may_be_due, some))):
            yield issue


async def _read_wait(tracker: IssueReader, state: IssueState, policy: FollowUp) -> Wait | None:
    wait = wait_in(state, policy)
    return wait and replace(wait, edited_at=await edited_by_reporter(tracker, state.issue, wait.labelled_at))


async def _step(
    lens: IssueLens, snapshot: IssueSnapshot, requester: Requester, apply: bool, watch: Watcher | None
) -> Applied | None:
    policy, issue = snapshot.policy.config.follow_up, snapshot.state.issue
    if (wait := await _read_wait(lens.ports.tracker, snapshot.state, policy)) is None:
        return None
    proposal: Proposal
    match wait.due(policy, now()):
        case "closing":
            return await _closing(lens, snapshot, wait, requester, apply, watch)
        case "triage" if not await _was_tried(lens, wait, AnsweredJob.role):
            proposal = await propose_after_answer(lens, snapshot, wait, requester, watch)
        case "reminder" if not await _was_tried(lens, wait, ReminderJob.role):
            grant = Grant.on_issue(requester, issue.ref, ["comment"])
            proposal = await lens.propose(ReminderJob(issue.ref, wait, snapshot=snapshot), grant, watch=watch)
        case _:
            return None
    return Applied(proposal, await lens.apply(proposal, watch=watch) if apply else [])


async def _closing(
    lens: IssueLens, snapshot: IssueSnapshot, wait: Wait, requester: Requester, apply: bool, watch: Watcher | None
) -> Applied | None:
    issue = snapshot.state.issue
    why = unanswered_label(issue, wait.label, now() - wait.since)
    if wait.bystanders:
        why += f" First read what others have written since: {', '.join(wait.bystanders[:5])}."
    finding = Finding.about(issue, "abandoned", why)
    if "close" in snapshot.state.limits.disable or await objection_to_closing(lens.ports, snapshot, finding, requester):
        return None
    if await was_put_to_a_maintainer(lens, issue.repository, finding):
        return None
    return await propose_closing(
        lens, issue.repository, finding, requester, apply=apply, snapshot=snapshot, watch=watch
    )


async def _was_tried(lens: IssueLens, wait: Wait, role: str) -> bool:
    """Whether our log shows an earlier try. One that was held or rejected leaves no trace on GitHub."""
    since = wait.answered_at or wait.labelled_at
    runs = await lens.ports.runs.recent(subject=str(wait.state.issue.ref), role=role)
    recent = [each for each in runs if each.started_at >= since]
    return any(
        (receipt := docket.receipts.get(effect.id)) and not receipt.failed
        for docket in await dockets_of(lens.ports.runs, recent)
        for effect in docket.proposal.effects[:1]
        if role == ReminderJob.role or effect.kind == "end_waiting"
    )
