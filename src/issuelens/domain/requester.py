"""Who asked for a job, and in what words."""

from typing import Literal

from msgspec import Struct

from issuelens.domain.text.intent import asks_to_assign, names


class Requester(Struct, frozen=True):
    origin: Literal["cli", "user", "command", "event"]
    login: str = ""
    words: str = ""
    """A maintainer's own words in this turn, without anything quoted or fenced. Empty for an event."""
    occasion: str = ""
    """Identifies the event or command behind it, so that a second delivery finds the first one's run."""

    def named(self, name: str) -> bool:
        return names(self.words, name)

    def asked_to_assign(self, login: str) -> bool:
        return asks_to_assign(self.words, login)
