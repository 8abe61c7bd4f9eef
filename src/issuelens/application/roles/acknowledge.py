"""The eyes reaction, which tells people that work has been accepted."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from issuelens.application.context import Context
from issuelens.application.job import Draft, IssueJob
from issuelens.application.lens import IssueLens
from issuelens.application.reading.snapshot import IssueSnapshot
from issuelens.application.run import Watcher
from issuelens.domain.effects.issue import React
from issuelens.domain.errors import IssueLensError
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.proposals import ACKNOWLEDGE
from issuelens.domain.refs import IssueRef


@dataclass(frozen=True)
class AcknowledgeJob(IssueJob):
    role = ACKNOWLEDGE
    comment_id: int | None = None

    async def draft(self, context: Context) -> Draft:
        snapshot = await self.open(context)
        state, unasked = snapshot.state, context.grant.requester.origin == "event"
        if (
            "react" in (*state.limits.disable, *state.limits.review)
            or state.issue.is_pull_request
            or state.issue.locked
            or (unasked and snapshot.policy.config.reason_to_leave(state.issue))
        ):
            return Draft(answer="No reaction.")
        return Draft(answer="Work has begun.", effects=[React(self.issue, self.comment_id)])


@asynccontextmanager
async def acknowledged(
    lens: IssueLens,
    issue: IssueRef,
    requester: Requester,
    comment_id: int | None,
    watch: Watcher | None,
    snapshot: IssueSnapshot | None = None,
) -> AsyncIterator[None]:
    """Adds the eyes reaction while the enclosed work runs. Skipped under review, as it would come too late."""

    async def react() -> None:
        if lens.options.review or not requester.allowed(["react"]):
            return
        with suppress(IssueLensError):  # its run records the failure, which must not stop the work
            job, grant = (
                AcknowledgeJob(issue, comment_id, snapshot=snapshot),
                Grant.on_issue(requester, issue, ["react"]),
            )
            await lens.apply(await lens.propose(job, grant, watch=watch), watch=watch)

    reacting = asyncio.create_task(react())
    try:
        yield
    except asyncio.CancelledError:
        reacting.cancel()
        raise
    finally:
        await asyncio.wait([reacting])
    reacting.result()
