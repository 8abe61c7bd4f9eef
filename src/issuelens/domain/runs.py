"""A run: an append-only log of events, and a summary row."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, Literal

from msgspec import Struct, field

from issuelens.domain.clock import now
from issuelens.domain.effects.base import Receipt, WriteOutcome
from issuelens.domain.errors import ErrorType
from issuelens.domain.proposals import Proposal, Refusal, Review

RunStatus = Literal["running", "proposed", "held", "completed", "partial", "failed", "cancelled"]
ROOT_ROLES = ("orchestrator", "issue-loop")
"""The roles that decide which jobs a request needs. Its other runs are shown as their children."""
SIGN_OF_LIFE_EVERY = timedelta(seconds=5)
GIVEN_UP_AFTER = timedelta(seconds=30)
"""A live run keeps refreshing `updated_at`. One that has not done so for this long is taken to have crashed."""


class Usage(Struct, frozen=True):
    """One model call. A count that the provider did not give is None, not zero."""

    model: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


class BaseEvent(Struct, frozen=True, kw_only=True, tag_field="type", tag=str.lower):
    at: datetime = field(default_factory=now)


class Started(BaseEvent, frozen=True):
    role: str
    subject: str
    request: str = ""
    """A digest of the job and its grant, by which the same request finds this run again."""


class Progressed(BaseEvent, frozen=True):
    message: str


class Gathered(BaseEvent, frozen=True):
    """What the model was shown: each part's title and its size in bytes."""

    parts: dict[str, int]


class ModelCalled(BaseEvent, frozen=True):
    usage: Usage


class ModelFailed(BaseEvent, frozen=True):
    """One failed call, which may be tried again. It has no status if the provider was not reached."""

    http_status: int | None = None


class ToolStarted(BaseEvent, frozen=True):
    call_id: str
    tool: str
    arguments: dict[str, Any]


class ToolFinished(BaseEvent, frozen=True):
    call_id: str
    tool: str
    outcome: WriteOutcome
    error_type: ErrorType | None = None
    http_status: int | None = None
    detail: str = ""


class Prepared(BaseEvent, frozen=True):
    """A workspace is ready. A later run with the same digest of request and base commit may take up this one's work."""

    basis: str


class Executed(BaseEvent, frozen=True):
    """One use of a hand, which is a tool that acts: it runs a command, edits a file or fetches a page."""

    hand: str
    input: dict[str, Any]
    output: str
    changed_state: bool = False


class Note(BaseEvent, frozen=True):
    """What a model with hands wants to remember."""

    text: str


class Declined(BaseEvent, frozen=True):
    refusal: Refusal


class Proposed(BaseEvent, frozen=True):
    proposal: Proposal
    repository_ids: dict[str, int] = {}
    """GitHub's id of each repository that was opened, by its name in lower case."""


class Reviewed(BaseEvent, frozen=True):
    review: Review


class Intended(BaseEvent, frozen=True):
    """Logged before a write, so that a crash leaves a trace of it."""

    effect_id: str
    observable: bool = True
    """Whether the write can be looked up afterwards. If not, only this event keeps it from being repeated."""


class Receipted(BaseEvent, frozen=True):
    receipt: Receipt


class Failed(BaseEvent, frozen=True):
    error_type: ErrorType
    message: str
    http_status: int | None = None


class Settled(BaseEvent, frozen=True):
    """Ends `propose`, and each `apply`."""

    status: RunStatus


Event = (
    Started
    | Progressed
    | Gathered
    | ModelCalled
    | ModelFailed
    | ToolStarted
    | ToolFinished
    | Prepared
    | Executed
    | Note
    | Declined
    | Proposed
    | Reviewed
    | Intended
    | Receipted
    | Failed
    | Settled
)


class RunSummary(Struct, frozen=True, kw_only=True):
    id: str
    role: str
    repository: str
    """In lower case."""
    subject: str
    origin: str
    actor: str
    status: RunStatus = "running"
    headline: str = ""
    title: str = ""
    """The title of its issue, once that has been read."""
    started_at: datetime
    updated_at: datetime
    model_calls: int = 0
    tokens: int = 0
    """Those that the provider reported."""


def progress_text(event: Event) -> str:
    """What someone who waits for the run is told, or nothing."""
    if isinstance(event, ToolStarted):
        return f"The model calls {event.tool}."
    return event.message if isinstance(event, Progressed) else ""


def proposal_in(events: Iterable[Event]) -> Proposal | None:
    proposals = [event.proposal for event in events if isinstance(event, Proposed)]
    return proposals[-1] if proposals else None


def receipts_in(events: Iterable[Event]) -> dict[str, Receipt]:
    """Where each effect stands. An intent with no receipt is `unknown`."""
    receipts: dict[str, Receipt] = {}
    for event in events:
        if isinstance(event, Intended):
            receipts[event.effect_id] = Receipt(
                effect_id=event.effect_id,
                outcome="unknown",
                at=event.at,
                cause="outcome_unknown",
                message="The run stopped during this write; check the target before repeating it.",
            )
        elif isinstance(event, Receipted):
            receipts[event.receipt.effect_id] = event.receipt
    return receipts


def status_after(receipts: Iterable[Receipt]) -> RunStatus:
    receipts = list(receipts)
    if any(receipt.cause == "held" for receipt in receipts):
        return "held"
    if not any(receipt.failed for receipt in receipts):
        return "completed"
    return "partial" if any(receipt.outcome != "not_applied" for receipt in receipts) else "failed"
