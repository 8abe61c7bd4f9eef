"""The plan role: an action plan and a design specification for one issue."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

from issuelens.application.job import IssueBriefing
from issuelens.application.lens import IssueLens
from issuelens.application.previews import RoleResult, preview_or_apply
from issuelens.application.roles.plan.job import PLAN_KINDS, PlanJob
from issuelens.application.run import Watcher
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.plan.verdict import PlanReport
from issuelens.domain.refs import IssueRef

__all__ = ["PLAN_KINDS", "PlanJob", "plan_issue"]


async def plan_issue(
    lens: IssueLens,
    issue: IssueRef,
    requester: Requester,
    *,
    apply: bool = False,
    kinds: Iterable[EffectKind] = PLAN_KINDS,
    related: Iterable[str] = (),
    watch: Watcher | None = None,
    **briefing: Unpack[IssueBriefing],
) -> RoleResult[PlanReport | None]:
    """It labels or assigns only if `kinds` adds those. A skipped issue or a withdrawn plan has no report."""
    job = replace(PlanJob(issue, guidance=requester.words, command=requester.command), **briefing)
    grant = Grant.on_issue(requester, issue, kinds, related)
    proposal, receipts = await preview_or_apply(lens, job, grant, apply, watch)
    return RoleResult(proposal, receipts, proposal.report_as(PlanReport))
