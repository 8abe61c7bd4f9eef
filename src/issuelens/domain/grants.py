"""What a job may read and write. Nothing that a model or a repository says can add to it."""

from collections.abc import Collection, Iterable
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from issuelens.domain.effects.base import BaseEffect, EffectKind
from issuelens.domain.refs import IssueRef, has_name, matches_any
from issuelens.domain.requester import Requester
from issuelens.domain.text.addresses import addresses_in
from issuelens.domain.text.restraint import Limit

__all__ = ["Grant", "Requester"]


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

    def restrained(self, limits: Iterable[Limit] = ()) -> Self:
        """Without the kinds of write that the requester's own words rule out."""
        return replace(self, kinds=self.requester.heeding(limits).allowed(self.kinds))

    def objection(self, effect: BaseEffect) -> str | None:
        if effect.kind not in self.kinds:
            return "this request does not allow that kind of write"
        if not matches_any(self.targets, effect.target):
            return f"this request does not allow writes to {effect.target}"
        if strangers := [address for address in effect.audience if not has_name(self.recipients, address)]:
            return f"nobody asked to send this to {', '.join(strangers)}"
        return None


def sending_grant(
    requester: Requester, kind: EffectKind, target: str, by_operator: Iterable[str], readable: tuple[str, ...] = ()
) -> Grant:
    """A grant to send to addresses that the requester or operator gave. A request made on an issue may send nothing."""
    if requester.origin not in ("cli", "user"):
        return Grant(requester, readable)
    return Grant(requester, readable, (kind,), (target,), (*addresses_in(requester.words), *by_operator))
