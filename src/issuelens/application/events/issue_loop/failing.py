"""Tells a maintainer that their command failed. They see the issue, and not the service's log."""

import re
from contextlib import suppress
from dataclasses import dataclass

from issuelens.application.context import Context
from issuelens.application.job import Draft, IssueJob
from issuelens.application.lens import IssueLens
from issuelens.application.run import Watcher
from issuelens.domain.effects.issue import PostComment
from issuelens.domain.errors import IssueLensError
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.refs import IssueRef
from issuelens.domain.stamps import Stamp

# Cuts an error after its cause. The advice that follows, and a provider's own words, are not for the public.
_AFTER_THE_CAUSE = re.compile(r';|: "| \((?!HTTP)|\.(?:\s|$)')


@dataclass(frozen=True)
class ReportFailureJob(IssueJob):
    role = "command-failure"
    cause: str

    async def draft(self, context: Context) -> Draft:
        await context.open(self.issue.repository)
        text = f"That command failed. {self.cause}. Post it again once that is fixed."
        # Under another name than the command's own, so that the command stays unanswered and can be retried.
        stamp = Stamp(self.role, command=f"{self.command}:failed")
        return Draft(answer=text, effects=[PostComment(self.issue, text, stamp, reason="a command failed")])


async def report_failure(
    lens: IssueLens, issue: IssueRef, requester: Requester, error: IssueLensError, watch: Watcher | None
) -> None:
    """Posts one comment for each failed command, however often it is retried."""
    job = ReportFailureJob(issue, _AFTER_THE_CAUSE.split(str(error))[0], command=requester.occasion)
    with suppress(IssueLensError):  # its run records this failure, which must not hide the first
        proposal = await lens.propose(job, Grant.on_issue(requester, issue, ["comment"]), watch=watch)
        await lens.apply(proposal, watch=watch)
