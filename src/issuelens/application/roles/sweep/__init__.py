"""The sweep role: the open issues that could be closed, each with its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

from issuelens.application.concurrency import all_of
from issuelens.application.lens import IssueLens
from issuelens.application.previews import preview_or_apply
from issuelens.application.reading.issue import require_unarchived
from issuelens.application.roles.closing import propose_closing, was_put_to_a_maintainer
from issuelens.application.roles.sweep.job import DEFAULT_CHECKS, SweepJob
from issuelens.application.run import Watcher
from issuelens.domain.errors import NotFound
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.proposals import Proposal
from issuelens.domain.sweep.findings import Finding
from issuelens.domain.sweep.report import SweepReport

DEFAULT_LIMIT = 100
_CLOSINGS_AT_ONCE = 8


@dataclass(frozen=True)
class SweepResult:
    proposal: Proposal
    report: SweepReport
    held: dict[int, str]
    """The issues that it put into the inbox, each with its run."""
    notes: Sequence[str]


async def sweep_backlog(
    lens: IssueLens,
    repository: str,
    requester: Requester,
    *,
    apply: bool = False,
    checks: int = DEFAULT_CHECKS,
    limit: int = DEFAULT_LIMIT,
    watch: Watcher | None = None,
) -> SweepResult:
    """With `apply`, up to `limit` more closings wait in the inbox. It never writes to an issue."""
    home = await lens.ports.tracker.repository(repository)
    if apply:
        require_unarchived(home)
    proposal, _ = await preview_or_apply(
        lens, SweepJob(home.name, checks), Grant(requester, (home.name,)), apply, watch
    )
    report = proposal.report_as(SweepReport)
    assert report, "a sweep always has one"
    held: dict[int, str] = {}
    notes = list(proposal.notes)

    async def put_to_a_maintainer(finding: Finding) -> None:
        try:
            closing = await propose_closing(lens, home.name, finding, requester, apply=True)
        except NotFound as error:  # the mirror learns of a deletion only at a later sync
            notes.append(str(error))
            return
        if any(each.cause == "held" for each in closing.receipts):
            held[finding.number] = closing.proposal.run_id
        else:
            notes.append(next((f"#{finding.number}: {it.message}" for it in closing.receipts), closing.proposal.answer))

    left = [each for each in report.findings if apply and not await was_put_to_a_maintainer(lens, home.name, each)]
    while left and (room := min(limit - len(held), _CLOSINGS_AT_ONCE)) > 0:
        await all_of(map(put_to_a_maintainer, left[:room]))
        del left[:room]
    if left:
        notes.append(f"More wait beyond the limit of {limit:,}; run it again for those.")
    held = {each.number: held[each.number] for each in report.findings if each.number in held}
    return SweepResult(proposal, report, held, notes)
