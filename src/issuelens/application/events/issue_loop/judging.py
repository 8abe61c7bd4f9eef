"""Asks the model whether an event calls for a triage, a plan or nothing."""

from dataclasses import dataclass

from issuelens.application.asking import ask
from issuelens.application.context import Context
from issuelens.application.evidence.issue import issue_sections
from issuelens.application.job import Draft, IssueJob
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.events.rules import LoopVerdict, has_plan
from issuelens.domain.events.trigger import Trigger
from issuelens.domain.prompts import Section
from issuelens.domain.triage.backlog import is_triaged

_EVIDENCE_BYTES = 8000


@dataclass(frozen=True)
class JudgeEventJob(IssueJob):
    role = "issue-loop"
    trigger: Trigger
    state: IssueState

    async def draft(self, context: Context) -> Draft:
        triaged = is_triaged(self.state.issue, self.state.timeline, self.state.identity)
        if context.ports.model:
            sections = [Section("What happened", self._facts(triaged), True), *issue_sections(self.state)]
            prompts = ("issue-loop", "skills/evidence")
            verdict = await ask(context, self, LoopVerdict, sections, prompts=prompts, evidence_bytes=_EVIDENCE_BYTES)
        elif triaged:
            verdict = LoopVerdict("none", "the issue has been triaged, and there is no model to judge what is new")
        else:
            verdict = LoopVerdict("triage", "the issue was never triaged")
        return Draft(answer=f"{verdict.action}: {verdict.reason}", report=verdict)

    def _facts(self, triaged: bool) -> str:
        if self.trigger.is_comment:
            [author] = (each.author for each in self.state.timeline.comments if each.id == self.trigger.comment_id)
            role = "the reporter" if author == self.state.issue.author else "a maintainer"
            event = f"{author.login}, {role}, {'edited' if self.trigger.is_edit else 'wrote'} a comment."
        else:
            event = "A maintainer asked for a look." if self.trigger.is_manual else "The issue was reopened."
        plan = "A plan has been posted." if has_plan(self.state) else "There is no plan."
        return f"{event} It has {'' if triaged else 'not '}been triaged. {plan}"
