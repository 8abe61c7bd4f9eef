"""A request and its reply, whatever carries them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from issuelens.application.job import AnswerListener
from issuelens.domain.chat.conversation import ConversationState
from issuelens.domain.effects.base import Receipt
from issuelens.domain.errors import IssueLensError
from issuelens.domain.events.trigger import Trigger
from issuelens.domain.model.attachments import Attachment
from issuelens.domain.proposals import Proposal


@dataclass(frozen=True)
class Request:
    text: str = ""
    user: str = ""
    """Who the transport says is asking. It is recorded, and grants nothing."""
    channel: Literal["invocation", "chat"] = "invocation"
    attachments: Sequence[Attachment] = ()
    earlier_attachments: Sequence[Attachment] = ()
    """The files from earlier turns of the conversation."""
    history: Sequence[tuple[str, str]] = ()
    """From a client that keeps the conversation itself: each earlier message's role and text."""
    event: Trigger | None = None
    """When given, the text is ignored."""
    state: ConversationState = field(default_factory=ConversationState)
    instructions: str = ""
    """The caller's standing guidance for the roles. It grants nothing and carries no command."""
    conversation: str = ""
    """Identifies the conversation, so that the model's sandbox notes last from one turn to the next."""
    call_id: str = ""
    """Foundry's `x-agent-foundry-call-id`, which the toolbox needs."""
    on_answer: AnswerListener | None = None
    """Gets the reply's text so far, while a step that publishes nothing is writing it."""


class Applied(Struct, frozen=True):
    proposal: Proposal
    receipts: Sequence[Receipt] = ()
    """One for each effect, in their order."""


@dataclass(frozen=True)
class Reply:
    text: str
    """Markdown or JSON, and never blank."""
    runs: Sequence[Applied] = ()
    state: ConversationState = field(default_factory=ConversationState)
    error: IssueLensError | None = None
    """What stopped the work after part of it was done. The text says so too."""

    @property
    def sources(self) -> list[str]:
        """The repositories that the text draws on, and a marker for any material of unknown origin."""
        return sorted({source for run in self.runs for source in run.proposal.sources})
