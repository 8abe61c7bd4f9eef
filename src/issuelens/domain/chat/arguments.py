"""The names and issues that follow a plain command, as in `label bug "good first issue"`."""

import re
from collections.abc import Iterator

from msgspec import Struct

from issuelens.domain.refs import issues_named_in

_TOKEN = re.compile(
    r"""[ \t]*+(?:"([^"\n]+)"|“([^”\n]+)”|`([^`\n]+)`|'([^\n]+?)'(?!\w)|‘([^\n]+?)’(?!\w)|([^\s,;]+))[.,;!?*)]*"""
)
_MARKS = ".,;!?*)"
_COURTESY = frozenset({"and", "please", "pls", "thanks", "now"})
_BEFORE_AN_ISSUE = frozenset({"of", "on", "in", "for", "to", "from", "issue"})
_SENTENCE_WORDS = re.compile(
    r"(?:it|this|that|these|those|them|the|an?|as|to|with|is|was|does|not|no|if|when|once|unless|until|after|before"
    r"|i|we|you|dry)(?:['’]\w+)?|\w+n['’]t|[-–—]",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"[\s,(–—-]*(?:but |only )*(?:if|when|once|unless|until|after)\b", re.IGNORECASE)
_REACH = 2000


class Arguments(Struct, frozen=True):
    names: tuple[str, ...] = ()
    issues: tuple[str, ...] = ()
    """As written: `#7`, `owner/repo#7` or an address."""
    end: int = 0
    """Where in the text they end."""


def read_arguments(text: str, start: int, *, takes_names: bool) -> Arguments | None:
    """What follows a command at `start`, or None if it is a sentence ("this as a bug"), which needs a model."""
    found = Arguments(end=start)
    for place, (words, end) in enumerate(_clauses(text, start)):
        issues = [word for word, _ in words if _is_an_issue(word)]
        fillers = _COURTESY | _BEFORE_AN_ISSUE if issues else _COURTESY
        names = [(it, quoted) for it, quoted in words if it not in issues and (quoted or it.lower() not in fillers)]
        if any(not takes_names or (not quoted and _SENTENCE_WORDS.fullmatch(word)) for word, quoted in names):
            return found if place and not _CONDITION.match(text, found.end) else None
        found = Arguments((*found.names, *(word for word, _ in names)), (*found.issues, *issues), end)
    return found


def _clauses(text: str, start: int) -> Iterator[tuple[list[tuple[str, bool]], int]]:
    """Splits the rest of the sentence at commas. Yields each part's (word, is_quoted) pairs and where it ends."""
    words: list[tuple[str, bool]] = []
    position = start + text.startswith((":", ","), start)
    if text.startswith(",", start):
        yield [], position
    while token := _TOKEN.match(text, position, start + _REACH):
        quoted = next(filter(None, token.groups()[:5]), "")
        if word := (quoted or token[6].rstrip(_MARKS).lstrip("(")).strip():
            words.append((word, bool(quoted)))
        position, marks = token.end(), set(token[0][len(token[0].rstrip(_MARKS)) :])
        if marks & set(".!?;"):
            break
        if "," in marks or text.startswith((" (", " - ", " – ", " — "), position):
            yield words, position
            words = []
    yield words, position


def _is_an_issue(word: str) -> bool:
    return bool(issues_named_in(word, "any/where"))
