"""How a hand is declared."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec import Struct


class Input(Struct, frozen=True, forbid_unknown_fields=True):
    pass


I = TypeVar("I", bound=Input)  # noqa: E741


@dataclass(frozen=True)
class Hand:
    name: str
    usage: str
    """Its input and what it does, for the model."""
    use: Callable[[dict[str, Any]], Awaitable[str]]
    """Fails with an `IssueLensError`, which the model gets to see."""
    changes_state: bool = False
    """Whether it changes the workspace, so that a run which resumes after a crash must repeat it."""
