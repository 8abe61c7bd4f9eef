"""A language model that works only through the tools that it is handed."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from issuelens.domain.errors import LimitExceeded
from issuelens.domain.model.attachments import Attachment
from issuelens.domain.model.envelope import Envelope
from issuelens.domain.runs import Usage


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema. `call` validates its arguments itself."""
    call: Callable[[dict[str, Any]], Awaitable[Envelope]]
    """An exception from it ends the conversation, and is raised from `converse`."""
    terminal: bool = False
    """Whether a successful call ends the conversation."""


@dataclass(frozen=True)
class Conversation:
    role: str
    instructions: str
    prompt: str
    tools: Sequence[Tool]
    max_calls: int
    reminder: str
    """Sent once if the model stops without a successful terminal call."""
    on_usage: Callable[[Usage], None]
    """Called once for each model call."""
    on_unknown_tool: Callable[[str], None]
    attachments: Sequence[Attachment] = ()
    on_unread: Callable[[Attachment], None] = lambda attachment: None
    """Called for each attachment that the provider turned down. The conversation goes on without it."""
    on_failure: Callable[[int | None], None] = lambda http_status: None
    """Called for each model call that fails, whether or not it is tried again."""
    on_without_tools: Callable[[], None] = lambda: None
    """Called if the model cannot call tools, and so answered from the prompt alone."""
    on_partial: Callable[[str], None] | None = None
    """Called with the terminal call's JSON so far, as it arrives. A call that is made again starts from nothing."""

    def out_of_calls(self) -> LimitExceeded:
        return LimitExceeded(f"The model used all its {self.max_calls} calls; ask for less at once.")


class Model(Protocol):
    @property
    def context_tokens(self) -> int: ...

    def accepts(self, media_type: str) -> bool: ...

    def prepare(self) -> None:
        """Begins whatever is slow to start, and returns at once. A failure shows in the next conversation."""

    async def warm(self) -> None:
        """Returns once a conversation would start without delay."""

    async def converse(self, conversation: Conversation) -> None:
        """Returns when the model stops. Raises `LimitExceeded` past `max_calls`. Cancelling it stops the model.

        Tools run one at a time, in the caller's task. An answer that comes as JSON text counts as the terminal call.
        A failure is `transient` only if the same conversation may succeed later, with nothing mended.
        """
