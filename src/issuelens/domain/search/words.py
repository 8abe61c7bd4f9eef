"""Finding words and phrases in an issue's text, fast enough to look through a whole tracker for each query."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, Self

from msgspec import Struct
from Stemmer import Stemmer

from issuelens.domain.history.threads import Remark
from issuelens.domain.tracker.issues import Issue

Place = Literal["title", "body", "comments"]
_stemmer = Stemmer("english", 0)


class Searchable(Struct, frozen=True, gc=False):
    """An issue with its text in lower case, as bytes, which take less memory and are searched faster."""

    issue: Issue
    title: bytes
    body: bytes
    comments: bytes
    """What people wrote. A bot's stock phrases would match on every issue."""
    commenters: frozenset[str]

    @classmethod
    def of(cls, issue: Issue, remarks: Sequence[Remark]) -> Self:
        said = "\0".join(each.text for each in remarks if each.by_person)
        commenters = frozenset(each.author.login.casefold() for each in remarks)
        return cls(issue, _folded(issue.title), _folded(issue.body), _folded(said), commenters)


def finder(words: str, *, exactly: bool) -> Callable[[bytes], object]:
    """Whole words only, though `_` divides them too. Unless `exactly`, "crash" also finds "crashes" and "crashed"."""
    pieces = _folded(words).split()
    if exactly or len(pieces) > 1 or not pieces[0].isalpha():
        end = rb"(?![a-z0-9])" * pieces[-1][-1:].isalnum()
        phrase = re.compile(rb"\s+".join([_word_start(pieces[0]), *map(re.escape, pieces[1:])]) + end)
        longest = max(pieces, key=len)
        return lambda text: longest in text and phrase.search(text)
    stem = _stem(pieces[0])
    # What all forms of the word start with. A stem's last letters may be its own, as in "librari" for "library".
    root = (stem if pieces[0].startswith(stem) else stem[:-1]).removesuffix(b"i")
    root = root if root and pieces[0].startswith(root) else pieces[0]
    forms = re.compile(_word_start(root) + rb"[a-z0-9]*")
    return lambda text: root in text and any(_stem(each[0]) == stem for each in forms.finditer(text))


def _word_start(piece: bytes) -> bytes:
    """Matches `piece` at the start of a word. The look-behind comes last, as a leading literal is much faster."""
    literal = re.escape(piece)
    return literal + rb"(?<![a-z0-9]%b)" % literal * piece[:1].isalnum()


def _folded(text: str) -> bytes:
    return unicodedata.normalize("NFKC", text).casefold().encode(errors="replace")


@lru_cache(10_000)
def _stem(word: bytes) -> bytes:
    stem: bytes = _stemmer.stemWord(word)
    return stem
