"""The triage role: duplicates, labels, an assignee and a comment for one issue."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

from issuelens.application.job import IssueBriefing
from issuelens.application.lens import IssueLens
from issuelens.application.previews import RoleResult, preview_or_apply
from issuelens.application.roles.triage.job import TRIAGE_KINDS, TriageJob
from issuelens.application.run import Watcher
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.refs import IssueRef
from issuelens.domain.triage.report import TriageReport

__all__ = ["TRIAGE_KINDS", "TriageJob", "triage_issue"]


class _Briefing(IssueBriefing, total=False):
    needs_model: bool
    plan_wanted: bool


async def triage_issue(
    lens: IssueLens,
    issue: IssueRef,
    requester: Requester,
    *,
    apply: bool = False,
    kinds: Iterable[EffectKind] = TRIAGE_KINDS,
    related: Iterable[str] = (),
    watch: Watcher | None = None,
    **briefing: Unpack[_Briefing],
) -> RoleResult[TriageReport | None]:
    """With no `kinds` it only looks for duplicates. An issue that policy skips has no report."""
    job = TriageJob(issue, guidance=requester.words, command=requester.command, is_preview=not apply)
    grant = Grant.on_issue(requester, issue, kinds, related)
    proposal, receipts = await preview_or_apply(lens, replace(job, **briefing), grant, apply, watch)
    return RoleResult(proposal, receipts, proposal.report_as(TriageReport))
