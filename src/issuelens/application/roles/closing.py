"""Puts the closing of one issue before a maintainer. The sweep and the follow-up both end here."""

from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from issuelens.application.context import Context
from issuelens.application.dockets import dockets_of, withdraw
from issuelens.application.exchange import Applied
from issuelens.application.job import Draft, IssueJob
from issuelens.application.lens import IssueLens
from issuelens.application.ports import Ports
from issuelens.application.reading.people import with_corrections
from issuelens.application.reading.snapshot import IssueSnapshot
from issuelens.application.reading.suggestions import is_overtaken, read_suggestions
from issuelens.application.run import Watcher
from issuelens.domain.clock import now
from issuelens.domain.effects.issue import ExpireSuggestion
from issuelens.domain.errors import IssueLensError
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.notify.layout import as_text
from issuelens.domain.proposals import CLOSING
from issuelens.domain.refs import IssueRef
from issuelens.domain.requester import UNATTENDED
from issuelens.domain.sweep.findings import Finding
from issuelens.domain.triage.candidates import rejected_originals

_STALE = "the issue has had new activity"


@dataclass(frozen=True)
class ClosingJob(IssueJob):
    role = CLOSING
    finding: Finding

    async def draft(self, context: Context) -> Draft:
        snapshot, finding = await self.open(context), self.finding
        context.set_title(snapshot.state.issue.title)
        if objection := await objection_to_closing(context.ports, snapshot, finding, context.grant.requester):
            return Draft(answer=f"Closing {self.issue} is not proposed: {objection}.")
        close, comment = finding.effects(self.issue, snapshot.state.issue.activity)
        # Always held, even after a command: whoever gave the command has not seen this issue.
        return Draft(answer=as_text(finding.why), effects=[replace(close, for_review=True), comment], report=finding)


async def objection_to_closing(
    ports: Ports, snapshot: IssueSnapshot, finding: Finding, requester: Requester
) -> str | None:
    issue = snapshot.state.issue
    suggestions = await read_suggestions(ports.tracker, issue.ref) if snapshot.policy.config.suggestions else None
    state = replace(await with_corrections(ports, issue.ref, snapshot.state), suggestions=suggestions)
    close, comment = finding.effects(issue.ref, issue.activity)
    if objection := "it is locked" if issue.locked else close.objection(state, requester):
        return objection
    if issue.updated_at > finding.updated_at:
        return "it has had new activity"
    disliked = [each.comment.id for each in state.ours() if each.comment.thumbs_down]
    if rejected_originals(state, disliked).intersection(comment.stamp.originals):
        return "a person has rejected that original before"
    return None


async def propose_closing(
    lens: IssueLens,
    repository: str,
    finding: Finding,
    requester: Requester,
    *,
    apply: bool,
    snapshot: IssueSnapshot | None = None,
    watch: Watcher | None = None,
) -> Applied:
    """Applying it only puts it into the inbox."""
    issue = IssueRef(repository, finding.number)
    grant = Grant.on_issue(requester, issue, ("close", "comment"))
    proposal = await lens.propose(ClosingJob(issue, finding, snapshot=snapshot), grant, watch=watch)
    return Applied(proposal, await lens.apply(proposal, watch=watch) if apply else [])


async def was_put_to_a_maintainer(lens: IssueLens, repository: str, finding: Finding) -> bool:
    """Whether it waits in the inbox, or was dismissed from there, and nothing has happened on the issue since."""
    runs = await lens.ports.runs.recent(subject=str(IssueRef(repository, finding.number)), role=CLOSING)
    for docket in await dockets_of(lens.ports.runs, runs):
        earlier = docket.proposal.report_as(Finding)
        is_current = earlier and earlier.updated_at >= finding.updated_at and earlier.original == finding.original
        if docket.was_held and is_current:
            return True
    return False


@dataclass(frozen=True)
class ExpiryJob(IssueJob):
    role = "expiry"
    suggestion_id: int

    async def draft(self, context: Context) -> Draft:
        context.set_title((await self.open(context)).state.issue.title)
        expiry = ExpireSuggestion(self.issue, self.suggestion_id, "close it", reason=_STALE)
        return Draft(answer=f"The suggestion to close {self.issue} is stale: {_STALE}.", effects=[expiry])


async def expire_stale_closing(lens: IssueLens, snapshot: IssueSnapshot, watch: Watcher | None) -> None:
    """The inbox refuses a stale closing by itself, but on GitHub one click would still approve it."""
    ports, state, ref = lens.ports, snapshot.state, snapshot.state.issue.ref
    if not snapshot.policy.config.suggestions:
        return
    with suppress(IssueLensError):  # the event has other work to do, and the next one tries again
        for each in await ports.tracker.suggestions(ref) or ():
            is_ours = each.change.action == "close_issue" and each.author and state.is_us(each.author)
            if is_ours and each.state == "pending" and await is_overtaken(ports.tracker, ref, each, now()):
                # First, or the inbox would take the dismissal for a maintainer's.
                held = await ports.runs.recent(subject=str(ref), status="held", role=CLOSING)
                for docket in await dockets_of(ports.runs, held):
                    await withdraw(ports, docket, docket.undecided, "IssueLens", _STALE)
                job, grant = ExpiryJob(ref, each.id, snapshot=snapshot), Grant.on_issue(UNATTENDED, ref, ["dismiss"])
                await lens.apply(await lens.propose(job, grant, watch=watch), watch=watch)
