"""`issuelens triage` and `issuelens duplicates`."""

from itertools import count
from typing import Annotated

from cyclopts import Parameter, validators

from issuelens.application.roles.triage import triage_issue
from issuelens.application.roles.triage.backlog import DEFAULT_LIMIT, BacklogEntry, BacklogResult, triage_backlog
from issuelens.domain.refs import parse_issue, parse_repository
from issuelens.entrypoints.cli import UsageError
from issuelens.entrypoints.cli.offline import Offline
from issuelens.entrypoints.cli.output import (
    exit_code,
    outcome_json,
    say,
    show_json,
    show_outcome,
    show_progress,
    show_proposal,
)
from issuelens.entrypoints.cli.progress import tell
from issuelens.entrypoints.cli.shared import (
    DEFAULTS,
    Apply,
    Common,
    Instructions,
    IssueArgument,
    NoModel,
    argument,
    at_the_terminal,
    parse_target,
)

Target = Annotated[
    str, Parameter(help="The issue, as owner/repo#N or its URL. Give owner/repo for all untriaged issues.")
]
Related = Annotated[tuple[str, ...], Parameter(help="Another owner/repo to search for duplicates.")]
_POSITIVE = validators.Number(gte=1)
Limit = Annotated[int, Parameter(help="In a backlog, triage at most this many issues.", validator=_POSITIVE)]
TokenBudget = Annotated[
    int | None, Parameter(help="In a backlog, stop before this many tokens are used.", validator=_POSITIVE)
]
Again = Annotated[bool, Parameter(help="In a backlog, ignore earlier runs and previews.")]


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
    (repository, ref), requester = argument(parse_target, issue), at_the_terminal(instructions)
    async with common.lens(no_model=no_model, offline=[repository, *others] if offline else ()) as lens:
        if ref is None:
            position = count(1)
            backlog = await triage_backlog(
                lens,
                repository,
                requester,
                apply=apply,
                limit=limit,
                token_budget=token_budget,
                related=others,
                again=again,
                watch=show_progress,
                on_step=lambda step: _show_step(f"{next(position)} of at most {limit}", step, common.json),
                progress=tell,
            )
            return _show_backlog(repository, backlog, apply=apply, as_json=common.json)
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
    async with common.lens(no_model=no_model, offline=[ref.repository, *others] if offline else ()) as lens:
        requester = at_the_terminal(instructions)
        result = await triage_issue(lens, ref, requester, kinds=(), related=others, watch=show_progress)
    assert result.report, "policy skips an issue only when something would be written"
    if common.json:
        show_json(result.report.duplicates)
    else:
        show_proposal(result.proposal, None)
    return exit_code((), result.proposal)


def _show_step(position: str, step: BacklogEntry, as_json: bool) -> None:
    tell(f"[{position}] {step.issue} {step.error}".rstrip())
    if step.proposal and not as_json:
        show_proposal(step.proposal, step.receipts)
        say("")


def _show_backlog(repository: str, result: BacklogResult, *, apply: bool, as_json: bool) -> int:
    if as_json:
        issues = [
            outcome_json(step.proposal, step.receipts)
            if step.proposal
            else {"subject": str(step.issue), "error": step.error}
            for step in result.steps
        ]
        totals = {"tokens": result.tokens, "stopped": result.stopped, "passed_over": result.passed_over}
        show_json({"repository": repository, "issues": issues, **totals})
    else:
        say(result.summary)
        if not apply and any(step.proposal and step.proposal.effects for step in result.steps):
            say(("This is a preview; add --apply to write what it shows, with no new model calls for these.", "dim"))
        elif result.stopped and apply:
            say(("Run it again to go on from here.", "dim"))
        if any(receipt.cause == "held" for step in result.steps for receipt in step.receipts or ()):
            say(("To decide what waits: issuelens inbox", "dim"))
    failed = result.interrupted or any(step.failed for step in result.steps)
    return int(failed) or exit_code((), *(step.proposal for step in result.steps if step.proposal))
