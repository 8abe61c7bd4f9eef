"""`issuelens memory`."""

from typing import Annotated

from cyclopts import Parameter
from msgspec.structs import replace

from issuelens.application.lens import IssueLens
from issuelens.application.previews import previewed
from issuelens.application.roles.team_memory.job import MemoryJob, memory_grant
from issuelens.application.roles.team_memory.maintain import maintain
from issuelens.domain.grants import Grant
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import parse_issue, same_name
from issuelens.domain.team_memory.requests import MemoryRequest, MergedPull
from issuelens.entrypoints.cli import UsageError
from issuelens.entrypoints.cli.output import outcome_json, show_json, show_outcome, show_progress
from issuelens.entrypoints.cli.shared import DEFAULTS, Apply, Common, Instructions, argument, at_the_terminal
from issuelens.entrypoints.container import opened


async def memory(
    pull: Annotated[str, Parameter(help="A merged pull request: owner/repo#N, or its URL.")],
    /,
    *more: Annotated[str, Parameter(help="Others of the same repository, oldest first, for the same commit.")],
    apply: Apply = False,
    instructions: Instructions = "",
    common: Common = DEFAULTS,
) -> int:
    refs = [argument(parse_issue, each) for each in (pull, *more)]
    repository = refs[0].repository
    if not all(same_name(each.repository, repository) for each in refs):
        raise UsageError("The pull requests belong to several repositories; run it once for each.")
    pulls = tuple(map(MergedPull, dict.fromkeys(each.number for each in refs)))
    job = MemoryJob(MemoryRequest(repository, pulls), guidance=instructions)
    grant = memory_grant(at_the_terminal(instructions), repository)
    async with opened(common.container()) as lens:
        if not apply:
            proposal = await lens.propose(job, grant, watch=show_progress)
            show_outcome(proposal, None, as_json=common.json)
            return int(any(each["status"] == "failed" for each in proposal.report["findings"]))
        done = await maintain(lens, job, grant, show_progress, await _previewed(lens, job, grant))
    if common.json:
        show_json({**outcome_json(done.proposal, done.receipts), "result": done.result})
    else:
        show_outcome(replace(done.proposal, answer=done.answer), done.receipts)
    return int(any(each.status == "failed" for each in done.report.findings))


async def _previewed(lens: IssueLens, job: MemoryJob, grant: Grant) -> Proposal | None:
    """All the batches of a repository have one subject, so their pull requests tell them apart."""
    if (proposal := await previewed(lens, job, grant)) is None:
        return None
    shown = [each["pull_number"] for each in proposal.report["findings"]]
    return proposal if shown == [each.pull_number for each in job.request.pulls] else None
