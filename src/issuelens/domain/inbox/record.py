"""What `apply` and `undo` need of a run, cut down so that whoever can read the repository may read it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from issuelens.domain.effects.issue import OnIssue
from issuelens.domain.inbox.docket import Docket
from issuelens.domain.proposals import UNDO
from issuelens.domain.runs import Event, Proposed, Receipted, RunSummary


class RunRecord(Struct, frozen=True):
    run: RunSummary
    events: Sequence[Event]


class IssueRecord(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    runs: Sequence[RunRecord]


def record_of(docket: Docket, *, with_held: bool) -> RunRecord:
    """Keeps only the run's writes to the issue that were made or held, since those were cleared for publication.

    Without `with_held`, a held one is kept only if it was shown on the issue as a suggestion.
    """
    proposal, receipts = docket.proposal, docket.receipts
    effects = tuple(
        replace(effect, reason="")
        for effect in proposal.effects
        if isinstance(effect, OnIssue) and effect.target == proposal.subject.lower()
        if (receipt := receipts.get(effect.id))
        if receipt.outcome != "not_applied" or (receipt.cause == "held" and (with_held or receipt.suggestion))
    )
    public = replace(
        proposal,
        effects=effects,
        guesses=(),
        sources=proposal.sources if effects else (),
        answer="",
        report=proposal.report if proposal.role == UNDO else {},
        refusals=(),
        notes=(),
    )
    settled = (Receipted(replace(receipts[each.id], message="")) for each in effects)
    return RunRecord(replace(docket.run, headline="", title=""), [Proposed(public), *settled])
