"""Checks what a model says that a maintainer asked for. The model reads the request, and code checks its quotation."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

_VERB = r"(?:add|apply|label|tag|mark|(?:re)?assign|give)\b"
_NEXT_CLAUSE = rf"(?:but|so|then)\b|and {_VERB}"
_DENIAL = re.compile(
    r"(?:n't|(?<!why )\b(?:dont|not|never|no|without|except|avoid|remove|unassign))"
    rf"(?: (?!{_NEXT_CLAUSE})[^\s.,;!?]+){{0,4}}[^\w.,;!?\n]*\Z"
)
_ORDER = re.compile(
    rf"(?:^|[-.,;:!] |\b(?:and|but|then|please) ){_VERB}"
    r"(?: \S*[^\s.;!?]){0,6} ['@]?\Z",
    re.MULTILINE,
)
_END_OF_ORDER = re.compile(r"'?(?:[.,;!]|$| (?:and|but|then|to|on|labels?|back|again|please)\b)", re.MULTILINE)
_REACH = 200
_MOST_MENTIONS = 50
# Chinese and Japanese put no space around a name, so only letters of scripts that do can continue one.
_LETTER = r"[^\W\u0e00-\u0eff\u3000-\U0003ffff]"


@lru_cache(16)  # one request is asked about each label and person
def plain(text: str) -> str:
    """Without the differences that a model makes when it copies text: case, emphasis, quotation marks and spacing."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    text = re.sub(r"[*`\"“”„«»]|(?<![^\W_])_|_(?![^\W_])", "", text)
    return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())


def places_of(quotation: str, text: str) -> Iterator[re.Match[str]]:
    """Where the quotation stands in `plain(text)`, in whole words."""
    if quotation := plain(quotation).strip("'.!。 "):
        words = r"\s".join(map(re.escape, quotation.split()))
        yield from re.finditer(rf"(?<!{_LETTER}){words}(?!{_LETTER})", plain(text))


def is_quoted_from(quotation: str, text: str) -> bool:
    return any(places_of(quotation, text))


def names(words: str, name: str) -> bool:
    return any(_mentions(words, name))


def asks_for(words: str, name: str, quotation: str = "") -> bool:
    """Whether `words` ask for the name: by a plain order ("add lgtm"), or in the passage that the model quoted."""
    quoted = [each.span() for each in places_of(quotation, words)]
    return any(
        any(start <= mention.start() and mention.end() <= end for start, end in quoted)
        or (_ORDER.search(_before(mention)) and _END_OF_ORDER.match(mention.string, mention.end()))
        for mention in _mentions(words, name)
    )


def _mentions(words: str, name: str) -> Iterator[re.Match[str]]:
    """Where the name stands on its own, and not after a denial such as "don't add".

    Asking for a name lifts a safeguard, so code checks for denials even if the model saw a request.
    """
    whole = rf"(?<!{_LETTER})(?<![-/.])(?<!{_LETTER}@){re.escape(plain(name))}(?!{_LETTER}|[-/@.]{_LETTER})"
    found = re.finditer(whole, plain(words)) if plain(name) else ()
    return (each for each in islice(found, _MOST_MENTIONS) if not _DENIAL.search(_before(each)))


def _before(mention: re.Match[str]) -> str:
    return mention.string[max(mention.start() - _REACH, 0) : mention.start()]
