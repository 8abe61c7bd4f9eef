"""`issuelens criticals`."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
from cyclopts import Parameter

from issuelens.application.roles.criticals import find_criticals
from issuelens.domain.criticals.heat import parse_hours
from issuelens.domain.criticals.report import CriticalsReport
from issuelens.domain.effects.base import Receipt
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import parse_repository
from issuelens.entrypoints.cli import UsageError
from issuelens.entrypoints.cli.output import exit_code, outcome_json, say, show_json, show_outcome, show_progress
from issuelens.entrypoints.cli.shared import (
    DEFAULTS,
    Apply,
    Common,
    Instructions,
    RepositoryArgument,
    argument,
    at_the_terminal,
)


async def criticals(
    repository: RepositoryArgument,
    /,
    *,
    since: Annotated[
        str | None, Parameter(help="How far back to look, such as 12h, 7d or 2w. Default: as your policy says, or 24h.")
    ] = None,
    instructions: Instructions = "",
    label: Annotated[tuple[str, ...], Parameter(help="A label to add to each critical issue.")] = (),
    apply: Apply = False,
    no_model: Annotated[bool, Parameter(help="Use no model, and so find only the issues with much activity.")] = False,
    common: Common = DEFAULTS,
) -> int:
    name = argument(parse_repository, repository)
    hours = None if since is None else argument(parse_hours, since)
    if apply and not label:
        raise UsageError("There is nothing to apply; add --label NAME.")
    requester = at_the_terminal(instructions)
    async with common.lens(no_model=no_model) as lens:
        scan = await find_criticals(lens, name, requester, apply=apply, hours=hours, labels=label, watch=show_progress)
    if common.json:
        show_json(outcome_json(scan.proposal, scan.receipts) if label else scan.report)
    else:
        _show(scan.report, scan.proposal, scan.receipts)
    return exit_code(scan.receipts or (), scan.proposal)


def _show(report: CriticalsReport, proposal: Proposal, receipts: Sequence[Receipt] | None) -> None:
    for each in report.critical_issues_summary:
        say((f"#{each.issue_number} ", "bold cyan"), (each.title, "bold"), (f"  {each.labels}", "yellow"))
        say(each.summary, (f"\n{each.url}\n", "dim"), indent=2)
    # An effect's summary does not name its issue, and its reason was shown above.
    effects = tuple(msgspec.structs.replace(each, reason=each.target) for each in proposal.effects)
    show_outcome(msgspec.structs.replace(proposal, answer=report.overall_summary, effects=effects), receipts)
