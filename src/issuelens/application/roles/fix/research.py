"""A question about a repository's code that belongs to no issue."""

from dataclasses import dataclass, field

from issuelens.application.context import Context
from issuelens.application.job import Draft, RepositoryJob
from issuelens.application.roles.fix.attempt import project_of
from issuelens.application.roles.fix.delegation import Worker, findings
from issuelens.application.roles.fix.worksite import Worksite
from issuelens.domain.effects.workflow import Delegation
from issuelens.domain.errors import InvalidInput
from issuelens.domain.fix.verification import FixReport
from issuelens.domain.text.digests import digest


@dataclass(frozen=True)
class ResearchJob(RepositoryJob):
    """Its `guidance` is the question. The other fields mean what they do in `FixJob`."""

    role = "research"
    effort = 10
    here: bool = field(default=False, kw_only=True)
    again: bool = field(default=False, kw_only=True)
    dispatched: bool = field(default=False, kw_only=True)

    async def draft(self, context: Context) -> Draft:
        if not self.guidance.strip():
            raise InvalidInput("A researcher needs an issue or a question.")
        project = project_of(context, self.repository)
        site = Worksite(context, self, await context.open(self.repository), project)
        if (actions := project.actions) and not self.here and "researcher" in actions.profiles:
            # Redacted, as it is in a dispatch that was held and is approved later.
            question = digest(site.repository.host, str(site.repository.id), context.redacted(self.guidance))
            worker = Worker(site, Delegation(self.repository, actions.workflow, actions.ref, "researcher", question))
            return await worker.draft(findings, dispatched=self.dispatched, again=self.again)
        context.ports.model_for("The researcher")
        await site.require_sandbox()
        base = await site.snapshot()
        async with site.prepared(base) as workspace:
            return Draft(answer=await site.research(base, workspace), report=FixReport("researched"))
