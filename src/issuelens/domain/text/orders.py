"""Finds text that a bot or GitHub would act on, such as `/lgtm`. Posted with a maintainer's token, it is obeyed."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_BORS = r"bors:?[ \t]+(?:[rd][-+=]|p=|merge|try|retry|ping|cancel|delegate|single|squash)|r\?(?=[ \t])"
_SLASH = r"/[a-z][\w-]*+(?![/(]|\.\w)"
ORDER_LINE = re.compile(rf"^[^\S\n]*+(?:{_SLASH}(?!\S)|@?(?:{_BORS}))", re.IGNORECASE | re.MULTILINE)
"""Bots read the raw text a line at a time. Some trim each line, and many do not skip its blocks of code."""
_ORDER = re.compile(rf"(?<!\S){_SLASH}|\b(?:{_BORS})|^(?-i:[.!][a-z][\w-]*+)(?!\S)", re.IGNORECASE | re.MULTILINE)
_REFERENCE = re.compile(
    r"(?P<bare>(?<![\w&/#])#[0-9]++\b)|(?<![\w.-])(?:[\w.-]{1,100}+/[\w.-]{1,100}+#|GH-)[0-9]++"
    r"|https?://[\w.:-]{1,100}+/[\w.-]{1,100}+/[\w.-]{1,100}+/(?:issues|pull)/[0-9]++",
    re.IGNORECASE | re.ASCII,
)
_MARKS = r"[\s*_~:<\[\\]"
_RULING = re.compile(rf"(?<![a-z])(?:duplicate{_MARKS}+of|close[sd]?|fix(?:e[sd])?|resolve[sd]?){_MARKS}*\Z", re.I)
# Any noun can be counted ("step #1", "frame #0", "Schritt #2"), so this lists what comes before a reference instead.
_INTRODUCED = re.compile(
    r"(?<![a-z])(?:issues?|PRs?|pull(?: requests?)?|discussion|bug|ticket|draft|duplicate|original|see|also|cf\."
    r"|about|after|as|before|by|for|from|in|into|like|of|on|since|than|to|under|unlike|until|via|with)[\s*_(]+\Z"
    r"|(?:\A|\n)[ \t]*[-*+] (?:\[[ x]\] )?\Z|\[\Z",
    re.IGNORECASE,
)
_OPENING = re.compile(r"(?:\A|[\n:(|])[ \t*_]*\Z")
_CLOSING = re.compile(r"[ \t*_]*(?:[\n.,;)|]|\Z)")
_AND = re.compile(r",? (?:and |or )?|/")
_REACH = 40


def orders_in(text: str) -> Iterator[Span]:
    """Commands to bots, rulings such as "Duplicate of #7" or "fixes #7", and numbers that would link by accident."""
    yield from (match.span() for match in _ORDER.finditer(text))
    last_end, is_meant = 0, False
    for match in _REFERENCE.finditer(text):
        start, end = match.span()
        before = text[max(start - _REACH, 0) : start]
        is_ruling = bool(_RULING.search(before))
        if not (last_end and _AND.fullmatch(text, last_end, start)):  # the rest of a list goes with its first
            stands_alone = _OPENING.search(before) and _CLOSING.match(text, end)
            is_meant = bool(not match["bare"] or stands_alone or _INTRODUCED.search(before))
        if is_ruling or (match["bare"] and not is_meant):
            yield start, end
        last_end = end
