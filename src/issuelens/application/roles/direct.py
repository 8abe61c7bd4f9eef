"""Writes that the caller spells out. They still obey policy, are logged, and can be undone like any other."""

from collections.abc import Sequence
from dataclasses import dataclass

from issuelens.application.context import Context
from issuelens.application.job import Draft, IssueJob
from issuelens.application.lens import IssueLens
from issuelens.application.reading.issue import read_issue
from issuelens.application.reading.policy import load_policy
from issuelens.application.reading.workflows import label_triggers
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.issue import AddLabel, IssueEffect
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.proposals import Proposal, Refusal
from issuelens.domain.refs import has_name
from issuelens.domain.triage.customs import Customs


@dataclass(frozen=True)
class _IssueWrites(IssueJob):
    role = "mcp"
    effects: Sequence[IssueEffect]

    async def draft(self, context: Context) -> Draft:
        repository = await context.open(self.issue.repository)
        labels = [each for each in self.effects if isinstance(each, AddLabel)]
        return Draft(
            answer="", effects=await self._allowed(context, repository.name, labels) if labels else self.effects
        )

    async def _allowed(self, context: Context, repository: str, labels: Sequence[AddLabel]) -> list[AddLabel]:
        """An MCP client is not a maintainer, so it may not add labels that start workflows or exclude others."""
        policy, issue = await load_policy(context.tracker, repository), await read_issue(context.tracker, self.issue)
        triggers = await label_triggers(context, repository, policy)
        customs = Customs(groups=policy.config.exclusive_labels, triggers=triggers)
        allowed: list[AddLabel] = []
        for each in labels:
            present = [*issue.labels, *(it.label for it in allowed)]
            if not has_name(present, each.label) and (why := customs.stated_objection(each.label, present)):
                context.decline([Refusal(each.summary, why)])
            else:
                allowed.append(each)
        return allowed


async def write_to_issue(
    lens: IssueLens, effects: Sequence[IssueEffect], requester: Requester
) -> tuple[Proposal, list[Receipt]]:
    """The effects are of one kind, on one issue."""
    issue = effects[0].issue
    proposal = await lens.propose(_IssueWrites(issue, effects), Grant.on_issue(requester, issue, [effects[0].kind]))
    return proposal, await lens.apply(proposal)
