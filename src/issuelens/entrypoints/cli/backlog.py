"""`issuelens follow-up` and `issuelens sweep`."""

from issuelens.application.roles import follow_up as waiting
from issuelens.domain.refs import parse_repository
from issuelens.entrypoints.cli.output import exit_code, outcome_json, say, show_json, show_proposal
from issuelens.entrypoints.cli.shared import DEFAULTS, Apply, Common, NoModel, argument, at_the_terminal
from issuelens.entrypoints.cli.week import Name
from issuelens.entrypoints.container import opened


async def follow_up(
    repository: Name, /, *, apply: Apply = False, no_model: NoModel = False, common: Common = DEFAULTS
) -> int:
    name = argument(parse_repository, repository)
    async with opened(common.container(no_model=no_model)) as lens:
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
