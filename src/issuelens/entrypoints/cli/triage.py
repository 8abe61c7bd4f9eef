"""`issuelens triage` and `issuelens duplicates`."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Annotated

from cyclopts import Parameter

from issuelens.application.lens import IssueLens
from issuelens.application.roles.triage import triage_issue
from issuelens.domain.errors import InvalidInput
from issuelens.domain.refs import parse_issue, parse_repository
from issuelens.domain.triage.report import SimilarEntry
from issuelens.entrypoints.cli import UsageError
from issuelens.entrypoints.cli.backlog import DEFAULT_LIMIT, Again, Limit, TokenBudget, backlog
from issuelens.entrypoints.cli.offline import Offline, opened_offline
from issuelens.entrypoints.cli.output import exit_code, say, show_json, show_outcome, show_progress, show_proposal
from issuelens.entrypoints.cli.shared import (
    DEFAULTS,
    Apply,
    Common,
    Instructions,
    IssueArgument,
    NoModel,
    argument,
    at_the_terminal,
)
from issuelens.entrypoints.container import Container, opened

Target = Annotated[str, Parameter(help="owner/repo#N or the issue's URL; or owner/repo for its untriaged backlog.")]
Related = Annotated[tuple[str, ...], Parameter(negative="", help="Another owner/repo to search for duplicates.")]


async def triage(
    issue: Target,
    /,
    *,
    apply: Apply = False,
    instructions: Instructions = "",
    related: Related = (),
    no_model: NoModel = False,
    offline: Offline = False,
    limit: Limit = DEFAULT_LIMIT,
    token_budget: TokenBudget = None,
    again: Again = False,
    common: Common = DEFAULTS,
) -> int:
    if offline and apply:
        raise UsageError("--offline works on an import, which cannot be written to; leave out --apply.")
    others = [argument(parse_repository, name) for name in related]
    if repository := _repository_in(issue):
        async with _opened(common.container(no_model=no_model), offline, [repository, *others]) as lens:
            return await backlog(
                lens,
                repository,
                instructions=instructions,
                related=others,
                apply=apply,
                limit=limit,
                token_budget=token_budget,
                again=again,
                as_json=common.json,
            )
    ref = argument(parse_issue, issue)
    async with _opened(common.container(no_model=no_model), offline, [ref.repository, *others]) as lens:
        requester = at_the_terminal(instructions)
        result = await triage_issue(lens, ref, requester, apply=apply, related=others, watch=show_progress)
    if offline and not common.json:
        show_proposal(result.proposal, None)  # with no hint about --apply, which an import does not take
    else:
        show_outcome(result.proposal, result.receipts, as_json=common.json)
    return exit_code(result.receipts or (), result.proposal)


async def duplicates(
    issue: IssueArgument,
    /,
    *,
    instructions: Instructions = "",
    related: Related = (),
    no_model: NoModel = False,
    offline: Offline = False,
    common: Common = DEFAULTS,
) -> int:
    ref = argument(parse_issue, issue)
    others = [argument(parse_repository, name) for name in related]
    async with _opened(common.container(no_model=no_model), offline, [ref.repository, *others]) as lens:
        requester = at_the_terminal(instructions)
        result = await triage_issue(lens, ref, requester, kinds=(), related=others, watch=show_progress)
    assert result.report, "policy skips an issue only when something would be written"
    if common.json:
        show_json(result.report.duplicates)
    else:
        show_proposal(result.proposal, None)
        _show_closest(result.report.similar)
    return exit_code((), result.proposal)


def _repository_in(text: str) -> str | None:
    try:
        return parse_repository(text)
    except InvalidInput:
        return None


def _opened(container: Container, offline: bool, names: Sequence[str]) -> AbstractAsyncContextManager[IssueLens]:
    return opened_offline(container, names) if offline else opened(container)


def _show_closest(closest: Sequence[SimilarEntry]) -> None:
    """The maintainer who asked can judge weaker matches than a reporter should be shown."""
    if closest:
        say(("\nClosest issues", "bold"))
    for each in closest:
        say((each.issue, "cyan"), f" {each.title} ", (f"({each.state})", "dim"), indent=2)
        say(("; ".join(each.reasons), "dim"), indent=4)
