"""Finds pages: by a literal phrase, or by how much they bear on a text."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from issuelens.domain.prompts import size, trim
from issuelens.domain.wiki.snapshots import title_of

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2}|[^\W\d_]{4,40}")  # CJK has no spaces: take pairs
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """about after also been before being both cannot could does each even from have here http https into just like
        more most must only other over same should some still such than that their them then there these they this
        very were what when where which while will with would your""",
    )
)
_MAX_TERMS = 24
_TOPIC_CHARS = 4000
_STEM = 6
_TITLE_WEIGHT = 3
_SHARE_OF_BEST = 0.4


def containing(pages: Mapping[str, str], phrase: str) -> list[str]:
    phrase = phrase.casefold()
    return [path for path, text in pages.items() if phrase in path.casefold() or phrase in text.casefold()]


def named_in(words: str, paths: Iterable[str]) -> list[str]:
    """By its file's name, or as in "the Setup page"."""
    plain = " ".join(words.casefold().replace("-", " ").split())

    def is_named(path: str) -> bool:
        file, title = path.rpartition("/")[2].replace("-", " ").casefold(), title_of(path).casefold()
        names = (each for each in (file, f"{title} page", f"page {title}") if each in plain)
        return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", plain) for name in names)

    return list(filter(is_named, paths))


def terms_of(topic: str) -> list[str]:
    """The most frequent words, earliest first among equals, cut short so that they match other endings."""
    words = _WORD.findall(topic[:_TOPIC_CHARS].lower())
    stems = Counter(word.removesuffix("s")[:_STEM] for word in words if word not in _COMMON)
    return [stem for stem, _ in stems.most_common(_MAX_TERMS)]


def most_relevant(pages: Mapping[str, str], terms: Sequence[str], limit: int) -> list[str]:
    """BM25 on whether a term occurs. It needs no index, so it is never out of date."""
    lowered = {path: f"{path}\n{text}".lower() for path, text in pages.items()}
    average = sum(map(len, lowered.values())) / max(len(lowered), 1)
    scores: dict[str, float] = {}
    for term in terms:
        holders = [path for path, text in lowered.items() if term in text]
        rarity = math.log(1 + (len(pages) - len(holders) + 0.5) / (len(holders) + 0.5))
        for path in holders:
            weight = _TITLE_WEIGHT if term in path.lower() else 1
            scores[path] = scores.get(path, 0) + rarity * weight / (3 + len(lowered[path]) / average)
    best = sorted(scores, key=lambda path: (-scores[path], path))[:limit]
    return [path for path in best if scores[path] >= _SHARE_OF_BEST * scores[best[0]]]


def excerpt(text: str, terms: Sequence[str], limit: int) -> str:
    """The whole page if it fits, or else the paragraphs that hold the most terms, in their order."""
    if size(text) <= limit:
        return text
    paragraphs = [trim(each, limit // 2) for each in re.split(r"\n\s*\n", text)]
    hits = [sum(term in each for term in terms) for each in map(str.lower, paragraphs)]
    kept, room = [], limit
    for index in sorted(range(len(paragraphs)), key=lambda index: -hits[index]):
        if (cost := size(paragraphs[index]) + len("\n\n[...]\n\n")) <= room:
            kept.append(index)
            room -= cost
    shown = (paragraphs[index] + ("" if index + 1 in kept else "\n\n[...]") for index in sorted(kept))
    return "\n\n".join(shown)
