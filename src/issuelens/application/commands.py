"""Hands `triage`, `plan`, `go` and the like to their roles, whether they came in a comment or in chat."""

from contextlib import nullcontext
from typing import Unpack

from issuelens.application.exchange import Applied
from issuelens.application.job import IssueBriefing
from issuelens.application.lens import IssueLens
from issuelens.application.roles.acknowledge import acknowledged
from issuelens.application.roles.fix import fix_issue
from issuelens.application.roles.fix.job import FixJob, apply_fix, fix_enabled
from issuelens.application.roles.plain import PLAIN_ROLES, apply_plain
from issuelens.application.roles.plan import plan_issue
from issuelens.application.roles.triage import TRIAGE_KINDS, triage_issue
from issuelens.application.run import Watcher
from issuelens.domain.chat.commands import CommandName
from issuelens.domain.errors import Refused
from issuelens.domain.grants import Requester
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import IssueRef


def require_available(lens: IssueLens, name: CommandName, issue: IssueRef) -> None:
    if name == "go" and not fix_enabled(lens.ports, issue.repository):
        raise Refused("`go` is reserved, and does nothing until the operator enables it for this repository")
    if name in ("plan", "replan", "go"):
        lens.ports.model_for(f"`{name}`")


async def propose_command(
    lens: IssueLens,
    name: CommandName,
    issue: IssueRef,
    requester: Requester,
    *,
    comment_id: int | None = None,
    plan_wanted: bool = False,
    watch: Watcher | None = None,
    **briefing: Unpack[IssueBriefing],
) -> Proposal:
    """Reacts with eyes meanwhile, unless nothing is to be written. Words beside a command never widen its grant."""
    require_available(lens, name, issue)
    kinds = TRIAGE_KINDS
    if name == "duplicates":  # in a comment, a reply is the only way to answer
        kinds = ("comment",) if requester.command else ()
    is_silent = briefing.setdefault("is_preview", False) or not kinds
    eyes = acknowledged(lens, issue, requester, comment_id, watch, briefing.get("snapshot"))
    async with nullcontext() if is_silent else eyes:
        if name == "go":
            return (await fix_issue(lens, issue, requester, watch=watch, **briefing)).proposal
        if name in ("plan", "replan"):
            return (await plan_issue(lens, issue, requester, watch=watch, **briefing)).proposal
        triage = triage_issue(lens, issue, requester, kinds=kinds, watch=watch, plan_wanted=plan_wanted, **briefing)
        return (await triage).proposal


async def finish(lens: IssueLens, proposal: Proposal, *, watch: Watcher | None = None) -> Applied:
    """Applies any role's proposal, with the further steps that a plain command or a fix needs."""
    if proposal.role in PLAIN_ROLES:
        return Applied(proposal, await apply_plain(lens, proposal, watch))
    if proposal.role == FixJob.role:
        return Applied(*await apply_fix(lens, proposal, watch))
    return Applied(proposal, await lens.apply(proposal, watch=watch))
