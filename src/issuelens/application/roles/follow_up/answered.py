"""The reporter has answered: the waiting label comes off, and the issue is triaged again."""

import dataclasses
from dataclasses import dataclass

from issuelens.application.context import Context
from issuelens.application.job import Draft
from issuelens.application.lens import IssueLens
from issuelens.application.reading.snapshot import IssueSnapshot
from issuelens.application.roles.triage import TRIAGE_KINDS, TriageJob
from issuelens.application.run import Watcher
from issuelens.domain.effects.issue import EndWaiting
from issuelens.domain.follow_up.waiting import Wait
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.proposals import Proposal


@dataclass(frozen=True)
class AnsweredJob(TriageJob):
    label: str

    async def draft(self, context: Context) -> Draft:
        triage = await super().draft(context)
        end = EndWaiting(self.issue, self.label, reason="the reporter has answered")
        return dataclasses.replace(triage, effects=[end, *triage.effects])


async def propose_after_answer(
    lens: IssueLens, snapshot: IssueSnapshot, wait: Wait, requester: Requester, watch: Watcher | None = None
) -> Proposal:
    issue = snapshot.state.issue.ref
    grant = Grant.on_issue(requester, issue, (*TRIAGE_KINDS, "end_waiting"))
    return await lens.propose(AnsweredJob(issue, wait.label, snapshot=snapshot), grant, watch=watch)
