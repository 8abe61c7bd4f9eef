"""`issuelens fix`."""

from typing import Annotated

from cyclopts import Parameter

from issuelens.application.previews import RoleResult
from issuelens.application.roles.fix import fix_issue, pick_issue_to_fix, research
from issuelens.domain.refs import IssueRef
from issuelens.domain.sandbox.operator import Profile
from issuelens.entrypoints.cli.output import exit_code, outcome_json, say, show_json, show_progress, show_proposal
from issuelens.entrypoints.cli.shared import (
    DEFAULTS,
    Apply,
    Common,
    Instructions,
    argument,
    at_the_terminal,
    parse_target,
)


async def fix(
    target: Annotated[
        str, Parameter(help="The issue, as owner/repo#N or its URL. Give owner/repo to look for an issue to fix.")
    ],
    /,
    *,
    apply: Apply = False,
    instructions: Instructions = "",
    profile: Annotated[
        Profile, Parameter(help="An editor fixes. A researcher only answers, and with --instructions needs no issue.")
    ] = "editor",
    here: Annotated[
        bool, Parameter(help="Work on this machine, even if a worker in GitHub Actions is set up.")
    ] = False,
    again: Annotated[bool, Parameter(help="Start afresh, instead of continuing from an earlier attempt.")] = False,
    clear_memory: Annotated[
        bool, Parameter(help="First erase the notes that the model has kept about this repository.")
    ] = False,
    common: Common = DEFAULTS,
) -> int:
    repository, issue = argument(parse_target, target)
    requester = at_the_terminal(instructions)
    scanned = fixed = None
    async with common.lens() as lens:
        if clear_memory:
            await lens.ports.require_coding().memory.save(await lens.ports.tracker.repository(repository), {})
        if issue is None and profile == "researcher" and instructions:
            fixed = await research(
                lens, repository, instructions, requester, apply=apply, here=here, again=again, watch=show_progress
            )
        elif issue is None:
            scanned = await pick_issue_to_fix(lens, repository, requester, apply=apply, watch=show_progress)
            issue = IssueRef(repository, scanned.report.picked) if scanned.report.picked else None
            if not common.json:
                show_proposal(scanned.proposal, scanned.receipts)
        if issue:
            fixed = await fix_issue(
                lens, issue, requester, apply=apply, profile=profile, here=here, again=again, watch=show_progress
            )
    _show(scanned, fixed, as_json=common.json)
    receipts = [receipt for each in (scanned, fixed) if each for receipt in each.receipts or ()]
    return exit_code(receipts) or int(fixed is not None and fixed.report.outcome == "unverified")


def _show(scanned: RoleResult[object] | None, fixed: RoleResult[object] | None, *, as_json: bool) -> None:
    if as_json:
        fix_json = outcome_json(fixed.proposal, fixed.receipts) if fixed else None
        show_json({"scan": outcome_json(scanned.proposal, scanned.receipts), "fix": fix_json} if scanned else fix_json)
        return
    if fixed:
        show_proposal(fixed.proposal, fixed.receipts)
        for url in [receipt.result["url"] for receipt in fixed.receipts or () if "number" in receipt.result]:
            say(f"\n{url}")
    if any(each.proposal.effects and each.receipts is None for each in (scanned, fixed) if each):
        say(("\nThis is a preview; add --apply to write it.", "dim"))
