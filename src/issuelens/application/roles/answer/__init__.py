"""The answer role: any question that no other role takes. It only reads."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from issuelens.application.job import Briefing
from issuelens.application.lens import IssueLens
from issuelens.application.previews import RoleResult
from issuelens.application.roles.answer.job import AnswerJob
from issuelens.application.run import Watcher
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.refs import IssueRef


async def answer_question(
    lens: IssueLens,
    requester: Requester,
    *,
    repositories: Sequence[str] = (),
    issues: Sequence[IssueRef] = (),
    related: Sequence[str] = (),
    watch: Watcher | None = None,
    **briefing: Unpack[Briefing],
) -> RoleResult[str]:
    """The requester's words are the question, and the report is the answer in Markdown."""
    job = replace(AnswerJob(repositories, issues, guidance=requester.words), **briefing)
    readable = dict.fromkeys([*(each.repository for each in issues), *repositories, *related])
    proposal = await lens.propose(job, Grant(requester, tuple(readable)), watch=watch)
    return RoleResult(proposal, None, proposal.answer)
