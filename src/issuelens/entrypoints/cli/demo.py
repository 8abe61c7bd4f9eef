"""`issuelens demo`."""

from textwrap import shorten
from typing import Annotated

from cyclopts import Parameter, validators

from issuelens.adapters.in_memory.sample import Sample, sample_tracker
from issuelens.adapters.in_memory.sample.backlog import file_a_thin_report
from issuelens.application.history import sync_repository
from issuelens.application.lens import IssueLens
from issuelens.application.previews import RoleResult
from issuelens.application.roles.attention import find_attention
from issuelens.application.roles.search import search_issues
from issuelens.application.roles.sweep import sweep_backlog
from issuelens.application.roles.triage import triage_issue
from issuelens.domain.effects.issue import AddLabel, Assign, StartWaiting
from issuelens.domain.grants import Requester
from issuelens.domain.text.wording import chance
from issuelens.domain.tracker.issues import Issue
from issuelens.domain.triage.report import TriageReport
from issuelens.entrypoints.cli.output import exit_code, outcome_json, say, show_json
from issuelens.entrypoints.container import opened
from issuelens.entrypoints.demo import demo_container

_WIDTH = 100
_QUERY = "is:open label:crash sync"


async def demo(
    *,
    json: Annotated[bool, Parameter(help="Print the result as JSON.")] = False,
    web: Annotated[bool, Parameter(help="Review the same issues in the browser.")] = False,
    port: Annotated[
        int,
        Parameter(
            help="The port for --web. With 0, any free one is used.", validator=validators.Number(gte=0, lte=65535)
        ),
    ] = 0,
) -> int:
    if web:
        from issuelens.entrypoints.cli.demo_web import serve_demo

        await serve_demo(port)
        return 0
    sample = sample_tracker()
    name, past = sample.repository.info.name, len(sample.repository.issues) - len(sample.arrivals)
    if not json:
        say((name, "bold"), f" is an invented notes app with {past} past issues.")
        say(f"{len(sample.arrivals)} more just came in. IssueLens triages them from that history, with no model.")
    outcomes = []
    async with opened(demo_container(sample)) as lens:
        await sync_repository(lens.ports, sample.repository.info)
        for issue, about in sample.arrivals:
            outcomes.append(await triage_issue(lens, issue.ref, Requester("cli"), apply=True))
            if not json:
                _show(issue, about, outcomes[-1])
        writes = len(sample.tracker.writes)
        for issue, _ in sample.arrivals:
            await triage_issue(lens, issue.ref, Requester("cli"), apply=True)
        repeated = len(sample.tracker.writes) - writes
        week = await _the_week(lens, sample)
    if json:
        facts = {"repository": name, "invented": True, "past_issues": past, "writes": writes}
        issues = [outcome_json(each.proposal, each.receipts) for each in outcomes]
        show_json(facts | {"writes_on_second_run": repeated, "issues": issues, "week": week})
    else:
        say(f"\n{writes} writes, all in memory. Triaging them again made {repeated} more.")
        for command, outcome in week.items():
            _row(command, outcome)
        say(("Preview it on a real issue: ", "dim"), "issuelens triage owner/repo#123")
    return exit_code(receipt for each in outcomes for receipt in each.receipts or ())


async def _the_week(lens: IssueLens, sample: Sample) -> dict[str, str]:
    """A line from each of the commands that look after the issues that are already there."""
    name, requester = sample.repository.info.name, Requester("cli")
    found = await search_issues(lens, name, _QUERY, requester)
    attention = await find_attention(lens, name, requester)
    swept = (await sweep_backlog(lens, name, requester)).report
    thin = file_a_thin_report(sample.repository)
    asked = (await triage_issue(lens, thin.ref, requester, apply=True)).proposal
    items = (line[2:] for each in asked.effects for line in each.preview.splitlines() if line.startswith("- "))
    missing = ", ".join(each for each in items if not each.startswith("#"))  # the others are related issues
    waiting = ", ".join(each.label for each in asked.effects if isinstance(each, StartWaiting))
    counts = (
        f"{len(swept.duplicates)} duplicate, {len(swept.fixed)} probably fixed and {len(swept.abandoned)} abandoned"
    )
    return {
        "search": f"{found.total} issues match {_QUERY}",
        "attention": attention.summary,
        "follow-up": f"#{thin.number} says “idk”, so it is asked for {missing} and labelled {waiting}",
        "sweep": f"{counts}, each for a maintainer to close",
    }


def _show(issue: Issue, about: str, result: RoleResult[TriageReport | None]) -> None:
    proposal, receipts, report = result.proposal, result.receipts or (), result.report
    assert report, "the sample's policy skips no issue"
    written = [effect for effect, receipt in zip(proposal.effects, receipts, strict=True) if receipt.changed]
    odds = {each.name: each.probability for each in report.labels}
    labels = [f"{each.label} {chance(odds[each.label])}" for each in written if isinstance(each, AddLabel)]
    say((f"\n#{issue.number} ", "bold cyan"), (issue.title, "bold"), (f"  ({about})", "dim"))
    _row("labels", ", ".join(labels) or "none is sure enough")
    for effect in written:
        if isinstance(effect, Assign):
            _row("assigned", effect.login, effect.reason)
    for match in [*report.duplicates.potential_duplicates, *report.duplicates.possibly_related][:1]:
        _row("match", f"#{match.number} {match.recommendation}", match.primary_match)
    for refusal in proposal.refusals:
        _row("refused", refusal.what, refusal.why)


def _row(what: str, value: str, reason: str = "") -> None:
    reason = shorten(reason, _WIDTH - 14 - len(value), placeholder="…")
    say((f"{what:<10}", "green"), value, (reason and f"  {reason}", "dim"), indent=2)
