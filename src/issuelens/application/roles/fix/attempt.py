"""One issue that the coding loop works on."""

from dataclasses import dataclass
from itertools import count

from issuelens.application.context import Context
from issuelens.application.evidence.issue import issue_sections
from issuelens.application.evidence.wiki import wiki_sections
from issuelens.application.job import IssueJob
from issuelens.application.roles.fix.worksite import Worksite
from issuelens.domain.effects.code import fix_branch
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.errors import Refused
from issuelens.domain.plan.verdict import ACTION_PLAN, DESIGN
from issuelens.domain.prompts import Section
from issuelens.domain.runs import Event
from issuelens.domain.sandbox.operator import Project
from issuelens.domain.text.digests import digest
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.tracker.pull_requests import PullRequest
from issuelens.ports.coding import CodingPorts

_RUNS_RECALLED = 10


@dataclass(frozen=True)
class FixAttempt(Worksite):
    job: IssueJob
    state: IssueState
    correlation_id: str

    @property
    def branch(self) -> str:
        return fix_branch(self.correlation_id)

    @property
    def request(self) -> str:
        """A digest that changes when the issue, its plan or the maintainer's words do."""
        return digest(self.correlation_id, self.state.issue.fingerprint, self.plan, self.job.guidance)

    @property
    def plan(self) -> str:
        latest = (each for kind in (ACTION_PLAN, DESIGN) for each in self.state.ours(kind)[-1:])
        return "\n\n".join(each.text for each in latest if not each.stamp.undone)

    async def subject_sections(self) -> list[Section]:
        wiki = await wiki_sections(self.context, self.repository, self.state.issue.text)
        return [*issue_sections(self.state), Section("The plan", self.plan, weight=6), *wiki]


def project_of(context: Context, repository: str) -> Project:
    project = context.ports.require_coding().operator.project(repository)
    if project is None:
        raise Refused(f"The coding loop is off for {repository}; the operator adds it under `repositories`.")
    return project


def correlation_id(repository: Repository, number: int, attempt: int = 0) -> str:
    """The same on every machine and after a lost database, so that a retry finds what it made before."""
    return digest(repository.host, str(repository.id), str(number), str(attempt))


async def current_attempt(coding: CodingPorts, repository: Repository, number: int) -> tuple[str, PullRequest | None]:
    """The first correlation id whose pull request has not been closed, and that pull request if it exists."""
    for attempt in count():
        found = correlation_id(repository, number, attempt)
        pull = await coding.drafts.pull_from(repository.name, fix_branch(found))
        if pull is None or pull.state == "open":
            break
    return found, pull


async def earlier_runs(context: Context, subject: str) -> list[list[Event]]:
    """The logs of the latest fix runs on an issue, newest first."""
    log = context.ports.runs
    runs = await log.recent(subject=subject, role="fix", limit=_RUNS_RECALLED)
    return [await log.events(each.id) for each in runs if each.id != context.run.summary.id]
