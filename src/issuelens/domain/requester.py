"""Who asked for a job, and in what words."""

from collections.abc import Iterable
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from issuelens.domain.text.intent import asks_for, is_quoted_from, names
from issuelens.domain.text.restraint import Kind, Limit, kinds_allowed


class Requester(Struct, frozen=True):
    origin: Literal["cli", "user", "command", "event"]
    login: str = ""
    words: str = ""
    """A maintainer's own words in this turn, without anything quoted or fenced. Empty for an event."""
    occasion: str = ""
    """Identifies the event or command behind it, so that a second delivery finds the first one's run."""
    limits: tuple[Limit, ...] = ()
    """Restrictions that a model found in `words`, such as "no comments"."""

    @property
    def command(self) -> str:
        """The id of the command in a comment that asked for this, or empty. The reply's stamp repeats it."""
        return self.occasion if self.origin == "command" else ""

    def heeding(self, limits: Iterable[Limit]) -> Self:
        """Adds each limit that is really quoted from the requester, so that an issue's text cannot add one."""
        return replace(self, limits=(*self.limits, *(it for it in limits if is_quoted_from(it.quote, self.words))))

    def allowed(self, kinds: Iterable[Kind]) -> tuple[Kind, ...]:
        """Those kinds of write that their words do not rule out."""
        return kinds_allowed(self.words, (kind for kind in kinds if all(it.allows(kind) for it in self.limits)))

    def naming(self, chosen: Iterable[str]) -> Self:
        """Adds "add `name`" to their words for each.

        The backticks keep a label like `dry-run` from reading as a limit.
        """
        return replace(self, words="\n".join([self.words, *(f"add `{name}`" for name in chosen)]).strip())

    def named(self, name: str) -> bool:
        return names(self.words, name)

    def asked_for(self, name: str, quotation: str = "") -> bool:
        """Whether they asked for this label or person. `quotation` is what a model says that they asked with."""
        return asks_for(self.words, name, quotation)


UNATTENDED = Requester("event")
"""Nobody asking for anything. A write that was not requested is judged as if it came from this requester."""
