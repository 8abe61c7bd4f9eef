"""The job behind each command, wherever it was given."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from issuelens.application.exchange import Applied
from issuelens.application.job import IssueJob
from issuelens.application.lens import IssueLens
from issuelens.application.reading.snapshot import IssueSnapshot
from issuelens.application.roles.acknowledge import acknowledged
from issuelens.application.roles.fix.job import FixJob, carry_out, fix_enabled, fix_grant
from issuelens.application.roles.plain import PLAIN_ROLES, apply_plain
from issuelens.application.roles.plan import PLAN_KINDS, PlanJob
from issuelens.application.roles.triage import TRIAGE_KINDS, TriageJob
from issuelens.application.run import Watcher
from issuelens.application.streaming import AnswerListener
from issuelens.domain.attachments import Attachment, EarlierAnswer
from issuelens.domain.chat.commands import CommandName
from issuelens.domain.errors import Refused
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import IssueRef, parse_issue


def require_available(lens: IssueLens, name: CommandName, issue: IssueRef) -> None:
    if name == "go" and not fix_enabled(lens.ports, issue.repository):
        raise Refused("`go` is reserved, and does nothing until the operator enables it for this repository")
    if name in ("plan", "replan", "go"):
        lens.ports.model_for(f"`{name}`")


async def propose_command(
    lens: IssueLens,
    name: CommandName,
    issue: IssueRef,
    requester: Requester,
    *,
    comment_id: int | None = None,
    guidance: str = "",
    attachments: Sequence[Attachment] = (),
    earlier: Sequence[EarlierAnswer] = (),
    snapshot: IssueSnapshot | None = None,
    watch: Watcher | None = None,
    preview: bool = False,
    on_answer: AnswerListener | None = None,
    plan_wanted: bool = False,
) -> Proposal:
    """The words beside a command guide its job, and never change its grant. A `preview` gets no eyes."""
    require_available(lens, name, issue)
    job, grant = _job_for(name, issue, requester)
    job = replace(job, guidance=guidance or job.guidance, attachments=attachments, earlier=earlier, snapshot=snapshot)
    job = replace(job, on_answer=on_answer, is_preview=preview)
    job = replace(job, plan_wanted=plan_wanted) if isinstance(job, TriageJob) else job
    is_silent = preview or not grant.kinds
    async with nullcontext() if is_silent else acknowledged(lens, issue, requester, comment_id, watch, snapshot):
        return await lens.propose(job, grant, watch=watch)


async def finish(lens: IssueLens, proposal: Proposal, *, watch: Watcher | None = None) -> list[Applied]:
    """`apply`, and for a fix that was handed to a workflow, the second round that collects it."""
    if proposal.role in PLAIN_ROLES:
        return [Applied(proposal, await apply_plain(lens, proposal, watch))]
    if proposal.role != FixJob.role:
        return [Applied(proposal, await lens.apply(proposal, watch=watch))]
    job = _fix_job(parse_issue(proposal.subject), proposal.grant.requester)
    return [Applied(*await carry_out(lens, job, proposal.grant, watch=watch, stored=proposal))]


def _job_for(name: CommandName, issue: IssueRef, requester: Requester) -> tuple[IssueJob, Grant]:
    if name == "go":
        return _fix_job(issue, requester), fix_grant(requester, issue)
    role, kinds = (PlanJob, PLAN_KINDS) if name in ("plan", "replan") else (TriageJob, TRIAGE_KINDS)
    if name == "duplicates":  # in a comment, a reply is the only way to answer
        kinds = ("comment",) if marker(requester) else ()
    return role(issue, guidance=requester.words, command=marker(requester)), Grant.on_issue(requester, issue, kinds)


def _fix_job(issue: IssueRef, requester: Requester) -> FixJob:
    return FixJob(issue, guidance=requester.words, command=marker(requester))


def marker(requester: Requester) -> str:
    """Only a command in a comment leaves one."""
    return requester.occasion if requester.origin == "command" else ""
