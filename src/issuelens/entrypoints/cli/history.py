"""`issuelens sync`, `issuelens import` and `issuelens eval`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
from cyclopts import Parameter, validators
from msgspec.structs import replace

from issuelens.adapters.archive import read_archive
from issuelens.application.history import sync_repository
from issuelens.application.history.backtest import TOKENS_PER_ISSUE, run_backtest, sample_for_model, score_model
from issuelens.application.lens import IssueLens
from issuelens.application.suggestions import follow_suggestions
from issuelens.domain.errors import InvalidInput
from issuelens.domain.history.backtest import Backtest, Case, Measure
from issuelens.domain.history.mirror import MirrorStatus, imported_repository
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import parse_repository
from issuelens.domain.rules.scoring import score_rules
from issuelens.domain.triage.rehearsal import Writes, replayed_writes
from issuelens.entrypoints.backtest_html import HEADINGS, backtest_page, cells_of
from issuelens.entrypoints.cli.offline import Offline, find_import
from issuelens.entrypoints.cli.output import say, show_json
from issuelens.entrypoints.cli.rules import rules_to_score
from issuelens.entrypoints.cli.shared import DEFAULTS, Common, argument
from issuelens.entrypoints.container import opened

Name = Annotated[str, Parameter(help="owner/repo")]


async def sync(
    repository: Name,
    /,
    *,
    afresh: Annotated[bool, Parameter(negative="", help="Read everything again, and so find all deletions.")] = False,
    common: Common = DEFAULTS,
) -> int:
    name = argument(parse_repository, repository)
    async with opened(common.container(no_model=True)) as lens:
        found = await lens.ports.tracker.repository(name)
        _progress(f"Syncing {found.name}.")
        status = await sync_repository(lens.ports, found, progress=_progress, afresh=afresh)
        await follow_suggestions(lens.ports, found.name)
    if not status.sync.complete:
        _progress("It stopped to leave half of GitHub's hourly quota; run it again once that has renewed.")
    _show_status(status, common, complete=status.sync.complete)
    return 0


async def import_(
    repository: Name,
    file: Annotated[Path, Parameter(help="JSON Lines or a JSON array of issues, gzipped or not.")],
    /,
    *,
    add: Annotated[bool, Parameter(negative="", help="Keep imported issues that this file lacks.")] = False,
    common: Common = DEFAULTS,
) -> int:
    found = imported_repository(argument(parse_repository, repository))
    archive = read_archive(file, found.name)
    container = common.container()
    async with container.cleanup():
        history = container.history()
        _progress(f"Storing {len(archive.issues):,} issues.")
        removed = await history.load(found, *archive, keep_others=add)
        del archive  # indexing needs the memory
        _progress(f"Indexing {found.name}.")
        await history.learn(found, _progress)
        status = await history.status(found)
    if removed:
        _progress(f"Dropped {removed:,} issues of the earlier import that this file lacks; --add would keep them.")
    _show_status(status, common, removed=removed)
    return 0


async def evaluate(
    repository: Name,
    /,
    *,
    offline: Offline = False,
    predictions: Annotated[Path | None, Parameter(help="Write each issue's prediction here, as JSON Lines.")] = None,
    html: Annotated[Path | None, Parameter(help="Write a page with plots and the worst misses here.")] = None,
    with_model: Annotated[
        int, Parameter(help="Also score the model on this many issues.", validator=validators.Number(gte=0))
    ] = 0,
    policy: Annotated[
        Path | None, Parameter(help="Score this file's rules. Default: the repository's; offline, this folder's.")
    ] = None,
    common: Common = DEFAULTS,
) -> int:
    name = argument(parse_repository, repository)
    for path in filter(None, (predictions, html)):
        with _writing(path):  # now, rather than after minutes of work
            path.open("ab").close()
    async with opened(common.container(no_model=not with_model)) as lens:
        history = lens.ports.history
        if with_model:
            lens.ports.model_for("--with-model")
            _progress(
                f"Asking the model about {with_model:,} issues takes about {with_model * TOKENS_PER_ISSUE:,} tokens."
            )
        if offline:
            found = await find_import(history, name)
        else:
            found = await lens.ports.tracker.repository(name)
            if not (status := await sync_repository(lens.ports, found, progress=_progress)).sync.complete:
                _progress(status.summary)
        rules = await rules_to_score(policy, None if offline else lens.ports.tracker, found.name, _progress)
        backtest, cases = await run_backtest(history, found, _progress)
        backtest = replace(backtest, measures=(*backtest.measures, *score_rules(rules, [each for each, _ in cases])))
        if predictions:
            with _writing(predictions):
                predictions.write_bytes(msgspec.json.Encoder().encode_lines(map(_row, cases, replayed_writes(cases))))
        if with_model:
            backtest = replace(backtest, measures=(*backtest.measures, *await _ask_model(lens, cases, with_model)))
        await history.keep_backtest(found, backtest)
    if html:
        with _writing(html):
            html.write_text(backtest_page(backtest), encoding="utf-8")
    _show_backtest(backtest, common)
    return 0


async def _ask_model(lens: IssueLens, cases: Sequence[Case], count: int) -> list[Measure]:
    from issuelens.entrypoints.cli.rehearsal import rehearse

    async def triage(case: Case) -> Proposal:
        _progress(f"Asking the model about #{case[1].number}.")
        return await rehearse(lens, cases, case)

    return await score_model(cases, sample_for_model(cases, count), triage)


def _row(case: Case, writes: Writes) -> dict[str, Any]:
    _, prediction = case
    return {
        "number": prediction.number,
        "duplicates": [each.number for each in prediction.similar],
        "labels": [each.name for each in prediction.labels if each.likely],
        "applied_labels": writes.labels,
        "assignees": [each.name for each in prediction.owners],
        "applied_assignees": writes.assignees,
        "shown": [each.issue.number for each in writes.shown],
    }


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written ({error.strerror}); check the path.") from None


def _progress(message: str) -> None:
    print(message, file=sys.stderr)


def _show_status(status: MirrorStatus, common: Common, **details: object) -> None:
    if common.json:
        show_json({"repository": status.repository.name, "issues": status.issues, **details})
    else:
        say(status.summary)


def _show_backtest(backtest: Backtest, common: Common) -> None:
    if common.json:
        show_json(backtest)
        return
    say((backtest.repository, "bold cyan"), f": {backtest.issues:,} issues, replayed in time order\n")
    width = max(len(measure.name) for measure in backtest.measures)
    for place, (name, value, count, baseline) in enumerate([HEADINGS, *map(cells_of, backtest.measures)]):
        say((f"{name:<{width}}  {value:>6}  {count:>7}  {baseline}", "" if place else "bold"))
