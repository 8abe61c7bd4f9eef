"""Chat turns, kept so that any process can continue a conversation. Each belongs to one owner."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

from msgspec import Struct

from issuelens.domain.chat.conversation import ConversationState
from issuelens.domain.model.attachments import Attachment


class ChatTurn(Struct, frozen=True, kw_only=True):
    owner: str
    id: str
    thread: str
    """Shared by turns that follow one another, whether by a conversation's name or by the previous turn's id."""
    conversation: str | None = None
    """The name that the client gave the conversation."""
    state: Literal["running", "finished", "lost"] = "running"
    """`lost` when its process stopped renewing it."""
    document: dict[str, Any]
    """The response, as the protocol shows it."""
    items: list[dict[str, Any]] = []
    """The input, as the protocol shows it."""
    conversation_state: ConversationState = ConversationState()
    """What the next turn starts from."""


class Conversations(Protocol):
    async def begin(self, turn: ChatTurn) -> None:
        """Raises `Conflict` if the owner already has a turn with that id."""

    async def renew(self, owner: str, turn_id: str) -> bool:
        """Shows that the turn's process is alive. False once the turn was deleted or asked to stop."""

    async def finish(self, turn: ChatTurn, attachments: Sequence[Attachment] = ()) -> None:
        """Stores its document, conversation, state and attachments, unless it was deleted meanwhile."""

    async def attachments_of(self, owner: str, turn_id: str) -> list[Attachment]:
        """Empty once the turn has been deleted."""

    async def get(self, owner: str, turn_id: str) -> ChatTurn:
        """Another owner's turn is `NotFound`, like one that never was."""

    async def latest(self, owner: str, limit: int) -> list[ChatTurn]:
        """The last turn of each of the owner's threads, newest first."""

    async def state_of(self, owner: str, conversation: str) -> ConversationState:
        """The state after the conversation's last finished turn."""

    async def ask_to_stop(self, owner: str, turn_id: str) -> None: ...

    async def delete(self, owner: str, turn_id: str) -> None: ...
