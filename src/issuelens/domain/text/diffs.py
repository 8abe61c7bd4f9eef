"""Shows what changed between two texts, and no more."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any


def hunks(before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    """The lines of a unified diff, without the two that name the files."""
    for group in _ShortestEdit(before, after).get_grouped_opcodes():
        first, last = group[0], group[-1]
        yield f"@@ -{_range(first[1], last[2])} +{_range(first[3], last[4])} @@\n"
        for kind, old_start, old_end, new_start, new_end in group:
            yield from (f"{' ' if kind == 'equal' else '-'}{line}" for line in before[old_start:old_end])
            if kind != "equal":
                yield from (f"+{line}" for line in after[new_start:new_end])


class _ShortestEdit(SequenceMatcher[str]):
    """difflib's own matching ignores lines that repeat, and can show a small edit as a whole page."""

    def __init__(self, before: Sequence[str], after: Sequence[str]) -> None:
        super().__init__()
        self._texts = before, after

    def get_opcodes(self) -> list[Any]:
        from rapidfuzz.distance import Levenshtein

        return list(Levenshtein.opcodes(*self._texts).as_list())


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"
