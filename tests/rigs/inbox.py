"""A service with review turned on, and short ways to give it something to hold."""

import asyncio
import html
import re
from dataclasses import dataclass
from typing import Any

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.wiki import InMemoryWiki
from issuelens.application.inbox import docket_of
from issuelens.domain.events.queue import QueueItem
from issuelens.domain.events.tasks import Watch, catch_up_job
from tests.rigs.triage import named, triage
from tests.rigs.wiki import merged, records, remember

HOME = "# Home\n\nSessions live in memory.\n"
VERDICT = {"labels": named("bug", "area-auth"), "assignees": named("ana"), "question": "Which version do you run?"}


@dataclass
class Desk:
    container: Any
    repo: Any

    @classmethod
    def wired(cls, wire, repo, **settings):
        wiki = InMemoryWiki()
        wiki.edit(repo.info.name, {"Home.md": HOME})
        repo.commit({"area_owners.md": "## Auth\n- **Keywords**: login\n- **Owners**: @ana\n"})
        defaults = {"issuelens_review": True, "issuelens_repositories": "acme/*", "wiki": wiki}
        return cls(wire(ScriptedModel(always=submit(**VERDICT)), **defaults | settings), repo)

    @property
    def lens(self):
        return self.container.lens()

    @property
    def model(self):
        return self.container.model()

    @property
    def home_page(self):
        return self.container.wiki().files(self.repo.info.name)["Home.md"].decode()

    async def hold(self, title="Login fails", body="AuthError: the token expired", **verdict):
        """A new issue's triage."""
        return await self.triage(self.repo.open_issue(title, body), **verdict)

    async def triage(self, issue, **verdict):
        self.model.steps.append(submit(**VERDICT | verdict))
        proposal, _ = await triage(self.lens, issue)
        return await self.docket(proposal.run_id)

    def will_move_sessions(self):
        self.model.steps.append(records("live in Redis.", old="live in memory."))

    async def hold_wiki(self):
        self.will_move_sessions()
        return await self.docket((await remember(self.lens, merged(self.repo))).proposal.run_id)

    async def docket(self, run_id):
        return await docket_of(self.lens.ports.runs, run_id)

    async def park(self, reason):
        """Through a real worker, which needs a database on disk."""

        async def give_up(job):
            return job.parked(reason)

        jobs = self.container.jobs()
        async with jobs.working(give_up):
            task = catch_up_job(Watch.of("acme/unwatched", "issues"), "").task
            await jobs.submit([QueueItem(id="0badc0de", key="7", kind="triage", subject="acme/widgets#7", task=task)])
            while not await jobs.listed():
                await asyncio.sleep(0.01)


def words(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", response.text)).split())


def approve(client, docket):
    return client.post(f"/inbox/{docket.run.id}", data={"approve": " ".join(docket.undecided)})


def id_of(docket, summary):
    [effect] = [each for each in docket.proposal.effects if each.summary == summary]
    return effect.id
