"""`issuelens fix`."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from issuelens.application.roles.fix import FixJob, ScanJob, carry_out, fix_grant, scan_grant
from issuelens.domain.effects.base import Receipt
from issuelens.domain.errors import InvalidInput
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import IssueRef, parse_issue, parse_repository
from issuelens.domain.sandbox.operator import Profile
from issuelens.entrypoints.cli.output import exit_code, outcome_json, say, show_json, show_progress, show_proposal
from issuelens.entrypoints.cli.shared import DEFAULTS, Apply, Common, Instructions, argument, at_the_terminal
from issuelens.entrypoints.container import opened

FixOutcome = tuple[Proposal, Sequence[Receipt] | None]


async def fix(
    target: Annotated[str, Parameter(help="owner/repo#N or its URL; or owner/repo, to scan for an issue to fix.")],
    /,
    *,
    apply: Apply = False,
    instructions: Instructions = "",
    profile: Annotated[Profile, Parameter(help="A researcher only reads, and answers.")] = "editor",
    here: Annotated[bool, Parameter(negative="", help="Work on this machine, not in GitHub Actions.")] = False,
    again: Annotated[bool, Parameter(negative="", help="Start afresh, instead of taking up earlier work.")] = False,
    clear_memory: Annotated[bool, Parameter(negative="", help="Empty the repository's cache memory first.")] = False,
    common: Common = DEFAULTS,
) -> int:
    repository, issue = argument(_parse_target, target)
    requester = at_the_terminal(instructions)
    scanned: FixOutcome | None = None
    fixed: FixOutcome | None = None
    async with opened(common.container()) as lens:
        if clear_memory:
            await lens.ports.require_coding().memory.save(await lens.ports.tracker.repository(repository), {})
        if issue is None:
            scan = ScanJob(repository, guidance=instructions)
            proposal = await lens.propose(scan, scan_grant(requester, repository), watch=show_progress)
            scanned = proposal, await lens.apply(proposal, watch=show_progress) if apply else None
            issue = IssueRef(repository, picked) if (picked := proposal.report["picked"]) else None
            if not common.json:
                show_proposal(*scanned)
        if issue:
            job = FixJob(issue, guidance=instructions, profile=profile, here=here, again=again)
            grant = fix_grant(requester, issue)
            if apply:
                fixed = await carry_out(lens, job, grant, watch=show_progress, cancel_if_stopped=True)
            else:
                fixed = await lens.propose(job, grant, watch=show_progress), None
    _show(scanned, fixed, as_json=common.json)
    receipts = [receipt for each in (scanned, fixed) if each for receipt in each[1] or ()]
    return exit_code(receipts) or int(fixed is not None and fixed[0].report["outcome"] == "unverified")


def _parse_target(text: str) -> tuple[str, IssueRef | None]:
    try:
        return parse_repository(text), None
    except InvalidInput:
        issue = parse_issue(text)
        return issue.repository, issue


def _show(scanned: FixOutcome | None, fixed: FixOutcome | None, *, as_json: bool) -> None:
    if as_json:
        fix_json = outcome_json(*fixed) if fixed else None
        show_json({"scan": outcome_json(*scanned), "fix": fix_json} if scanned else fix_json)
        return
    if fixed:
        show_proposal(*fixed)
        for url in [receipt.result["url"] for receipt in fixed[1] or () if "number" in receipt.result]:
            say(f"\n{url}")
    if any(each[0].effects and each[1] is None for each in (scanned, fixed) if each):
        say(("\nThis is a preview; add --apply to write it.", "dim"))
