"""`issuelens criticals`."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
from cyclopts import Parameter

from issuelens.application.roles.criticals import CriticalsJob, criticals_grant
from issuelens.domain.criticals.heat import parse_hours
from issuelens.domain.criticals.report import INCOMPLETE, CriticalsReport
from issuelens.domain.effects.base import Receipt
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import parse_repository
from issuelens.entrypoints.cli import UsageError
from issuelens.entrypoints.cli.output import exit_code, outcome_json, say, show_json, show_outcome, show_progress
from issuelens.entrypoints.cli.shared import DEFAULTS, Apply, Common, Instructions, argument, at_the_terminal
from issuelens.entrypoints.container import opened


async def criticals(
    repository: Annotated[str, Parameter(help="owner/repo, or its URL.")],
    /,
    *,
    since: Annotated[str | None, Parameter(help="Such as 12h, 7d or 2w. By default, policy's window or 24h.")] = None,
    instructions: Instructions = "",
    label: Annotated[tuple[str, ...], Parameter(negative="", help="A label for the critical issues.")] = (),
    apply: Apply = False,
    no_model: Annotated[bool, Parameter(negative="", help="Find only the hot issues.")] = False,
    common: Common = DEFAULTS,
) -> int:
    name = argument(parse_repository, repository)
    hours = None if since is None else argument(parse_hours, since)
    if apply and not label:
        raise UsageError("There is nothing to apply; add --label NAME.")
    job = CriticalsJob(name, guidance=instructions, hours=hours, labels=label)
    grant = criticals_grant(at_the_terminal(" ".join([instructions, *label]).strip()), name, label=bool(label))
    async with opened(common.container(no_model=no_model)) as lens:
        proposal = await lens.propose(job, grant, watch=show_progress)
        receipts = await lens.apply(proposal, watch=show_progress) if apply else None
    report = msgspec.convert(proposal.report, CriticalsReport)
    if common.json:
        show_json(outcome_json(proposal, receipts) if label else report)
    else:
        _show(report, proposal, receipts)
    return exit_code(receipts or ()) or int(INCOMPLETE in report.overall_summary)


def _show(report: CriticalsReport, proposal: Proposal, receipts: Sequence[Receipt] | None) -> None:
    for each in report.critical_issues_summary:
        say((f"#{each.issue_number} ", "bold cyan"), (each.title, "bold"), (f"  {each.labels}", "yellow"))
        say(each.summary, (f"\n{each.url}\n", "dim"), indent=2)
    # An effect's summary does not name its issue, and its reason was shown above.
    effects = tuple(msgspec.structs.replace(each, reason=each.target) for each in proposal.effects)
    show_outcome(msgspec.structs.replace(proposal, answer=report.overall_summary, effects=effects), receipts)
