"""`issuelens search` and `issuelens attention`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from cyclopts import Parameter

from issuelens.application.history import sync_repository
from issuelens.application.lens import IssueLens
from issuelens.application.roles.attention import find_attention, send_digest
from issuelens.application.roles.search import search_issues
from issuelens.domain.attention.report import SHOWN, Attention
from issuelens.domain.effects.messages import Channel
from issuelens.domain.refs import parse_repository
from issuelens.domain.search.query import Query
from issuelens.domain.search.results import SearchResults
from issuelens.entrypoints.cli import UsageError
from issuelens.entrypoints.cli.offline import Offline
from issuelens.entrypoints.cli.output import exit_code, say, show_json, show_outcome, show_progress
from issuelens.entrypoints.cli.progress import showing_progress
from issuelens.entrypoints.cli.shared import (
    DEFAULTS,
    NOT_NEGATIVE,
    Apply,
    Common,
    RepositoryArgument,
    argument,
    at_the_terminal,
)


async def search(
    repository: RepositoryArgument,
    query: Annotated[
        str, Parameter(help="What to look for, such as 'is:open label:bug crash'.", allow_leading_hyphen=True)
    ],
    /,
    *,
    limit: Annotated[
        int, Parameter(help="How many to list. The total still counts every match.", validator=NOT_NEGATIVE)
    ] = 30,
    offline: Offline = False,
    common: Common = DEFAULTS,
) -> int:
    name, has_words = argument(parse_repository, repository), bool(argument(Query, query).words)
    async with with_history(name, common, offline=offline) as lens:
        results = await search_issues(lens, name, query, at_the_terminal(), limit=limit)
    if common.json:
        show_json(results)
    else:
        _show_results(results, with_reasons=has_words)
    return 0


async def attention(
    repository: RepositoryArgument,
    /,
    *,
    limit: Annotated[
        int | None,
        Parameter(
            help="How many issues to show in each list. Default: ten, or all with --json.", validator=NOT_NEGATIVE
        ),
    ] = None,
    waiting_label: Annotated[
        str | None, Parameter(help="The label for issues that wait for their reporter. Default: your policy's.")
    ] = None,
    send: Annotated[Channel | None, Parameter(help="Turn the lists into a message, which --apply sends.")] = None,
    to: Annotated[tuple[str, ...], Parameter(help="An address to send the message to. Default: RECIPIENTS.")] = (),
    apply: Apply = False,
    offline: Offline = False,
    common: Common = DEFAULTS,
) -> int:
    name, requester = argument(parse_repository, repository), at_the_terminal()
    if (apply or to) and not send:
        raise UsageError("--apply and --to are for a digest; add --send email or --send teams.")
    if offline and apply:
        raise UsageError("--offline only shows a digest of an import; leave out --apply.")
    async with with_history(name, common, offline=offline) as lens:
        report = await find_attention(lens, name, requester, waiting_label=waiting_label)
        if send:
            sent = await send_digest(
                lens, report, requester, channel=send, recipients=to, apply=apply, watch=show_progress
            )
            show_outcome(sent.proposal, sent.receipts, as_json=common.json)
            return exit_code(sent.receipts or (), sent.proposal)
    if common.json:
        show_json(report if limit is None else report.first(limit))
    else:
        _show_attention(report.first(SHOWN if limit is None else limit))
    return 0


@asynccontextmanager
async def with_history(name: str, common: Common, *, offline: bool, no_model: bool = True) -> AsyncIterator[IssueLens]:
    """Opens the application, and first syncs the repository if its history is incomplete."""
    async with common.lens(no_model=no_model, offline=[name] if offline else ()) as lens:
        status = await lens.ports.history.status(await lens.ports.tracker.repository(name))
        if not (offline or (status.sync.has_every_issue and status.sync.has_every_comment)):
            with showing_progress() as progress:
                progress(f"Syncing {status.repository.name} first.")
                await sync_repository(lens.ports, status.repository, progress=progress)
        yield lens


def _show_results(results: SearchResults, *, with_reasons: bool) -> None:
    for each in results.issues:
        labels = "".join(f" [{label}]" for label in each.labels)
        say((f"#{each.number} ", "bold cyan"), each.title, (f" ({each.state})", "dim"), (labels, "yellow"))
        if with_reasons:
            say((each.why, "dim"), indent=2)
    total = f"{results.total:,} issue{' matches' if results.total == 1 else 's match'}"
    listed = f"; the first {len(results.issues):,} are listed" * (0 < len(results.issues) < results.total)
    say("\n" * bool(results.issues), (f"{total if results.complete else f'At least {total}'}{listed}.", "bold"))
    for note in results.notes:
        say((note, "dim"))


def _show_attention(report: Attention) -> None:
    say((report.repository, "bold cyan"), f"  {report.summary}")
    for heading, total, entries in report.lists():
        say((f"\n{heading} ({total:,})", "bold"))
        for each in entries:
            say((f"#{each.number} ", "cyan"), each.title, indent=2)
            say((each.why, "dim"), indent=4)
        if total > len(entries):
            say((f"and {total - len(entries):,} more; --limit {total} lists them all", "dim"), indent=2)
    for note in report.notes:
        say((f"\n{note}", "dim"))
