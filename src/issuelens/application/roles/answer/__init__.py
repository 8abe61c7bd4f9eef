"""The answer role: any question that no other role takes. It only reads."""

from collections.abc import Sequence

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
    watch: Watcher | None = None,
) -> RoleResult[str]:
    """The requester's words are the question, and the report is the answer in Markdown."""
    grant = Grant(requester, tuple(dict.fromkeys([*(each.repository for each in issues), *repositories])))
    proposal = await lens.propose(AnswerJob(repositories, issues, guidance=requester.words), grant, watch=watch)
    return RoleResult(proposal, None, proposal.answer)
