"""The grant for sending something out of GitHub."""

from collections.abc import Iterable

from issuelens.domain.effects.base import EffectKind
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.text.addresses import addresses_in


def sending_grant(
    requester: Requester, kind: EffectKind, target: str, by_operator: Iterable[str], readable: tuple[str, ...] = ()
) -> Grant:
    """Only to addresses that the requester or the operator wrote, and never for something said on an issue."""
    if requester.origin not in ("cli", "user"):
        return Grant(requester, readable)
    return Grant(requester, readable, (kind,), (target,), (*addresses_in(requester.words), *by_operator))
