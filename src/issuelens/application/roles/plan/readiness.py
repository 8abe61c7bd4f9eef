"""Checks the readiness that the model claims."""

import re

from issuelens.application.context import Context
from issuelens.application.reading.people import is_maintainer
from issuelens.domain.plan.approval import approves
from issuelens.domain.plan.publication import STATUS, PlanHistory
from issuelens.domain.plan.verdict import PlanReport, PlanVerdict
from issuelens.domain.proposals import Refusal
from issuelens.domain.text.quoting import read_message


async def checked_readiness(
    context: Context, verdict: PlanVerdict, history: PlanHistory, instructions: str, *, revised: bool
) -> PlanReport:
    """`instructions` are the requester's words and the policy, which alone may rename a status."""
    name = verdict.status.strip()
    claims_approval = re.search(r"\bapproved\b", name, re.IGNORECASE) and verdict.readiness != "approved"
    status = name if name and name.casefold() in instructions.casefold() and not claims_approval else verdict.readiness
    if verdict.readiness != "approved":
        return PlanReport(verdict.readiness, status)
    if revised or not history.comments:
        why = "no maintainer has seen this version of the plan"
    elif approver := await _approver(context, history, verdict.approval):
        return PlanReport("approved", status, approver)
    elif history.comments[-1].stamp.readiness == "approved":
        return PlanReport("approved", status)
    else:
        why = "no maintainer has plainly said so since the plan was posted"
    context.decline([Refusal("readiness approved", why)])
    return PlanReport("needs-review", "needs-review")


async def _approver(context: Context, history: PlanHistory, quotation: str) -> str:
    state, requester = history.state, context.grant.requester
    if approves(requester.words, quotation):
        return requester.login or "the requester"
    ours = {each.comment.id for each in state.ours()}
    documents = {each.comment.id for each in history.comments if each.stamp.kind != STATUS}
    for comment in reversed(state.timeline.comments):
        if comment.id in documents:
            break
        # The author first, since anyone can write comments that are slow to parse.
        if (
            comment.id not in ours
            and await is_maintainer(context.tracker, state.issue.repository, comment.author, comment.association)
            and approves(read_message(comment.body).words, quotation)
        ):
            return comment.author.login
    return ""
