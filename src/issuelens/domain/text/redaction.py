"""Removes what must never leave in any text, code included: invisible characters and secrets."""

import re
import string
import unicodedata
from collections.abc import Callable, Collection, Iterable
from typing import Any

REDACTED = "***REDACTED***"
_SECRET = re.compile(
    r"""
      -----BEGIN[A-Z ]{0,40}PRIVATE\ KEY[A-Z ]{0,6}-----     # with its lines; prose that only quotes this one stays
      (?: (?:(?!-----).){0,120}? (?:[A-Za-z0-9+/=]{40,}+ | (?=-----END)) )++
      (?: -----END[A-Z ]{0,50}----- )?
    | (?:gh[pousr]_|github_pat_)\w{20,}(?:[.-][\w-]+)*      # installation tokens now end in a JWT
    | \beyJ[\w-]{8,1000}+\.[\w-]{8,}\.[\w-]{8,}
    | \b(?:AKIA|ASIA)[0-9A-Z]{16}\b
    | \b(?:sk-|xox[abps]-)[\w-]{24,}
    | (?<=[?&]sig=)[\w%+/=-]{16,}                           # Logic Apps and storage URLs
    | (?<=AccountKey=)[\w+/=]{16,}
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_NOT_PLAIN = re.compile(r"[^\n\t -~]+")
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0000-\U000e0fff]")
_JOINERS = "\u200c\u200d\ufe0f"  # Persian, Indic scripts and emoji need one after a visible character
_SHORTEST_SECRET = 8
_WORD_CHARACTERS = string.ascii_letters + string.digits + string.punctuation


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    # Invisible characters go first, since one inside a token would hide it from the patterns.
    text = _NOT_PLAIN.sub(_visible, text)
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, REDACTED)
    return _SECRET.sub(REDACTED, text)


def finished_part(text: str, secrets: Collection[str] = ()) -> str:
    """The start of an unfinished text, cut where no secret can reach across, so that it can be redacted alone."""
    text = _NOT_PLAIN.sub(_visible, text)
    # Only a private key and the operator's own secrets can hold anything but one run of `_WORD_CHARACTERS`.
    end, earlier = len(text.partition("-----BEGIN")[0]), -1
    while end != earlier:
        earlier, end = end, len(text[:end].rstrip(_WORD_CHARACTERS))
        for secret in secrets:
            starts = range(max(end - len(secret) + 1, 0), end)
            end = next((at for at in starts if secret.startswith(text[at : at + len(secret)])), end)
    return text[:end]


def secrets_in(text: str) -> list[str]:
    return _SECRET.findall(text)


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """JSON-like data with each string changed, and its keys as they were."""
    if isinstance(value, dict):
        return {key: map_texts(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [map_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def _visible(run: re.Match[str]) -> str:
    if run[0].isprintable() and not _BLANK.search(run[0]):  # nearly always, and far quicker
        return run[0]
    kept: list[str] = []
    for char in run[0]:
        hidden = unicodedata.category(char) in {"Cc", "Cf", "Co", "Cs", "Zl", "Zp"} or _BLANK.match(char)
        if not hidden or (char in _JOINERS and kept and kept[-1] not in _JOINERS):
            kept.append(char)
    return "".join(kept)
