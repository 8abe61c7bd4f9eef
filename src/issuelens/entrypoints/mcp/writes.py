"""The write tools: their arguments, and their receipts as an envelope."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta

from issuelens.application.lens import IssueLens
from issuelens.application.roles.direct import write_to_issue
from issuelens.application.roles.team_memory.pages import Patch, write_wiki_pages
from issuelens.application.tools.catalogue import InRepository
from issuelens.domain.clock import now
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.issue import AddLabel, Assign, IssueEffect, PostComment, React
from issuelens.domain.errors import ErrorType
from issuelens.domain.model.envelope import Envelope, ToolError
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import REPOSITORY, IssueRef
from issuelens.domain.stamps import Stamp
from issuelens.domain.wiki.pages import MAX_PAGES
from issuelens.entrypoints.mcp.tool import CLIENT, McpTool, OnIssue

Names = Annotated[tuple[Annotated[str, Meta(min_length=1, max_length=100)], ...], Meta(min_length=1, max_length=100)]
_FROM_SNAPSHOT = "Copy it from get_wiki_snapshot. The write fails if the wiki no longer matches it."


class AddLabels(OnIssue, frozen=True):
    labels: Names


class SetAssignees(OnIssue, frozen=True):
    assignees: Names


class AddComment(OnIssue, frozen=True):
    body: Annotated[str, Meta(max_length=65_536, pattern=r"\S")]


class AddEyes(InRepository, frozen=True):
    target_kind: Literal["issue", "pull_request", "issue_comment", "pull_request_review_comment"]
    target_id: Annotated[int, Meta(ge=1, description="The number of an issue or pull request, or a comment's id.")]


class _WikiWrite(InRepository, frozen=True):
    expected_wiki_repository: Annotated[str, Meta(pattern=f"^{REPOSITORY}$", description=_FROM_SNAPSHOT)]
    expected_base: Annotated[str, Meta(pattern="^[0-9a-fA-F]{40}$", description=_FROM_SNAPSHOT)]
    message: str


class WritePages(_WikiWrite, frozen=True):
    pages: Annotated[dict[str, str], Meta(min_length=1, max_length=MAX_PAGES, description="Each path's whole text.")]


class PatchPages(_WikiWrite, frozen=True):
    patches: Annotated[dict[str, Patch], Meta(min_length=1, max_length=MAX_PAGES)]


async def _add_labels(lens: IssueLens, arguments: AddLabels) -> Envelope:
    return await _write_issue(lens, [AddLabel(arguments.issue, each) for each in arguments.labels])


async def _set_assignees(lens: IssueLens, arguments: SetAssignees) -> Envelope:
    return await _write_issue(lens, [Assign(arguments.issue, each.removeprefix("@")) for each in arguments.assignees])


async def _add_comment(lens: IssueLens, arguments: AddComment) -> Envelope:
    return await _write_issue(lens, [PostComment(arguments.issue, arguments.body, Stamp("mcp"))])


async def _add_eyes(lens: IssueLens, arguments: AddEyes) -> Envelope:
    if arguments.target_kind in ("issue", "pull_request"):
        return await _write_issue(lens, [React(IssueRef(arguments.repository, arguments.target_id))])
    in_review = arguments.target_kind == "pull_request_review_comment"
    issue = await lens.ports.tracker.commented_on(arguments.repository, arguments.target_id, in_review=in_review)
    return await _write_issue(
        lens, [React(IssueRef(arguments.repository, issue.number), arguments.target_id, in_review)]
    )


async def _write_issue(lens: IssueLens, effects: Sequence[IssueEffect]) -> Envelope:
    proposal, receipts = await write_to_issue(lens, effects, CLIENT)
    writes = [
        {"summary": effect.summary, "outcome": receipt.outcome, "changed": receipt.changed, **receipt.result}
        for effect, receipt in zip(proposal.effects, receipts, strict=True)
    ]
    writes += [{"summary": each.what, "outcome": "not_applied", "changed": False} for each in proposal.refusals]
    return _envelope(proposal, receipts, {"writes": writes})


async def _write_wiki(lens: IssueLens, arguments: WritePages | PatchPages) -> Envelope:
    pages: Mapping[str, str | Patch] = arguments.pages if isinstance(arguments, WritePages) else arguments.patches
    source, wiki, base = arguments.repository, arguments.expected_wiki_repository, arguments.expected_base
    proposal, receipts = await write_wiki_pages(
        lens, source, pages, CLIENT, expected_wiki=wiki, expected_base=base, message=arguments.message
    )
    [receipt] = receipts
    if receipt.outcome != "completed":
        return _envelope(proposal, receipts, {})
    status = "updated" if receipt.changed else "no-change"
    where = {"source_repository": source, "wiki_repository": receipt.result["repository"]}
    return _envelope(proposal, receipts, {"status": status, "pages": sorted(pages), **where, **receipt.result})


def _envelope(proposal: Proposal, receipts: Sequence[Receipt], result: dict[str, Any]) -> Envelope:
    """When only some writes succeed, it is a failure whose result says which."""
    result = {**result, "run_id": proposal.run_id, "notes": proposal.notes}
    pairs = zip(proposal.effects, receipts, strict=True)
    undone = [(effect.summary, receipt) for effect, receipt in pairs if receipt.outcome != "completed"]
    undone += [
        (each.what, Receipt(effect_id="", outcome="not_applied", at=now(), cause="refused", message=each.why))
        for each in proposal.refusals
    ]
    if not undone:
        return Envelope.of(result)
    worst = max((receipt for _, receipt in undone), key=lambda receipt: receipt.outcome == "unknown")
    kind: ErrorType = "permission_denied" if worst.cause in (None, "held", "rejected", "refused") else worst.cause
    message = " ".join(f"{summary}: {receipt.message.rstrip('.')}." for summary, receipt in undone)
    return Envelope(False, worst.outcome, result, ToolError(kind, message, f"The tool failed: {kind}."))


_ONE_COMMIT = "in one commit, if the wiki is still at `expected_base`. After a conflict, read it again."
ISSUE_WRITERS: tuple[McpTool[Any], ...] = (
    McpTool("add_labels", "Adds labels that the repository already has.", AddLabels, _add_labels, True),
    McpTool("set_assignees", "Adds assignees, and keeps those who are there.", SetAssignees, _set_assignees, True),
    McpTool("add_issue_comment", "Posts a comment that pings nobody.", AddComment, _add_comment, True),
    McpTool("add_eyes_reaction", "Reacts with eyes, to show that work has begun.", AddEyes, _add_eyes, True),
)
WIKI_WRITERS: tuple[McpTool[Any], ...] = (
    McpTool("write_wiki_pages", f"Writes whole Markdown pages {_ONE_COMMIT}", WritePages, _write_wiki, True),
    McpTool(
        "patch_wiki_pages", f"Replaces text that occurs once in a page, {_ONE_COMMIT}", PatchPages, _write_wiki, True
    ),
)
