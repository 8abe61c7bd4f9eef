"""`issuelens plan`."""

from typing import Annotated

from cyclopts import Parameter
from msgspec.structs import replace

from issuelens.application.roles.plan import PLAN_KINDS, plan_issue
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.refs import parse_issue
from issuelens.entrypoints.cli.output import exit_code, show_outcome, show_progress
from issuelens.entrypoints.cli.shared import (
    DEFAULTS,
    Apply,
    Common,
    Instructions,
    IssueArgument,
    argument,
    at_the_terminal,
)


async def plan(
    issue: IssueArgument,
    /,
    *,
    apply: Apply = False,
    instructions: Instructions = "",
    label: Annotated[bool, Parameter(help="Also label the issue, as your instructions or policy say.")] = False,
    assign: Annotated[bool, Parameter(help="Also assign the issue.")] = False,
    common: Common = DEFAULTS,
) -> int:
    ref = argument(parse_issue, issue)
    asked: dict[EffectKind, bool] = {"label": label, "assign": assign}
    kinds, requester = [*PLAN_KINDS, *filter(asked.get, asked)], at_the_terminal(instructions)
    async with common.lens() as lens:
        result = await plan_issue(lens, ref, requester, apply=apply, kinds=kinds, watch=show_progress)
    proposal, report = result.proposal, result.report
    if report and not common.json and any(effect.preview for effect in proposal.effects):
        proposal = replace(proposal, answer=report.summary)
    show_outcome(proposal, result.receipts, as_json=common.json)
    return exit_code(result.receipts or ()) or int(report is not None and report.readiness == "blocked")
