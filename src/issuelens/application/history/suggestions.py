"""Records which of our suggestions maintainers approved or dismissed on GitHub, in the inbox and in history."""

from contextlib import suppress

from issuelens.application.concurrency import all_of
from issuelens.application.dockets import docket_of, dockets_of, withdraw
from issuelens.application.history.own_writes import mark_of
from issuelens.application.ports import Ports
from issuelens.application.reading.suggestions import read_suggestions
from issuelens.application.run import Run
from issuelens.domain.clock import now
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.issue import OnIssue
from issuelens.domain.errors import IssueLensError
from issuelens.domain.inbox.docket import Docket, waiting_on_github
from issuelens.domain.inbox.scorecard import Pick, picks_rejected
from issuelens.domain.proposals import Review
from issuelens.domain.runs import Receipted, Reviewed, Settled, status_after

_RUNS_FOLLOWED = 50
_BY = "a maintainer on GitHub"


async def follow_suggestions(ports: Ports, repository: str | None = None) -> None:
    """One request for each issue on which a suggestion of ours waits. If GitHub cannot be read, it goes on waiting."""
    held = await ports.runs.recent(repository=repository, status="held", limit=_RUNS_FOLLOWED)
    await all_of(_follow(ports, each) for each in await dockets_of(ports.runs, held) if waiting_on_github(each))


async def _follow(ports: Ports, docket: Docket) -> None:
    states: dict[int, str] = {}
    issues = {each.issue for each in waiting_on_github(docket).values()}
    with suppress(IssueLensError):
        for listed in await all_of(read_suggestions(ports.tracker, each) for each in issues):
            states |= {each.id: each.state for each in listed or ()}

    def those(state: str) -> list[OnIssue]:
        return [each for number, each in waiting_on_github(docket).items() if states.get(number) == state]

    if those("approved") or those("dismissed"):
        async with ports.turns.lease(f"review {docket.run.id}"):
            docket = await docket_of(ports.runs, docket.run.id)  # someone may just have decided in the inbox
            await _record(ports, docket, those("approved"), those("dismissed"))


async def _record(ports: Ports, docket: Docket, approved: list[OnIssue], dismissed: list[OnIssue]) -> None:
    """An approved change is the maintainer's own: history learns from it, and our undo leaves it alone."""
    at, effects = now(), docket.proposal.effects
    if ports.scorecard:
        kept = [Pick(each.issue, *pick, "kept", at) for each in approved for pick in each.picks]
        await ports.scorecard.record([*kept, *picks_rejected([it for it in effects if it in dismissed], (), at)])
    for effect in approved:
        if mark := mark_of(effect, at, "maintainer"):
            await ports.history.remember_own_writes(effect.destination, [mark])
    receipts = [Receipt(effect_id=each.id, outcome="completed", at=at) for each in approved] + [
        Receipt(effect_id=each.id, outcome="not_applied", at=at, cause="rejected", message="it was dismissed on GitHub")
        for each in dismissed
    ]
    review = Review(_BY, tuple(each.id for each in approved), tuple(each.id for each in dismissed))
    status = status_after((docket.receipts | {each.effect_id: each for each in receipts}).values())
    await Run(docket.run, ports.runs, ()).save(Reviewed(review), *map(Receipted, receipts), Settled(status))
    if closed := {each.target for each in (*approved, *dismissed) if each.kind == "close"}:
        notices = [it.id for it in effects if it.after == "close" and it.target in closed and it.id in docket.undecided]
        await withdraw(ports, await docket_of(ports.runs, docket.run.id), notices, _BY, "it was decided on GitHub")
