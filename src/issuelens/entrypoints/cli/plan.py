"""`issuelens plan`."""

from typing import Annotated

from cyclopts import Parameter
from msgspec.structs import replace

from issuelens.application.previews import previewed
from issuelens.application.roles.plan import PLAN_KINDS, PlanJob
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.grants import Grant
from issuelens.domain.plan.answer import READINESS_HEADING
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
from issuelens.entrypoints.container import opened


async def plan(
    issue: IssueArgument,
    /,
    *,
    apply: Apply = False,
    instructions: Instructions = "",
    label: Annotated[bool, Parameter(negative="", help="Also label it, as the instructions or policy say.")] = False,
    assign: Annotated[bool, Parameter(negative="", help="Also assign it.")] = False,
    common: Common = DEFAULTS,
) -> int:
    ref = argument(parse_issue, issue)
    asked: dict[EffectKind, bool] = {"label": label, "assign": assign}
    grant = Grant.on_issue(at_the_terminal(instructions), ref, [*PLAN_KINDS, *filter(asked.get, asked)])
    async with opened(common.container()) as lens:
        job = PlanJob(ref, guidance=instructions)
        shown = await previewed(lens, job, grant) if apply else None
        proposal = shown or await lens.propose(job, grant, watch=show_progress)
        receipts = await lens.apply(proposal, watch=show_progress) if apply else None
    if not common.json and any(effect.preview for effect in proposal.effects):
        # The comments show the documents, so the answer need not.
        proposal = replace(proposal, answer="".join(proposal.answer.rpartition(READINESS_HEADING)[1:]))
    show_outcome(proposal, receipts, as_json=common.json)
    return exit_code(receipts or ()) or int(proposal.report.get("readiness") == "blocked")
