"""The hosts that a link of ours may lead to. Anyone can write an address into an issue, and a model may repeat it."""

import re
from collections.abc import Collection

_NAME = r"[a-z0-9-]{1,63}+(?:\.[a-z0-9-]{1,63}+){0,8}+"
_HOST = re.compile(rf"(?:https?://|(?=www\.)|mailto:[\w.+-]+@)({_NAME})(?::[0-9]+)?(?:[/?#]|\Z)", re.I | re.ASCII)
_DOMAIN = re.compile(rf"(?<![\w.@-])(?=[a-z0-9-]{{1,63}}+\.[a-z0-9]){_NAME}", re.I | re.ASCII)
_ON_THIS_SITE = re.compile(r"/?(?![/\\\s])[^:\\\s]*")
_GITHUB = (".github.com", ".githubusercontent.com")


def host_of(address: str) -> str:
    """Empty if a browser might see another host than a reader does, as in `https://github.com@example.com`."""
    return _plain(match[1]) if (match := _HOST.match(address)) else ""


def hosts_named_in(words: str) -> set[str]:
    """In an address or on their own, as in "link to docs.example.com"."""
    return set(map(_plain, _DOMAIN.findall(words)))


def may_link(address: str, hosts: Collection[str]) -> bool:
    if host := host_of(address):
        return host in hosts or f".{host}".endswith(_GITHUB)
    return not address.lower().startswith("www.") and bool(_ON_THIS_SITE.fullmatch(address))


def _plain(host: str) -> str:
    return host.lower().removeprefix("www.")
