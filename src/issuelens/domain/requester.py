"""Who asked for a job, and in what words."""

from typing import Literal

from msgspec import Struct

from issuelens.domain.text.intent import asks_for, names


class Requester(Struct, frozen=True):
    origin: Literal["cli", "user", "command", "event"]
    login: str = ""
    words: str = ""
    """A maintainer's own words in this turn, without anything quoted or fenced. Empty for an event."""
    occasion: str = ""
    """Identifies the event or command behind it, so that a second delivery finds the first one's run."""

    def named(self, name: str) -> bool:
        return names(self.words, name)

    def asked_for(self, name: str, quotation: str = "") -> bool:
        """Whether they asked for this label or person. `quotation` is what a model says that they asked with."""
        return asks_for(self.words, name, quotation)
