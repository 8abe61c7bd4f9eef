"""Keeps the model's words from contradicting what code decided."""

import re
from collections.abc import Iterable, Sequence

from issuelens.domain.history.duplicates import MEDIUM, Match, MatchClaim
from issuelens.domain.proposals import Refusal
from issuelens.domain.triage.verdict import Choice

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


def refused_names(choices: Iterable[Choice], refusals: Sequence[Refusal]) -> list[str]:
    names = (choice.name.removeprefix("@") for choice in choices)
    return [name for name in names if any(_mention([name]).search(refusal.what) for refusal in refusals)]


def overruled_matches(claims: Iterable[MatchClaim], matches: Sequence[Match]) -> list[str]:
    """As `#12`: the issues that the model took for the same problem, and code did not."""
    upheld = {f"#{match.issue.number}" for match in matches if match.relation != "related"}
    numbers = (number for it in claims if it.confidence >= MEDIUM for number in re.findall(r"\d{1,9}$", it.issue))
    return [f"#{number}" for number in numbers if f"#{number}" not in upheld]


def without_claims(text: str, names: Sequence[str]) -> str:
    """Cuts each line at the first sentence that holds one of `names`, since the next may go on about it."""
    if not any(names):
        return text
    mention, kept = _mention(names), []
    for line in text.splitlines():
        if found := mention.search(line):
            start = max((each.end() for each in _SENTENCE_END.finditer(line, 0, found.start())), default=0)
            line = line[:start].rstrip()
        if not found or re.search(r"[^\W\d]", line):
            kept.append(line)
    return "\n".join(kept).strip()


def _mention(names: Iterable[str]) -> re.Pattern[str]:
    starts = (("" if name.startswith("#") else r"(?<![\w-])") + re.escape(name) for name in names if name)
    return re.compile(rf"(?:{'|'.join(starts)})(?![\w-])", re.IGNORECASE | re.ASCII)
