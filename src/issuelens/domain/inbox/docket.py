"""A held proposal as a maintainer sees it, and what their decision changes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Self, cast

from msgspec import Struct
from msgspec.structs import replace

from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.issue import DismissSuggestion, OnIssue
from issuelens.domain.effects.issue.state import MAX_COMMENT_CHARACTERS
from issuelens.domain.errors import Conflict, InvalidInput, LimitExceeded, NotFound
from issuelens.domain.fix.publication import as_published
from issuelens.domain.proposals import UNDO, Proposal, Review
from issuelens.domain.runs import Event, Proposed, Receipted, Reviewed, RunSummary, proposal_in, receipts_in
from issuelens.domain.text.lines import with_line_ends_of

EDITED = "a maintainer's edit"
Standing = Literal["undecided", "approved", "rejected", "written", "refused"]


class Docket(Struct, frozen=True):
    """A run's latest proposal, and where each of its effects stands."""

    run: RunSummary
    proposal: Proposal
    receipts: dict[str, Receipt]
    reviews: tuple[Review, ...]
    versions: dict[str, Effect]
    """Every effect that the run has had, those that an edit replaced among them."""
    was_held: bool

    @classmethod
    def of(cls, run: RunSummary, events: Sequence[Event]) -> Self | None:
        if (proposal := proposal_in(events)) is None:
            return None
        return cls(
            run,
            proposal,
            receipts_in(events),
            tuple(event.review for event in events if isinstance(event, Reviewed)),
            {each.id: each for event in events if isinstance(event, Proposed) for each in event.proposal.effects},
            any(isinstance(event, Receipted) and event.receipt.cause == "held" for event in events),
        )

    @property
    def undecided(self) -> list[str]:
        return [each.id for each in self.proposal.effects if self.standing(each.id) == "undecided"]

    @property
    def unwritten(self) -> list[str]:
        """Those that wait for a decision or for their write."""
        return [each.id for each in self.proposal.effects if self.standing(each.id) in ("undecided", "approved")]

    @property
    def is_stale(self) -> bool:
        return any(each.cause == "conflict" for each in self.receipts.values())

    @property
    def can_retry(self) -> bool:
        """Whether approved writes failed and can be sent again. A preview has no receipts, so it is never retried."""
        has_failed = any(each.failed for each in self.receipts.values())
        is_unfinished = has_failed or (self.run.status in ("failed", "cancelled") and bool(self.receipts))
        return is_unfinished and bool(self.unwritten) and not self.is_stale

    @property
    def can_undo(self) -> bool:
        return self.run.role != UNDO and bool(self.changes)

    @property
    def changes(self) -> list[tuple[Effect, Effect | None]]:
        """What the run may have changed, last first, each with what reverses it. A suggestion is dismissed."""
        dismissals: list[tuple[Effect, Effect | None]] = [
            (effect, DismissSuggestion(effect.issue, receipt.suggestion, effect.summary))
            for effect in self.proposal.effects
            if isinstance(effect, OnIssue) and (receipt := self.receipts.get(effect.id)) and receipt.suggestion
        ]
        return dismissals + [
            (effect, cast("Effect | None", as_published(effect, self.receipts.values()).inverse(receipt)))
            for effect in reversed(self.proposal.effects)
            if (receipt := self.receipts.get(effect.id)) and (receipt.changed or receipt.outcome == "unknown")
        ]

    @property
    def written(self) -> list[Effect]:
        return [each for each in self.proposal.effects if each.id in self.receipts and self.receipts[each.id].changed]

    @property
    def setbacks(self) -> list[str]:
        """Why effects were refused or failed."""
        return [each.message for each in self.receipts.values() if each.failed or each.cause == "refused"]

    def standing(self, effect_id: str) -> Standing:
        receipt = self.receipts.get(effect_id)
        if receipt and receipt.outcome == "completed":
            return "written"
        if any(effect_id in review.rejected for review in self.reviews):
            return "rejected"
        if (receipt and receipt.cause == "refused") or any(effect_id in review.withdrawn for review in self.reviews):
            return "refused"
        in_doubt = receipt is not None and receipt.outcome == "unknown"
        return "approved" if in_doubt or any(effect_id in review.approved for review in self.reviews) else "undecided"

    def effect(self, effect_id: str) -> Effect:
        """Takes an id, or a prefix that only one id has."""
        match [effect for known, effect in self.versions.items() if effect_id and known.startswith(effect_id)]:
            case [effect]:
                return effect
        raise NotFound(
            f"{effect_id[:40]!r} names no single change of this run; see `issuelens inbox show {self.run.id}`."
        )

    def news_in(self, review: Review) -> Review:
        """The part of `review` that is new.

        Changing an earlier decision is a `Conflict`, as its write may have begun.
        """
        news: list[tuple[str, ...]] = []
        for ids, agreeing in ((review.approved, ("approved", "written", "refused")), (review.rejected, ("rejected",))):
            for effect_id in ids:
                if (standing := self.standing(effect_id)) not in ("undecided", *agreeing):
                    what = self.versions[effect_id].summary
                    how = "edited or rejected" if standing == "rejected" else standing
                    raise Conflict(f"“{what}” has already been {how}; look at the proposal again.")
            news.append(tuple(each for each in ids if self.standing(each) == "undecided"))
        return Review(review.by, approved=news[0], rejected=news[1])

    def revised(self, old: Effect, new: Effect) -> Proposal:
        """The proposal with one effect replaced. The others stay, even if written, so that undo still finds them."""
        effects = (new if each.id == old.id else each for each in self.proposal.effects)
        return replace(self.proposal, effects=tuple({each.id: each for each in effects}.values()))


def edited(effect: Effect, changes: Mapping[str, str]) -> Effect:
    texts = effect.texts
    if not changes or changes.keys() - texts.keys():
        hint = f"name one of {', '.join(texts)}" if texts else "approve or reject it"
        raise InvalidInput(f"“{effect.summary}” cannot be edited that way; {hint}.")
    texts |= {name: _checked(name, text, texts[name]) for name, text in changes.items()}
    return replace(effect.with_texts(texts), reason=EDITED)


def _checked(name: str, text: str, original: str) -> str:
    if not text.strip():
        raise InvalidInput(f"{name} is empty; write something, or reject it instead.")
    if len(text) > MAX_COMMENT_CHARACTERS:
        raise LimitExceeded(f"{name} is longer than {MAX_COMMENT_CHARACTERS:,} characters; shorten it.")
    # Browsers send every line end as CRLF, which would make each line of a page look changed.
    return with_line_ends_of(original, text.replace("\r\n", "\n"))


def suggestions_in(receipts: Iterable[Receipt]) -> dict[str, int]:
    """GitHub's id for each suggestion, by its effect's."""
    return {each.effect_id: each.suggestion for each in receipts if each.suggestion}


def waiting_on_github(docket: Docket) -> dict[int, OnIssue]:
    """The unwritten effects that wait there, by the id of each one's suggestion."""
    ids = suggestions_in(docket.receipts.values())
    effects = (each for each in docket.proposal.effects if each.id in ids and each.id in docket.unwritten)
    return {ids[each.id]: each for each in effects if isinstance(each, OnIssue)}
