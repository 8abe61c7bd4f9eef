"""What a maintainer's own words ask for. Each rule errs towards no, since a yes lifts a safeguard."""

import re
from collections.abc import Iterable

_NEGATION = re.compile(
    r"(?:n['\u2019]t|\b(?:dont|not|never|no|without|except|avoid|remove|unassign))"
    r"(?:\s+(?!but\b)[^\s.,;!?]+){0,4}[^\w.,;!?]*\Z",
    re.IGNORECASE,
)
_NEGATION_REACH = 100
_LABELLING = r"\b(?:(?:re-?)?(?:add|apply|label|tag|mark)|set|put|restore)\b"
_ISSUE = r"(?:\S{0,200}[#/])?\d+"
_FILLER = rf"(?:a|an|the|it|this|that|them|these|those|each|all|critical|ones?|issues?|as|with|back|labels?|{_ISSUE})"
_ASSIGNING = r"\b(?:(?:re-?)?assign\w*|give|hand|pass|route|owners?)\b"
_ABSENT = r"(?!\W{1,3}(?:(?:who )?is |who's )?(?:away|ooo|out|on (?:leave|holiday|vacation))\b)"
_SPACE = r"[\s:`'\"*]+"
_RUBRIC = (
    r"\b(?:thresholds?|rubric|(?:duplicate|match(?:ing)?) criteria)\b"
    r"|\b(?:treat|count|consider|regard)\b[^.;!?\n]{0,120}\bas (?:an? )?dup"
    r"|\b(?:are|is a) duplicates? (?:only )?(?:if|when)\b"
)
_CRITERIA = re.compile(r"\b(?:criteri|confiden|score|evidence|signature|same\b|identical|enough|suffic)", re.I)


def names(words: str, name: str) -> bool:
    return _says(words, _whole(name))


def asks_to_assign(words: str, login: str) -> bool:
    """As in "assign ana and bo" or "@ana can take it". The owner in `ana/widgets` is not meant, nor is an address."""
    person = rf"(?<![/.]){_whole(login)}(?![/@]|\.\w){_ABSENT}"
    sentences = re.split(r"[.;!?]\s|\n", words)
    return _says(words, rf"(?<!\w)@{person}") or any(_says(it, _ASSIGNING) and _says(it, person) for it in sentences)


def asks_for_label(words: str, label: str, others: Iterable[str] = ()) -> bool:
    """As in "add lgtm", "label it bug, p1 and lgtm" or "use the lgtm label". "Before we merge" is just a word."""
    listed = "|".join(re.escape(each) for each in (label, *others) if each.lower() in words.lower()) or "(?!)"
    earlier = rf"(?:(?:{listed})[`'\"*]*(?:,? and|,){_SPACE}){{0,20}}"
    request = rf"{_LABELLING}{_SPACE}(?:{_FILLER}{_SPACE}){{0,6}}{earlier}{_whole(label)}"
    return _says(words, rf"{request}|\b(?:needs?|give|use){_SPACE}(?:{_FILLER}{_SPACE}){{0,3}}{_whole(label)}\W+label")


def sets_duplicate_rubric(words: str) -> bool:
    """Asking for duplicates is not the same as saying what counts as one."""
    return _says(words, _RUBRIC)


def policy_sets_duplicate_rubric(policy: str) -> bool:
    """One that only names other repositories to search leaves the defaults standing."""
    return sets_duplicate_rubric(policy) or bool(_CRITERIA.search(policy))


def _says(words: str, pattern: str) -> bool:
    starts = (match.start() for match in re.finditer(pattern, words, re.IGNORECASE))
    return any(not _NEGATION.search(words, max(start - _NEGATION_REACH, 0), start) for start in starts)


def _whole(name: str) -> str:
    return rf"(?<![\w-]){re.escape(name)}(?![\w-])"
