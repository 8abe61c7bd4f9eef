"""How the executor reaches one target."""

from dataclasses import dataclass, field
from typing import Protocol, TypeVar

E_contra = TypeVar("E_contra", contravariant=True)


@dataclass(frozen=True)
class Written:
    result: dict[str, str] = field(default_factory=dict)
    changed: bool = True
    suggested: dict[str, int] = field(default_factory=dict)
    """The effects that GitHub held as suggestions instead, with the id of each suggestion."""


class Writer(Protocol[E_contra]):
    """Opened under the target's lease, and opened again whenever what it read may be out of date."""

    async def already_done(self, effect: E_contra) -> dict[str, str] | None:
        """If the target has the change already, the result for its receipt. Otherwise None."""

    async def check(self, effect: E_contra) -> None:
        """Raises `Refused` if a rule forbids it, or `Conflict` if it is stale."""

    async def write(self, effect: E_contra) -> Written:
        """Makes one attempt, and checks the reply."""
