"""Which of a run's effects are also suggestions on their issue."""

from collections.abc import Iterable

from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.issue import OnIssue
from issuelens.domain.inbox.docket import Docket


def suggestions_in(receipts: Iterable[Receipt]) -> dict[str, int]:
    """GitHub's id for each suggestion, by its effect's."""
    return {each.effect_id: each.suggestion for each in receipts if each.suggestion}


def waiting_on_github(docket: Docket) -> dict[int, OnIssue]:
    """The unwritten effects that wait there, by the id of each one's suggestion."""
    ids = suggestions_in(docket.receipts.values())
    effects = (each for each in docket.proposal.effects if each.id in ids and each.id in docket.unwritten)
    return {ids[each.id]: each for each in effects if isinstance(each, OnIssue)}
