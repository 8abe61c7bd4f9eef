"""`issuelens inbox`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter, validators

from issuelens.application import inbox as review
from issuelens.application.history.suggestions import follow_suggestions
from issuelens.application.lens import IssueLens
from issuelens.domain.effects.issue.state import MAX_COMMENT_CHARACTERS
from issuelens.domain.inbox.docket import Docket, waiting_on_github
from issuelens.domain.text.strict_yaml import decode_text
from issuelens.domain.triage.report import TriageReport
from issuelens.entrypoints.cli import PLAIN_FLAGS, UsageError
from issuelens.entrypoints.cli.output import (
    exit_code,
    outcome_json,
    say,
    show_json,
    show_outcome,
    show_progress,
    show_proposal,
)
from issuelens.entrypoints.cli.shared import DEFAULTS, Common
from issuelens.entrypoints.files import read_up_to

app = App(name="inbox", default_parameter=PLAIN_FLAGS)
RunId = Annotated[str, Parameter(help="A run's id, or the start of it.")]
Changes = Annotated[str, Parameter(help="The changes, by their ids in `issuelens inbox show`. Default: all undecided.")]
_BY = "terminal"
_MAX_BYTES = 4 * MAX_COMMENT_CHARACTERS


@app.command(name="list")
@app.default
async def list_(
    *,
    repository: Annotated[str | None, Parameter(help="List only those for this owner/repo.")] = None,
    limit: Annotated[int, Parameter(help="How many to list.", validator=validators.Number(gte=1, lte=1000))] = 50,
    common: Common = DEFAULTS,
) -> None:
    """List the proposals that wait for a maintainer."""
    async with common.wired() as container:
        log = container.runs()
        held = await review.dockets_of(log, await log.recent(repository=repository, status="held", limit=limit))
        if any(map(waiting_on_github, held)):  # only then does the list need GitHub
            await follow_suggestions(container.lens().ports, repository)
        dockets = await review.dockets_of(log, await log.recent(repository=repository, status="held", limit=limit))
    if common.json:
        show_json([_as_json(each) for each in dockets])
        return
    for docket in dockets:
        say((docket.run.id, "cyan"), f"  {docket.run.subject}  ", (docket.run.title, "bold"))
        say((", ".join(docket.effect(each).summary for each in docket.unwritten), "dim"), indent=18)
    if not dockets:
        say("Nothing waits for review.")


@app.command
async def show(run: RunId, /, *, common: Common = DEFAULTS) -> None:
    """Show one proposal, with an id for each change."""
    async with common.wired() as container:
        docket = await review.docket_of(container.runs(), run)
    if common.json:
        show_json(_as_json(docket))
        return
    show_proposal(docket.proposal, [each for each in docket.receipts.values() if each.cause != "held"])
    triage = docket.proposal.report_as(TriageReport)
    for similar in triage.similar if triage else ():
        say(f"similar: {similar.issue} {similar.title}  ", ("; ".join(similar.reasons), "dim"), indent=2)
    for effect in docket.proposal.effects:
        say((effect.id[:8], "cyan"), f"  {docket.standing(effect.id):<9}  {effect.summary}")


@app.command
async def approve(run: RunId, /, *changes: Changes, common: Common = DEFAULTS) -> int:
    """Write a proposal's changes, after checking that they still apply."""
    async with common.lens(no_model=True) as lens:
        ids = changes or (await review.docket_of(lens.ports.runs, run)).undecided
        return await _carry_out(lens, await review.decide(lens, run, _BY, approve=ids), common)


@app.command
async def reject(run: RunId, /, *changes: Changes, common: Common = DEFAULTS) -> int:
    """Reject changes, so that triage does not propose them for that issue again."""
    async with common.lens(no_model=True) as lens:
        ids = changes or (await review.docket_of(lens.ports.runs, run)).undecided
        return await _carry_out(lens, await review.decide(lens, run, _BY, reject=ids), common)


@app.command
async def dismiss(run: RunId, /, *, common: Common = DEFAULTS) -> None:
    """Take a proposal out of the inbox without writing the rest of it, or counting it as wrong."""
    async with common.lens(no_model=True) as lens:
        docket = await review.dismiss(lens, run, _BY)
    if common.json:
        show_json(_as_json(docket))
    else:
        say(f"Dismissed run {docket.run.id}.")


@app.command
async def edit(
    run: RunId,
    change: Annotated[str, Parameter(help="The change, by its id in `issuelens inbox show`.")],
    text: Annotated[str | None, Parameter(help="The label, login or text to write instead.")] = None,
    /,
    *,
    file: Annotated[Path | None, Parameter(help="Read the text from this file.")] = None,
    page: Annotated[str | None, Parameter(help="Which wiki page, if the change covers several.")] = None,
    common: Common = DEFAULTS,
) -> int:
    """Write your own version of a change in its place."""
    if (text is None) == (file is None):
        raise UsageError("Give either the new text or --file.")
    content = decode_text(read_up_to(file, _MAX_BYTES), str(file), _MAX_BYTES) if file else text or ""
    async with common.lens(no_model=True) as lens:
        names = list((await review.docket_of(lens.ports.runs, run)).effect(change).texts)
        name = page or (names[0] if len(names) == 1 else "")
        return await _carry_out(lens, await review.edit(lens, run, _BY, change, {name: content}), common)


async def _carry_out(lens: IssueLens, docket: Docket, common: Common) -> int:
    outcome = docket.proposal, await review.carry_out(lens, docket.run.id)
    proposal, receipts = await review.collect(lens, docket, show_progress) or outcome
    show_outcome(proposal, receipts, as_json=common.json)
    return exit_code(receipts)


def _as_json(docket: Docket) -> dict[str, Any]:
    receipts = [docket.receipts[each.id] for each in docket.proposal.effects if each.id in docket.receipts]
    return outcome_json(docket.proposal, receipts) | {"undecided": docket.undecided}
