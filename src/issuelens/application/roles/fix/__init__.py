"""The coding loop: scan, fix, verify, and publish a draft."""

from dataclasses import replace
from typing import Unpack

from msgspec import convert

from issuelens.application.job import IssueBriefing
from issuelens.application.lens import IssueLens
from issuelens.application.previews import RoleResult, preview_or_apply
from issuelens.application.roles.fix.job import FixJob, carry_out, fix_grant
from issuelens.application.roles.fix.research import ResearchJob
from issuelens.application.roles.fix.scan import ScanJob, scan_grant
from issuelens.application.run import Watcher
from issuelens.domain.effects.workflow import workflow_target
from issuelens.domain.fix.scan import ScanReport
from issuelens.domain.fix.verification import FixReport
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.refs import IssueRef
from issuelens.domain.sandbox.operator import Profile


async def pick_issue_to_fix(
    lens: IssueLens, repository: str, requester: Requester, *, apply: bool = False, watch: Watcher | None = None
) -> RoleResult[ScanReport]:
    job, grant = ScanJob(repository, guidance=requester.words), scan_grant(requester, repository)
    proposal, receipts = await preview_or_apply(lens, job, grant, apply, watch)
    return RoleResult(proposal, receipts, convert(proposal.report, ScanReport, str_keys=True))


async def fix_issue(
    lens: IssueLens,
    issue: IssueRef,
    requester: Requester,
    *,
    apply: bool = False,
    profile: Profile = "editor",
    here: bool = False,
    again: bool = False,
    watch: Watcher | None = None,
    **briefing: Unpack[IssueBriefing],
) -> RoleResult[FixReport]:
    """With `apply`, an earlier preview is reused if it was verified on the commit that is still current."""
    job = FixJob(issue, guidance=requester.words, command=requester.command, profile=profile, here=here, again=again)
    return await _run(lens, replace(job, **briefing), fix_grant(requester, issue), apply, watch)


async def research(
    lens: IssueLens,
    subject: IssueRef | str,
    question: str,
    requester: Requester,
    *,
    apply: bool = False,
    here: bool = False,
    again: bool = False,
    watch: Watcher | None = None,
) -> RoleResult[FixReport]:
    """About an issue, or a repository. Its only write, which needs `apply`, is to start the operator's worker."""
    job: FixJob | ResearchJob
    if isinstance(subject, str):
        job = ResearchJob(subject, guidance=question, here=here, again=again)
    else:
        job = FixJob(subject, guidance=question, profile="researcher", here=here, again=again)
    grant = Grant(requester, (job.subject.partition("#")[0],), ("workflow",), (workflow_target(subject),))
    return await _run(lens, job, grant, apply, watch)


async def _run(
    lens: IssueLens, job: FixJob | ResearchJob, grant: Grant, apply: bool, watch: Watcher | None
) -> RoleResult[FixReport]:
    if apply:
        proposal, receipts = await carry_out(lens, job, grant, watch=watch, cancel_if_stopped=True)
    else:
        proposal, receipts = await lens.propose(job, grant, watch=watch), None
    return RoleResult(proposal, receipts, convert(proposal.report, FixReport))
