"""The roles' read tools, and two that offer IssueLens's own judgement."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from issuelens.application.context import Context
from issuelens.application.history import consult_history
from issuelens.application.lens import IssueLens
from issuelens.application.reading.issue import read_issue
from issuelens.application.roles.triage import triage_issue
from issuelens.application.tools import CATALOGUE
from issuelens.application.tools.catalogue import InRepository, ReadTool
from issuelens.domain.clock import now
from issuelens.domain.errors import InvalidInput
from issuelens.domain.model.envelope import Envelope
from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.issues import GHOST, Issue
from issuelens.entrypoints.mcp.tool import CLIENT, IssueNumber, McpTool, OnIssue

_UNFILED = 999_999_999
"""The number of an issue that is yet to be filed, and so is newer than all others."""


class FindSimilar(InRepository, frozen=True):
    issue_number: IssueNumber | None = None
    title: Annotated[str, Meta(max_length=1000)] = ""
    body: Annotated[str, Meta(max_length=65_536)] = ""


async def _find_similar(context: Context, arguments: FindSimilar) -> dict[str, Any]:
    repository = await context.open(arguments.repository)
    if bool(arguments.issue_number) == bool(f"{arguments.title}{arguments.body}".strip()):
        raise InvalidInput("Give either `issue_number`, or the `title` and `body` of a report that is not filed yet.")
    if arguments.issue_number:
        issue = await read_issue(context.tracker, IssueRef(repository.name, arguments.issue_number))
    else:
        issue = Issue(
            repository=repository.name,
            number=_UNFILED,
            title=arguments.title,
            body=arguments.body,
            author=GHOST,
            created_at=now(),
            updated_at=now(),
        )
    similar = [
        {name: getattr(each.issue, name) for name in ("number", "title", "state", "state_reason", "url")}
        | {"score": round(each.score, 3), "reasons": each.reasons}
        for each in (await consult_history(context, repository, issue)).similar
    ]
    return {"similar": similar, "notes": context.notes}


async def _preview_triage(lens: IssueLens, arguments: OnIssue) -> Envelope:
    proposal = (await triage_issue(lens, arguments.issue, CLIENT)).proposal
    writes = [{"summary": each.summary, "reason": each.reason, "text": each.preview} for each in proposal.effects]
    shown = {name: getattr(proposal, name) for name in ("run_id", "answer", "report", "refusals", "notes")}
    return Envelope.of(shown | {"would_write": writes})


def _served(tool: ReadTool[Any]) -> McpTool[Any]:
    async def handle(lens: IssueLens, arguments: InRepository) -> Envelope:
        return await tool.bound_to(lens.reader(CLIENT, arguments.repository)).call(msgspec.to_builtins(arguments))

    return McpTool(tool.name, tool.description, tool.arguments, handle)


_SIMILAR = "Ranks the issues that resemble one issue, or a report that is not filed yet. They may not be duplicates."
_PREVIEW = "Shows the labels, assignee, duplicates and comment that triage would give an issue. Writes nothing."
READ_TOOLS: tuple[McpTool[Any], ...] = (
    *map(_served, CATALOGUE.values()),
    _served(ReadTool("find_similar_issues", _SIMILAR, FindSimilar, _find_similar)),
    McpTool("preview_triage", _PREVIEW, OnIssue, _preview_triage),
)
