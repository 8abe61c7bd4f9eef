"""The find-criticals role: a report of a repository's critical issues, and labels on them if asked."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from msgspec import convert

from issuelens.application.job import Briefing
from issuelens.application.lens import IssueLens
from issuelens.application.previews import RoleResult, preview_or_apply
from issuelens.application.roles.criticals.job import CriticalsJob, criticals_grant
from issuelens.application.run import Watcher
from issuelens.domain.criticals.report import CriticalsReport
from issuelens.domain.grants import Requester


async def find_criticals(
    lens: IssueLens,
    repository: str,
    requester: Requester,
    *,
    apply: bool = False,
    hours: int | None = None,
    labels: Sequence[str] = (),
    choose_labels: bool = False,
    watch: Watcher | None = None,
    **briefing: Unpack[Briefing],
) -> RoleResult[CriticalsReport]:
    job = replace(CriticalsJob(repository, guidance=requester.words, hours=hours, labels=tuple(labels)), **briefing)
    grant = criticals_grant(requester.naming(labels), repository, label=choose_labels or bool(labels))
    proposal, receipts = await preview_or_apply(lens, job, grant, apply, watch)
    return RoleResult(proposal, receipts, convert(proposal.report, CriticalsReport))
