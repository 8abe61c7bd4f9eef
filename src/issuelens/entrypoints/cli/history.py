"""`issuelens sync`, `issuelens import` and `issuelens eval`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
from cyclopts import Parameter
from msgspec.structs import replace

from issuelens.adapters.archive import read_archive
from issuelens.application.history import sync_repository
from issuelens.application.history.backtest import TOKENS_PER_ISSUE, run_backtest, sample_for_model, score_model
from issuelens.application.history.suggestions import follow_suggestions
from issuelens.application.lens import IssueLens
from issuelens.domain.errors import InvalidInput
from issuelens.domain.history.backtest import Case, Measure, Writes
from issuelens.domain.history.mirror import MirrorStatus, imported_repository
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import parse_repository
from issuelens.domain.tracker.issues import Repository
from issuelens.entrypoints.backtest_html import backtest_page
from issuelens.entrypoints.cli.backtest import policy_to_try, show_backtest
from issuelens.entrypoints.cli.offline import Offline, find_import
from issuelens.entrypoints.cli.output import say, show_json
from issuelens.entrypoints.cli.progress import showing_progress, tell
from issuelens.entrypoints.cli.shared import DEFAULTS, NOT_NEGATIVE, Common, RepositoryArgument, argument
from issuelens.ports.history import Progress


async def sync(
    repository: RepositoryArgument,
    /,
    *,
    afresh: Annotated[
        bool, Parameter(help="Read every issue again, which also finds those that were deleted.")
    ] = False,
    common: Common = DEFAULTS,
) -> int:
    name = argument(parse_repository, repository)
    async with common.lens(no_model=True) as lens:
        found = await lens.ports.tracker.repository(name)
        with showing_progress() as progress:
            progress(f"Syncing {found.name}.")
            status = await sync_repository(lens.ports, found, progress=progress, afresh=afresh)
        await follow_suggestions(lens.ports, found.name)
    if not status.sync.complete:
        tell("The sync stopped early, to leave half of GitHub's hourly quota; run it again in an hour.")
    _show_status(status, common, complete=status.sync.complete)
    return 0


async def import_(
    repository: RepositoryArgument,
    file: Annotated[Path, Parameter(help="The issues, as JSON Lines or a JSON array. The file may be gzipped.")],
    /,
    *,
    add: Annotated[
        bool, Parameter(help="Add to the issues that you imported earlier, instead of replacing them.")
    ] = False,
    common: Common = DEFAULTS,
) -> int:
    found = imported_repository(argument(parse_repository, repository))
    container = common.container()
    with showing_progress() as progress:
        archive = read_archive(file, found.name)
        async with container.cleanup():
            history = container.history()
            progress(f"Storing {len(archive.issues):,} issues.")
            removed = await history.load(found, *archive, keep_others=add)
            del archive  # indexing needs the memory
            progress(f"Indexing {found.name}.")
            await history.learn(found, progress)
            status = await history.status(found)
    if removed:
        tell(f"Dropped {removed:,} issues of the earlier import that this file lacks; --add would keep them.")
    _show_status(status, common, removed=removed)
    return 0


async def evaluate(
    repository: RepositoryArgument,
    /,
    *,
    offline: Offline = False,
    predictions: Annotated[Path | None, Parameter(help="Write each issue's prediction here, as JSON Lines.")] = None,
    html: Annotated[
        Path | None, Parameter(help="Write the report here, as a web page that links to each mistake.")
    ] = None,
    with_model: Annotated[int, Parameter(help="Also score the model on this many issues.", validator=NOT_NEGATIVE)] = 0,
    policy: Annotated[
        Path | None,
        Parameter(help="The policy file to try. Default: the repository's, or with --offline this folder's."),
    ] = None,
    common: Common = DEFAULTS,
) -> int:
    name = argument(parse_repository, repository)
    for path in filter(None, (predictions, html)):
        with _writing(path):  # now, rather than after minutes of work
            path.open("ab").close()
    async with common.lens(no_model=not with_model) as lens:
        history = lens.ports.history
        if with_model:
            lens.ports.model_for("--with-model")
            tell(f"Asking the model about {with_model:,} issues takes about {with_model * TOKENS_PER_ISSUE:,} tokens.")
        with showing_progress() as progress:
            found = await find_import(history, name) if offline else await _synced(lens, name, progress)
            config = await policy_to_try(policy, None if offline else lens.ports.tracker, found.name, tell)
            backtest, cases, writes = await run_backtest(history, found, progress, config)
            if predictions:
                with _writing(predictions):
                    predictions.write_bytes(msgspec.json.Encoder().encode_lines(map(_row, cases, writes)))
            if with_model:
                of_the_model = await _ask_model(lens, cases, with_model, progress)
                backtest = replace(backtest, measures=(*backtest.measures, *of_the_model))
        await history.keep_backtest(found, backtest)
    if html:
        with _writing(html):
            html.write_text(backtest_page(backtest), encoding="utf-8")
    (show_json if common.json else show_backtest)(backtest)
    return 0


async def _synced(lens: IssueLens, name: str, progress: Progress) -> Repository:
    found = await lens.ports.tracker.repository(name)
    if not (status := await sync_repository(lens.ports, found, progress=progress)).sync.complete:
        tell(status.summary)
    return found


async def _ask_model(lens: IssueLens, cases: Sequence[Case], count: int, progress: Progress) -> list[Measure]:
    from issuelens.entrypoints.cli.rehearsal import rehearse

    sample = sample_for_model(cases, count)

    async def triage(case: Case) -> Proposal:
        progress(f"Asking the model about issue {sample.index(case) + 1:,} of {len(sample):,}.")
        return await rehearse(lens, cases, case)

    return await score_model(cases, sample, triage)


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


def _show_status(status: MirrorStatus, common: Common, **details: object) -> None:
    if common.json:
        show_json({"repository": status.repository.name, "issues": status.issues, **details})
    else:
        say(status.summary)
