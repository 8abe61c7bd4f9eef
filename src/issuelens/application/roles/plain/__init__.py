"""Plain commands, which code carries out with no model."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from issuelens.application.dockets import docket_of, withdraw
from issuelens.application.history.own_writes import mark_of
from issuelens.application.lens import IssueLens
from issuelens.application.reading.snapshot import IssueSnapshot
from issuelens.application.roles.plain import edits
from issuelens.application.roles.plain.earlier import ApplyJob, EarlierRun, UndoLastJob
from issuelens.application.roles.plain.job import HelpJob, PlainJob
from issuelens.application.run import Watcher
from issuelens.application.undo import stop
from issuelens.domain.chat.commands import Command
from issuelens.domain.clock import now
from issuelens.domain.effects.base import EffectKind, Receipt
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.proposals import UNDO, Proposal, Review
from issuelens.domain.refs import IssueRef
from issuelens.domain.text.restraint import kinds_allowed
from issuelens.domain.tracker.issues import Comment

PLAIN_ROLES = (PlainJob.role, ApplyJob.role, UndoLastJob.role)
_EDITS: dict[str, type[edits.EditJob]] = {
    "label": edits.LabelJob,
    "unlabel": edits.UnlabelJob,
    "assign": edits.AssignJob,
    "unassign": edits.UnassignJob,
    "type": edits.TypeJob,
    "duplicate": edits.DuplicateJob,
    "needs-info": edits.NeedsInfoJob,
    "close": edits.CloseJob,
}


async def propose_plain(
    lens: IssueLens,
    command: Command,
    issue: IssueRef,
    requester: Requester,
    *,
    comment: Comment | None = None,
    snapshot: IssueSnapshot | None = None,
    previews: Collection[str] = (),
    watch: Watcher | None = None,
) -> Proposal:
    names = command.names_for(requester.login)
    job: PlainJob
    match command.name:
        case "apply":
            job = ApplyJob(issue, previews)
        case "undo":
            job = UndoLastJob(issue)
        case "help":
            job = HelpJob(issue, command.refusal)
        case name:
            job = _EDITS[name](issue, names)
    job = replace(job, command=requester.occasion if comment else "", comment=comment, snapshot=snapshot)
    marks: tuple[EffectKind, ...] = ("comment", "react") if comment else ()
    grant = Grant.on_issue(requester.naming(names), issue, dict.fromkeys([*job.kinds, *marks]))
    return await lens.propose(job, grant, watch=watch)


async def apply_plain(lens: IssueLens, proposal: Proposal, watch: Watcher | None) -> list[Receipt]:
    """The maintainer chose each write, so the command is their approval too."""
    by, earlier = proposal.grant.requester.login, proposal.report_as(EarlierRun)
    if earlier and proposal.effects and proposal.role == UNDO:
        await stop(lens, earlier.acts_on, by)
    receipts = await lens.apply(proposal, review=Review(by, tuple(each.id for each in proposal.effects)), watch=watch)
    if proposal.role != UNDO:
        await _teach(lens, proposal, receipts)
    if earlier and proposal.role == ApplyJob.role:
        done = {
            each.summary
            for each, receipt in zip(proposal.effects, receipts, strict=True)
            if receipt.outcome == "completed"
        }
        docket = await docket_of(lens.ports.runs, earlier.acts_on)
        taken = [each for each in docket.unwritten if docket.versions[each].summary in done]
        await withdraw(lens.ports, docket, taken, by, f"run {proposal.run_id} wrote it")
    return receipts


async def _teach(lens: IssueLens, proposal: Proposal, receipts: Sequence[Receipt]) -> None:
    """Tells history that a maintainer chose these writes, although GitHub records them under our name."""
    written = (effect for effect, receipt in zip(proposal.effects, receipts, strict=True) if receipt.changed)
    if marks := [mark for effect in written if (mark := mark_of(effect, now(), "maintainer"))]:
        await lens.ports.history.remember_own_writes(proposal.repository, marks)


def can_be_marked(state: IssueState, requester: Requester) -> bool:
    return "react" not in state.limits.disable and bool(kinds_allowed(requester.words, ["react"]))
