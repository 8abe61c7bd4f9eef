"""Adds a task of your own (a role), which suggests a clearer title in a comment. See docs/embedding.md."""

import asyncio
from dataclasses import dataclass

from msgspec import Struct

from issuelens.adapters.history import LocalHistory
from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.runs import SqlRunLog
from issuelens.adapters.store.turns import SqlTurns
from issuelens.api import Grant, IssueLens, Ports, Requester
from issuelens.application.asking import ask
from issuelens.application.context import Context
from issuelens.application.job import Draft, IssueJob
from issuelens.domain.effects.issue import PostComment
from issuelens.domain.prompts import Section
from issuelens.domain.stamps import Stamp

PROMPT = "Suggest a clearer title for the issue."


class Verdict(Struct):
    title: str


@dataclass(frozen=True)
class RetitleJob(IssueJob):
    role = "retitle"

    async def draft(self, context: Context) -> Draft:
        await context.open(self.issue.repository)
        issue = await context.tracker.issue(self.issue)
        evidence = [Section("Issue", issue.text)]
        verdict = await ask(context, self, Verdict, evidence, instructions=PROMPT, prompts=["skills/evidence"])
        comment = PostComment(self.issue, f"A clearer title: {verdict.title}", Stamp("retitle"))
        return Draft(answer=verdict.title, effects=[comment])


async def main() -> None:
    tracker = InMemoryTracker()
    issue = tracker.add_repository("acme/widgets").open_issue("Broken", "Export hangs on an empty note.")
    model = ScriptedModel(submit(title="Export hangs on an empty note"))
    database = Database()
    stores = {"runs": SqlRunLog(database), "turns": SqlTurns(database), "history": LocalHistory(database)}
    lens = IssueLens(Ports(tracker=tracker, model=model, **stores))

    proposal = await lens.propose(RetitleJob(issue.ref), Grant.on_issue(Requester("user"), issue.ref, ["comment"]))
    for attempt in ("first", "second"):
        await lens.apply(proposal)
        print(f"Comments after the {attempt} apply: {len((await tracker.timeline(issue.ref)).comments)}")
    database.close()


asyncio.run(main())
