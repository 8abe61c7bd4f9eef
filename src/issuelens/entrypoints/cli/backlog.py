"""`issuelens follow-up` and `issuelens sweep`."""

from typing import Annotated

import msgspec
from cyclopts import Parameter

from issuelens.application.roles import follow_up as waiting
from issuelens.application.roles.sweep import DEFAULT_LIMIT, SweepResult, sweep_backlog
from issuelens.application.roles.sweep.job import DEFAULT_CHECKS
from issuelens.domain.refs import parse_repository
from issuelens.domain.sweep.findings import in_groups
from issuelens.entrypoints.cli import UsageError
from issuelens.entrypoints.cli.offline import Offline
from issuelens.entrypoints.cli.output import exit_code, outcome_json, say, show_json, show_proposal
from issuelens.entrypoints.cli.progress import showing_progress, watching
from issuelens.entrypoints.cli.shared import (
    DEFAULTS,
    NOT_NEGATIVE,
    Apply,
    Common,
    NoModel,
    RepositoryArgument,
    argument,
    at_the_terminal,
)
from issuelens.entrypoints.cli.week import with_history

_LOOK_ALIKES_SHOWN = 5


async def follow_up(
    repository: RepositoryArgument, /, *, apply: Apply = False, no_model: NoModel = False, common: Common = DEFAULTS
) -> int:
    name = argument(parse_repository, repository)
    async with common.lens(no_model=no_model) as lens:
        result = await waiting.follow_up(lens, name, at_the_terminal(), apply=apply)
    shown = [(each.proposal, each.receipts if apply else None) for each in result.steps]
    if common.json:
        issues = [outcome_json(*each) for each in shown]
        show_json({"label": result.label, "waiting": result.waiting, "issues": issues, "errors": result.errors})
    else:
        for each in shown:
            show_proposal(*each)
        for error in result.errors:
            say((error, "red"))
        say((result.summary, "bold"))
        if result.steps and not apply:
            say(("This is a preview; add --apply to write it. A closing always waits in the inbox.", "dim"))
    return int(bool(result.errors)) or exit_code(receipt for each in result.steps for receipt in each.receipts)


async def sweep(
    repository: RepositoryArgument,
    /,
    *,
    apply: Annotated[bool, Parameter(help="Put the issues into the inbox for your review. Nothing is closed.")] = False,
    limit: Annotated[
        int, Parameter(help="The most issues that --apply puts into the inbox.", validator=NOT_NEGATIVE)
    ] = DEFAULT_LIMIT,
    checks: Annotated[
        int, Parameter(help="The most issues to have the model check, at one call each.", validator=NOT_NEGATIVE)
    ] = DEFAULT_CHECKS,
    no_model: NoModel = False,
    offline: Offline = False,
    common: Common = DEFAULTS,
) -> int:
    name = argument(parse_repository, repository)
    if offline and apply:
        raise UsageError("--offline only shows what a sweep of an import finds; leave out --apply.")
    async with with_history(name, common, offline=offline, no_model=no_model) as lens:
        with showing_progress() as progress:
            result = await sweep_backlog(
                lens, name, at_the_terminal(), apply=apply, checks=checks, limit=limit, watch=watching(progress)
            )
    if common.json:
        lists = {key: value for key, value in msgspec.structs.asdict(result.report).items() if key != "opinions"}
        show_json(lists | {"held": result.held, "notes": result.notes})
    else:
        _show_sweep(result, applied=apply, can_apply=not offline)
    return exit_code((), result.proposal)


def _show_sweep(result: SweepResult, *, applied: bool, can_apply: bool) -> None:
    report = result.report
    say((report.repository, "bold cyan"), f"  {report.summary}")
    for heading, findings in in_groups(report.findings):
        say((f"\n{heading}", "bold"))
        for each in findings:
            say((f"#{each.number} ", "cyan"), each.title, indent=2)
            say((each.why, "dim"), indent=4)
    if report.worth_a_look:
        say(("\nWorth a look, but not proposed", "bold"))
    for each in report.worth_a_look[:_LOOK_ALIKES_SHOWN]:
        say((f"#{each.number} ", "cyan"), each.title, indent=2)
        say((f"reads like #{each.original} {each.original_title}", "dim"), indent=4)
    for note in result.notes:
        say((f"\n{note}", "dim"))
    if applied:
        say(f"\nAdded to the inbox: {len(result.held):,}. Nothing is closed until you approve it: issuelens inbox")
    elif report.findings and can_apply:
        say(("\nThis is a preview; add --apply to put these into the inbox.", "dim"))
