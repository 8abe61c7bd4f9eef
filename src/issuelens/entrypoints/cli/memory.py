"""`issuelens memory`."""

from typing import Annotated

from cyclopts import Parameter
from msgspec.structs import replace

from issuelens.application.roles.team_memory.maintain import update_team_memory
from issuelens.domain.refs import parse_issue, same_name
from issuelens.domain.team_memory.requests import MemoryRequest, MergedPull
from issuelens.domain.team_memory.results import workflow_result
from issuelens.entrypoints.cli import UsageError
from issuelens.entrypoints.cli.output import outcome_json, show_json, show_outcome, show_progress
from issuelens.entrypoints.cli.shared import DEFAULTS, Apply, Common, Instructions, argument, at_the_terminal


async def memory(
    pull: Annotated[str, Parameter(help="A merged pull request: owner/repo#N, or its URL.")],
    /,
    *more: Annotated[
        str, Parameter(help="More pull requests of that repository, oldest first, to record in the same wiki commit.")
    ],
    apply: Apply = False,
    instructions: Instructions = "",
    common: Common = DEFAULTS,
) -> int:
    refs = [argument(parse_issue, each) for each in (pull, *more)]
    repository = refs[0].repository
    if not all(same_name(each.repository, repository) for each in refs):
        raise UsageError("The pull requests belong to several repositories; run it once for each.")
    request = MemoryRequest(repository, tuple(map(MergedPull, dict.fromkeys(each.number for each in refs))))
    async with common.lens() as lens:
        done = await update_team_memory(lens, request, at_the_terminal(instructions), apply=apply, watch=show_progress)
    if common.json:
        result = {"result": workflow_result(request, done.report)} if apply else {}
        show_json(outcome_json(done.proposal, done.receipts) | result)
    else:
        show_outcome(replace(done.proposal, answer=str(done.report)), done.receipts)
    return int(any(each.status == "failed" for each in done.report.findings))
