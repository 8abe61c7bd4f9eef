"""What a job may read and write. Nothing that a model or a repository says can add to it."""

from collections.abc import Collection, Iterable
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from issuelens.domain.effects.base import BaseEffect, EffectKind
from issuelens.domain.refs import IssueRef, has_name, matches_any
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


class Grant(Struct, frozen=True):
    requester: Requester
    readable: tuple[str, ...]
    kinds: tuple[EffectKind, ...] = ()
    targets: tuple[str, ...] = ()
    """Effects' targets. `owner/repo#*` stands for that repository's issues."""
    recipients: tuple[str, ...] = ()

    @classmethod
    def on_issue(
        cls, requester: Requester, issue: IssueRef, kinds: Iterable[EffectKind], related: Iterable[str] = ()
    ) -> Self:
        return cls(requester, (issue.repository, *related), tuple(kinds), (issue.key,))

    def narrowed(self, targets: Collection[str]) -> Self:
        return replace(self, targets=tuple(target for target in targets if matches_any(self.targets, target)))

    def objection(self, effect: BaseEffect) -> str | None:
        if effect.kind not in self.kinds:
            return "this request does not allow that kind of write"
        if not matches_any(self.targets, effect.target):
            return f"this request does not allow writes to {effect.target}"
        if strangers := [address for address in effect.audience if not has_name(self.recipients, address)]:
            return f"nobody asked to send this to {', '.join(strangers)}"
        return None
