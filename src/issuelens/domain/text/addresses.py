"""Email addresses in prose."""

import re

_ADDRESS = re.compile(r"(?<![\w.+%-])\w[\w.+%'-]{0,63}@[\w-]+(?:\.[\w-]+)+", re.ASCII)


def addresses_in(text: str) -> tuple[str, ...]:
    """Whole addresses, so that ana@example.com.au does not also name ana@example.com."""
    return tuple(dict.fromkeys(address.lower() for address in _ADDRESS.findall(text)))
