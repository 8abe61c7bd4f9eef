"""Writes that the caller spells out. They still obey policy, are logged, and can be undone like any other."""

from collections.abc import Sequence
from dataclasses import dataclass

from issuelens.application.context import Context
from issuelens.application.job import Draft, IssueJob
from issuelens.application.lens import IssueLens
from issuelens.application.roles.team_memory.job import memory_grant
from issuelens.application.roles.team_memory.pages import WritePagesJob
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.issue import IssueEffect
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.proposals import Proposal


@dataclass(frozen=True)
class _IssueWrites(IssueJob):
    role = "mcp"
    effects: Sequence[IssueEffect]

    async def draft(self, context: Context) -> Draft:
        await context.open(self.issue.repository)
        return Draft(answer="", effects=self.effects)


async def write_to_issue(
    lens: IssueLens, effects: Sequence[IssueEffect], requester: Requester
) -> tuple[Proposal, list[Receipt]]:
    """The effects are of one kind, on one issue."""
    issue = effects[0].issue
    proposal = await lens.propose(_IssueWrites(issue, effects), Grant.on_issue(requester, issue, [effects[0].kind]))
    return proposal, await lens.apply(proposal)


async def write_to_wiki(lens: IssueLens, job: WritePagesJob, requester: Requester) -> tuple[Proposal, list[Receipt]]:
    proposal = await lens.propose(job, memory_grant(requester, job.subject))
    return proposal, await lens.apply(proposal)
