"""What the preflight hands to the step that does the work."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from issuelens.domain.events.trigger import Trigger
from issuelens.domain.team_memory.requests import MemoryRequest

SkipReason = Literal[
    "unsupported_event",
    "unsupported_issue_action",
    "unsupported_comment_action",
    "pull_request_comment",
    "pull_request_issue",
    "bot_comment",
    "no_merged_pull_requests",
]


class ActionRequest(Struct, frozen=True):
    subject: str
    text: str = ""
    """The request, the same for an agent and for the runner."""
    trigger: Trigger | None = None
    memory: MemoryRequest | None = None


def labelled(prose: str, label: str, value: Any) -> str:
    return f"{prose}\n\n{label}{msgspec.json.encode(value).decode()}"
