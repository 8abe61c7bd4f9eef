"""Turns an issue into terms. Each term is a number: its channel in the top bits, then a hash."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from enum import IntEnum
from functools import lru_cache
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict
from Stemmer import Stemmer

from issuelens.domain.text.markdown import HTML_COMMENT
from issuelens.domain.text.signatures import is_error_line, is_frame, stable
from issuelens.domain.tracker.issues import GHOST, Issue

Array = np.ndarray[Any, Any]
HASH_BITS = 28
_HASH = (1 << HASH_BITS) - 1
_HEAD, _TAIL = 12_000, 3_000  # of a long body: a log says most at its two ends
_COMMENT, _GIST = 4_000, 1_000  # characters
_TITLE_REPEATS = 3
_PAIRED_CHARACTERS, _TYPED_CHARACTERS = 2000, 3000

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W{_UNSPACED}]|[\u0900-\u0dff])+")
_PART = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+|[A-Z]|\d+|[^\W\dA-Za-z_]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_GRAMMAR = re.compile("[\u3040-\u30ff]?[\u3040-\u309f]|[\u3040-\u309f].|的.?|.的")
"""Pairs that only join words, as "the" and "of" do. Japanese writes those in hiragana."""
_NOISE = re.compile(r"0x[0-9a-fA-F]+|(?=.*\d)[0-9a-f]{7,}|\d{1,2}|\d+(?:T\d+|Z)|.{81,}")
_FENCE = re.compile(r"\s*(?:```|~~~|\{(?:code|noformat))")
_FORM = re.compile(r"\s*(?:#{1,6} .{0,100}|\*\*[^*]{1,100}\*\*:?|[-*] \[[ xX]\] .*|_No response_)\s*")
_LINK = re.compile(r"(?:(?<![\w&/])#|/(?:issues|pull)/)(\d{1,9})\b|(?<!\w)(@[A-Za-z0-9][\w-]{0,38})")
_TAG = re.compile(r"\s*[\[【][^\]】]{1,30}[\]】]([:：]?)\s*")
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]+|\S")
_stemmer = Stemmer("english", 0)
_FUNCTION_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be because been before being but by can cannot
    could couldn d did didn do does doesn doing don each for from get gets got had has have having he hello her
    here hi him his how however i if in into is isn it its itself just like ll m may maybe me might more much
    must my no nor not now of on one only or other our please re s same seem seems she should shouldn since so
    some still such t than thank thanks that the their them then there these they think this those though to too
    us ve very was wasn we were what when where whether which while who why will with won would wouldn you
    your""".split()  # noqa: SIM905
)
"""They name no subject. A large tracker would show that by itself, but a small one cannot."""


class Channel(IntEnum):
    WORDS = 0
    """The title and everything that the reporter wrote or pasted."""
    TITLE = 1
    PROSE = 2
    """The reporter's own words, with those such as "how" and "would" that tell a question from a wish."""
    PAIRS = 3
    """Neighbouring words and punctuation of the title and the prose, as they were written."""
    ERRORS = 4
    FRAMES = 5
    LINES = 6
    """Whole lines, a template's among them."""
    LINKS = 7
    AUTHOR = 8
    FORM = 9
    """The words of the form or template, which say what kind of issue it is but nothing of its subject."""
    SHAPE = 10
    """How it opens, how long it is, and what sorts of things it holds."""
    TOKENS = 11
    """Every word, number and mark as it was typed, in code and the form too. They show its manner, not its subject."""


class Document(Struct, frozen=True):
    terms: Array
    """Each once."""
    counts: Array


class _Parts(Struct):
    """A text's lines, by what they are."""

    prose: list[str] = []
    code: list[str] = []
    errors: list[str] = []
    frames: list[str] = []
    form: list[str] = []


def days(moment: datetime) -> float:
    return moment.timestamp() / 86_400


def term(channel: Channel, text: str | int) -> int:
    """From text, or from its hash."""
    return channel << HASH_BITS | (_hash(text) if isinstance(text, str) else text)


def moved_to(channel: Channel, terms: Array) -> Array:
    return terms & np.uint32(_HASH) | np.uint32(channel << HASH_BITS)


def document_of(issue: Issue, template: frozenset[int]) -> Document:
    """`template` holds the terms of the lines that this repository's forms put into its issues."""
    return _document(issue.title, issue.body, issue.author.login, template)


def comment_document(body: str) -> Document:
    """Without what it quotes, which was read where it was first said."""
    lines = (each for each in _lines(body[:_COMMENT]) if not each[0].startswith(">"))
    parts = _sorted(lines, frozenset())
    words = hashes_of("\n".join([*parts.prose, *parts.code, *parts.errors, *parts.frames]))
    return _counted({Channel.WORDS: words, Channel.FRAMES: list(map(_hash, parts.frames))})


def gist_of(issue: Issue) -> str:
    """What a language model should read first: the title, the reporter's own words and errors, and then code."""
    first, then = [issue.title], list[str]()
    for line, fenced in _lines(issue.body):
        if not ((not fenced and _FORM.fullmatch(line)) or is_frame(line)):
            (then if _is_code(line, fenced) and not is_error_line(line) else first).append(line.strip())
    return "\n".join(first + then)[:_GIST]


@lru_cache(128)  # an issue is read to be indexed, to be asked about, and to explain its matches
def _document(headline: str, body: str, author: str, template: frozenset[int]) -> Document:
    lines = list(_lines(body))
    parts = _sorted(lines, template)
    parts.form += HTML_COMMENT.findall(body[:_HEAD])
    subject = headline
    # A form starts its titles with "[Bug]:". Other tags are a template's once many titles have them.
    if (tag := _TAG.match(headline)) and (tag[1] or tag[0] == headline or _line_term(tag[0]) in template):
        parts.form.append(tag[0])
        subject = headline[tag.end() :]
    written = "\n".join(parts.prose)
    title, words = hashes_of(subject), hashes_of(written)
    tokens = _TOKEN.findall(f"^ {headline} $ {written[:_PAIRED_CHARACTERS]}".casefold())
    run = np.fromiter(map(_hash, tokens), np.uint32)
    sizes = asdict(parts) | {"prose": words}
    shape = [f"{name} {len(part).bit_length() // 2}" for name, part in sizes.items()]
    shape += [*_TOKEN.findall(headline.casefold())[:2], f"asks {'?' in headline} {'?' in written}"]
    manner = [_hash(each) for each in tokens if each in _FUNCTION_WORDS or each == "?"]
    errors = [stable(line) for line in parts.errors]
    pasted = hashes_of("\n".join([*parts.code, *parts.errors, *parts.frames]))
    return _counted(
        {
            Channel.WORDS: title * _TITLE_REPEATS + words + pasted,
            Channel.TITLE: title,
            Channel.PROSE: hashes_of(headline) + words + manner,
            Channel.PAIRS: ((run[:-1] * np.uint32(2654435761) + run[1:]) & _HASH).tolist(),
            Channel.ERRORS: hashes_of("\n".join(errors)) + list(map(_hash, errors)),
            Channel.FRAMES: list(map(_hash, parts.frames)),
            Channel.LINES: list(map(_hash, _whole_lines(headline, lines))),
            Channel.LINKS: [_hash("".join(found).lower()) for found in _LINK.findall(f"{headline}\n{written}")],
            Channel.AUTHOR: [] if author == GHOST.login else [_hash(author.lower())],
            Channel.FORM: hashes_of("\n".join(parts.form)),
            Channel.SHAPE: list(map(_hash, shape)),
            Channel.TOKENS: list(map(_hash, _TOKEN.findall(f"{headline} {body[:_TYPED_CHARACTERS]}".casefold()))),
        }
    )


def _sorted(lines: Iterable[tuple[str, bool]], template: frozenset[int]) -> _Parts:
    parts = _Parts()
    for line, fenced in lines:
        shared = bool(template) and not fenced and _line_term(line) in template
        # "Paste the error here:" is a prompt, but an error that many people paste is still an error.
        if (not fenced and _FORM.fullmatch(line)) or (shared and line.rstrip().endswith(":")):
            parts.form.append(line)
        elif is_frame(line):
            parts.frames.append(stable(line))
        elif is_error_line(line):
            parts.errors.append(line)
        elif shared:
            parts.form.append(line)
        else:
            (parts.code if _is_code(line, fenced) else parts.prose).append(line)
    return parts


def _is_code(line: str, fenced: bool) -> bool:
    return fenced or line.startswith(("    ", "\t"))


def _counted(hashes: dict[Channel, list[int]]) -> Document:
    tagged = ((channel.value << HASH_BITS, some) for channel, some in hashes.items() if some)
    counts = Counter([tag | each for tag, some in tagged for each in some])
    return Document(np.fromiter(counts, np.uint32), np.minimum(list(counts.values()), 255).astype(np.uint8))


def line_terms(issue: Issue) -> set[int]:
    return set(map(_line_term, _whole_lines(issue.title, _lines(issue.body))))


def _whole_lines(title: str, lines: Iterable[tuple[str, bool]]) -> list[str]:
    """Those that a template may have put there."""
    tag = _TAG.match(title)
    return [*([tag[0].strip()] if tag else []), *(line.strip() for line, fenced in lines if not fenced)]


def _line_term(line: str) -> int:
    return term(Channel.LINES, line.strip())


def hashes_of(text: str) -> list[int]:
    return list(chain.from_iterable(map(_word_hashes, _WORD.findall(unicodedata.normalize("NFKC", text)))))


def spellings(text: str) -> dict[int, str]:
    """A word of `text` for each of its terms in `Channel.WORDS`, to show to people."""
    words = _WORD.findall(unicodedata.normalize("NFKC", text[:_HEAD]))
    pieces = (piece for word in reversed(words) for piece in (_pairs(word) if _IS_UNSPACED.match(word) else [word]))
    return {hashes[0]: piece for piece in pieces if (hashes := _word_hashes(piece))}


def joined(words: Collection[str], text: str) -> list[str]:
    """`words` are from the `spellings` of `text`. Pairs of characters that overlap there become one phrase."""
    phrases: dict[str, str] = {}
    for run in filter(_IS_UNSPACED.match, _WORD.findall(unicodedata.normalize("NFKC", text[:_HEAD]))):
        marks = "".join("w" if pair in words else "g" if _GRAMMAR.fullmatch(pair) else " " for pair in _pairs(run))
        for found in re.finditer("w(?:g{0,2}w)*", marks):  # shared pairs, with a little grammar between them
            phrase = run[found.start() : found.end() + 1]
            phrases |= dict.fromkeys(_pairs(phrase), phrase)
    return list(dict.fromkeys(phrases.get(word, word) for word in words))


def _lines(body: str) -> Iterator[tuple[str, bool]]:
    """Each line that shows, and whether it is inside a block of code."""
    if len(body) > _HEAD + _TAIL:
        body = f"{body[:_HEAD]}\n{body[-_TAIL:]}"
    fenced = False
    for line in HTML_COMMENT.sub("", body).splitlines():
        if _FENCE.match(line) and line.count("```") < 2:
            fenced = not fenced
        elif line.strip():
            yield line, fenced


@lru_cache(50_000)
def _word_hashes(word: str) -> tuple[int, ...]:
    """The whole word first, then the parts of an identifier."""
    if _IS_UNSPACED.match(word):
        return tuple(_hash(each) for each in _pairs(word) if not _GRAMMAR.fullmatch(each))
    parts = _PART.findall(word) if word.isascii() or "_" in word else []
    forms = [] if _NOISE.fullmatch(word) else [word, *(part for part in parts if len(parts) > 1 and len(part) > 1)]
    return tuple(
        _hash(_stemmer.stemWord(form.casefold()))
        for form in forms
        if not _NOISE.fullmatch(form) and form.casefold() not in _FUNCTION_WORDS
    )


def _pairs(run: str) -> Iterable[str]:
    """Stand-ins for words, in scripts that put no spaces between them."""
    return [run[start : start + 2] for start in range(max(len(run) - 1, 1))]


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace")) & _HASH
