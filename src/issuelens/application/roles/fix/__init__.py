"""The coding loop: scan, fix, verify, and publish a draft."""

from msgspec import convert

from issuelens.application.lens import IssueLens
from issuelens.application.previews import RoleResult, preview_or_apply
from issuelens.application.roles.fix.job import FixJob, carry_out, fix_enabled, fix_grant
from issuelens.application.roles.fix.scan import ScanJob, scan_grant
from issuelens.application.run import Watcher
from issuelens.domain.fix.scan import ScanReport
from issuelens.domain.fix.verification import FixReport
from issuelens.domain.grants import Requester
from issuelens.domain.refs import IssueRef
from issuelens.domain.sandbox.operator import Profile

__all__ = ["FixJob", "ScanJob", "carry_out", "fix_enabled", "fix_grant", "fix_issue", "pick_issue_to_fix", "scan_grant"]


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
) -> RoleResult[FixReport]:
    """The job takes up its own preview, which is good only for the commit that it was verified on."""
    job = FixJob(issue, guidance=requester.words, profile=profile, here=here, again=again)
    grant = fix_grant(requester, issue)
    if apply:
        proposal, receipts = await carry_out(lens, job, grant, watch=watch, cancel_if_stopped=True)
    else:
        proposal, receipts = await lens.propose(job, grant, watch=watch), None
    return RoleResult(proposal, receipts, convert(proposal.report, FixReport))
