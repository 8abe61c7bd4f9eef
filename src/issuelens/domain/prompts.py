"""Lays evidence out for a model, within a budget of bytes."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from issuelens.domain.text.signatures import is_error_line, is_frame

BYTES_PER_TOKEN = 2
"""Deliberately lower than real text needs, which leaves room in the context for the reply."""

_GAP = "[… left out …]"
_FRAMES_KEPT = 6


class Section(Struct, frozen=True):
    title: str
    text: str
    trusted: bool = False
    """True only for code's own words, the requester's and the repository's policy."""
    weight: int = 1
    """Its share of the budget when not everything fits."""
    whole: bool = False
    """True for instructions, which are never trimmed: their last line may be the one that matters."""


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def fit(sections: Sequence[Section], budget: int) -> list[Section]:
    """Trims the sections that want more than their share. Those that want less leave the rest to the others."""
    sections = [section for section in sections if section.text.strip()]
    budget -= size(render([Section(each.title, "", each.trusted) for each in sections]))
    texts = {id(each): each.text for each in sections if each.whole}
    budget -= sum(map(size, texts.values()))
    others = [each for each in sections if not each.whole]
    weight = sum(section.weight for section in others)
    for section in sorted(others, key=lambda each: size(each.text) / each.weight):
        texts[id(section)] = trim(section.text, max(budget, 0) * section.weight // weight)
        budget -= size(texts[id(section)])
        weight -= section.weight
    return [replace(each, text=texts[id(each)]) for each in sections]


def render(sections: Sequence[Section]) -> str:
    return "\n\n".join(f"## {each.title}\n{each.text if each.trusted else _untrusted(each.text)}" for each in sections)


def trim(text: str, limit: int) -> str:
    """At most `limit` bytes: the opening, the errors with their top frames, then as much of the start as fits."""
    if size(text) <= limit:
        return text
    lines = [_cut(line, max(limit // 3, 80)) for line in text.splitlines()]
    kept: set[int] = set()
    room = limit - size(_GAP) - 1
    for index in dict.fromkeys([0, *_telling(lines), *range(len(lines))]):
        cost = size(lines[index]) + 1 + (0 if index - 1 in kept else size(_GAP) + 1)
        if cost > room:
            break
        kept.add(index)
        room -= cost
    shown = (line if index in kept else _GAP for index, line in enumerate(lines) if {index, index - 1} & kept)
    return _cut("\n".join(shown) if kept and len(lines) > 1 else text, limit)


def _telling(lines: Sequence[str]) -> list[int]:
    """Each distinct error line and the frames nearest to it, which precede it in Python and follow it elsewhere."""
    errors = {
        re.sub(r"\d+", "", line): index for index, line in reversed(list(enumerate(lines))) if is_error_line(line)
    }
    found = []
    for error in sorted(errors.values()):
        near = range(max(error - 2 * _FRAMES_KEPT, 0), min(error + 2 * _FRAMES_KEPT, len(lines)))
        frames = sorted((index for index in near if is_frame(lines[index])), key=lambda index: abs(index - error))
        found.append([error, *frames[:_FRAMES_KEPT]])
    return [index for group in sorted(found, key=lambda group: len(group) == 1) for index in group]


def _cut(text: str, limit: int) -> str:
    if size(text) <= limit:
        return text
    return text.encode(errors="replace")[: limit - 3].decode(errors="ignore") + "…" if limit > 3 else ""


def _untrusted(text: str) -> str:
    return "<untrusted>\n" + re.sub(r"<(?=[\s/]*+untrusted)", "[", text, flags=re.IGNORECASE) + "\n</untrusted>"
