"""`issuelens triage OWNER/REPO`."""

import sys
from collections.abc import Sequence
from itertools import count
from typing import Annotated

from cyclopts import Parameter, validators

from issuelens.application.lens import IssueLens
from issuelens.application.roles.triage.backlog import DEFAULT_LIMIT, BacklogEntry, triage_backlog
from issuelens.entrypoints.cli.output import exit_code, outcome_json, say, show_json, show_progress, show_proposal
from issuelens.entrypoints.cli.shared import at_the_terminal

__all__ = ["DEFAULT_LIMIT", "Again", "Limit", "TokenBudget", "backlog"]

_POSITIVE = validators.Number(gte=1)
Limit = Annotated[int, Parameter(help="For a backlog: at most this many issues.", validator=_POSITIVE)]
TokenBudget = Annotated[
    int | None, Parameter(help="For a backlog: stop short of this many tokens.", validator=_POSITIVE)
]
Again = Annotated[bool, Parameter(negative="", help="For a backlog: ignore earlier runs and previews.")]


async def backlog(
    lens: IssueLens,
    repository: str,
    *,
    instructions: str = "",
    related: Sequence[str] = (),
    apply: bool = False,
    limit: int = DEFAULT_LIMIT,
    token_budget: int | None = None,
    again: bool = False,
    as_json: bool = False,
) -> int:
    position = count(1)

    def show(step: BacklogEntry) -> None:
        print(f"[{next(position)} of at most {limit}] {step.issue} {step.error}".rstrip(), file=sys.stderr)
        if step.proposal and not as_json:
            show_proposal(step.proposal, step.receipts)
            say("")

    result = await triage_backlog(
        lens,
        repository,
        at_the_terminal(instructions),
        apply=apply,
        limit=limit,
        token_budget=token_budget,
        related=related,
        again=again,
        watch=show_progress,
        on_step=show,
        progress=lambda message: print(message, file=sys.stderr),
    )
    if as_json:
        issues = [
            outcome_json(step.proposal, step.receipts)
            if step.proposal
            else {"subject": str(step.issue), "error": step.error}
            for step in result.steps
        ]
        show_json({"repository": repository, "issues": issues, "tokens": result.tokens, "stopped": result.stopped})
    else:
        say(result.summary)
        if not apply and any(step.proposal and step.proposal.effects for step in result.steps):
            say(("This is a preview; add --apply to write what it shows, with no new model calls for these.", "dim"))
        elif result.stopped:
            say(("Run it again to go on from here.", "dim"))
        if any(receipt.cause == "held" for step in result.steps for receipt in step.receipts or ()):
            say(("To decide what waits: issuelens inbox", "dim"))
    failed = result.interrupted or any(step.failed for step in result.steps)
    return int(failed) or exit_code((), *(step.proposal for step in result.steps if step.proposal))
