"""Short names for texts. They are stored in comments and proposals, so the recipe must never change."""

import hashlib


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]
