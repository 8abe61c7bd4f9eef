"""Turns an issue into terms. Each term is a number: its channel in the top bits, then a hash."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sized
from enum import IntEnum
from functools import lru_cache
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np
from msgspec import Struct
from Stemmer import Stemmer

from issuelens.domain.text.signatures import is_error_line, is_frame, stable
from issuelens.domain.tracker.issues import GHOST, Issue

Array = np.ndarray[Any, Any]
HASH_BITS = 28
_HASH = (1 << HASH_BITS) - 1
_HEAD, _TAIL = 12_000, 3_000  # of a long body: a log says most at its two ends
_TITLE_REPEATS = 3
_PAIRED_CHARACTERS = 2000

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W{_UNSPACED}]|[\u0900-\u0dff])+")
_PART = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+|[A-Z]|\d+|[^\W\dA-Za-z_]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_NOISE = re.compile(r"0x[0-9a-fA-F]+|(?=.*\d)[0-9a-f]{7,}|\d{1,2}|.{81,}")
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_FENCE = re.compile(r"\s*(?:```|~~~|\{(?:code|noformat))")
_FORM = re.compile(r"\s*(?:#{1,6} .{0,100}|\*\*[^*]{1,100}\*\*:?|[-*] \[[ xX]\] .*|_No response_)\s*")
_LINK = re.compile(r"(?:(?<![\w&/])#|/(?:issues|pull)/)(\d{1,9})\b|(?<!\w)(@[A-Za-z0-9][\w-]{0,38})")
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]+|\S")
_stemmer = Stemmer("english", 0)


class Channel(IntEnum):
    WORDS = 0
    """The title and everything that the reporter wrote or pasted."""
    TITLE = 1
    PROSE = 2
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


class Document(Struct, frozen=True):
    terms: Array
    """Sorted, each once."""
    counts: Array

    def holds(self, terms: Array) -> Array:
        held: Array = self.terms.take(self.terms.searchsorted(terms), mode="clip") == terms
        return held


def term(channel: Channel, text: str | int) -> int:
    """From text, or from its hash."""
    return channel << HASH_BITS | (_hash(text) if isinstance(text, str) else text)


def moved_to(channel: Channel, terms: Array) -> Array:
    return terms & np.uint32(_HASH) | np.uint32(channel << HASH_BITS)


def document_of(issue: Issue, template: frozenset[int]) -> Document:
    """`template` holds the terms of the lines that this repository's forms put into its issues."""
    return _document(issue.title, issue.body, issue.author.login, template)


@lru_cache(32)  # an issue is read to be indexed, to be asked about, and to explain its matches
def _document(headline: str, body: str, author: str, template: frozenset[int]) -> Document:
    prose, code, errors, frames = (list[str]() for _ in range(4))
    form = _HIDDEN.findall(body[:_HEAD])
    lines = list(_lines(body))
    for line, fenced in lines:
        shared = not fenced and term(Channel.LINES, line.strip()) in template
        # "Paste the error here:" is a prompt, but an error that many people paste is still an error.
        if (not fenced and _FORM.fullmatch(line)) or (shared and line.rstrip().endswith(":")):
            form.append(line)
        elif is_frame(line):
            frames.append(stable(line))
        elif is_error_line(line):
            errors.append(line)
        elif shared:
            form.append(line)
        else:
            (code if fenced or line.startswith(("    ", "\t")) else prose).append(line)
    written = "\n".join(prose)
    title, words = hashes_of(headline), hashes_of(written)
    keys = [stable(line) for line in errors]
    tokens = _TOKEN.findall(f"^ {headline} $ {written[:_PAIRED_CHARACTERS]}".casefold())
    run = np.fromiter(map(_hash, tokens), np.uint32)
    links = ("".join(found).lower() for found in _LINK.findall(f"{headline}\n{written}"))
    parts: dict[str, Sized] = {"prose": words, "code": code, "errors": errors, "frames": frames, "form": form}
    shape = [f"{name} {len(part).bit_length() // 2}" for name, part in parts.items()]
    shape += [*_TOKEN.findall(headline.casefold())[:2], f"asks {'?' in headline} {'?' in written}"]
    hashes: dict[Channel, Any] = {
        Channel.WORDS: title * _TITLE_REPEATS + words + hashes_of("\n".join([*code, *errors, *frames])),
        Channel.TITLE: title,
        Channel.PROSE: title + words + [_hash("?")] * (headline + written).count("?"),
        Channel.PAIRS: (run[:-1] * np.uint32(2654435761) + run[1:]) & _HASH,
        Channel.ERRORS: hashes_of("\n".join(keys)) + list(map(_hash, keys)),
        Channel.FRAMES: list(map(_hash, frames)),
        Channel.LINES: [_hash(line.strip()) for line, fenced in lines if not fenced],
        Channel.LINKS: list(map(_hash, links)),
        Channel.AUTHOR: [] if author == GHOST.login else [_hash(author.lower())],
        Channel.FORM: hashes_of("\n".join(form)),
        Channel.SHAPE: list(map(_hash, shape)),
    }
    terms = np.concatenate([np.asarray(each, np.uint32) | (name.value << HASH_BITS) for name, each in hashes.items()])
    distinct, counts = np.unique(terms, return_counts=True)
    return Document(distinct, np.minimum(counts, 255).astype(np.uint8))


def line_terms(issue: Issue) -> set[int]:
    return {term(Channel.LINES, line.strip()) for line, fenced in _lines(issue.body) if not fenced}


def hashes_of(text: str) -> list[int]:
    return list(chain.from_iterable(map(_word_hashes, _WORD.findall(unicodedata.normalize("NFKC", text)))))


def spellings(text: str) -> dict[int, str]:
    """A word of `text` for each of its terms in `Channel.WORDS`, to show to people."""
    words = _WORD.findall(unicodedata.normalize("NFKC", text[:_HEAD]))
    pieces = (piece for word in reversed(words) for piece in (_pairs(word) if _IS_UNSPACED.match(word) else [word]))
    return {hashes[0]: piece for piece in pieces if (hashes := _word_hashes(piece))}


def _lines(body: str) -> Iterator[tuple[str, bool]]:
    """Each line that shows, and whether it is inside a block of code."""
    if len(body) > _HEAD + _TAIL:
        body = f"{body[:_HEAD]}\n{body[-_TAIL:]}"
    fenced = False
    for line in _HIDDEN.sub("", body).splitlines():
        if _FENCE.match(line) and line.count("```") < 2:
            fenced = not fenced
        elif line.strip():
            yield line, fenced


@lru_cache(50_000)
def _word_hashes(word: str) -> tuple[int, ...]:
    """The whole word first, then the parts of an identifier."""
    if _IS_UNSPACED.match(word):
        return tuple(map(_hash, _pairs(word)))
    parts = _PART.findall(word) if word.isascii() or "_" in word else []
    forms = [] if _NOISE.fullmatch(word) else [word, *(part for part in parts if len(parts) > 1 and len(part) > 1)]
    return tuple(_hash(_stemmer.stemWord(form.casefold())) for form in forms if not _NOISE.fullmatch(form))


def _pairs(run: str) -> Iterable[str]:
    """Stand-ins for words, in scripts that put no spaces between them."""
    return [run[start : start + 2] for start in range(max(len(run) - 1, 1))]


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace")) & _HASH
