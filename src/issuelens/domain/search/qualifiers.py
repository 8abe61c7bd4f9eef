"""What each of GitHub's qualifiers, such as `label:bug`, asks of an issue."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from issuelens.domain.clock import now
from issuelens.domain.errors import InvalidInput
from issuelens.domain.search.words import Searchable

T = TypeVar("T")
Test = Callable[[Searchable], object]
_RELATIVE_DAY = re.compile(r"@today(?:([+-][0-9]{1,4})([dwmy]))?")
_DAYS_IN = {"d": 1, "w": 7, "m": 30, "y": 365}
_STATES: dict[str, Test] = {
    "open": lambda each: each.issue.state == "open",
    "closed": lambda each: each.issue.state == "closed",
}
_KINDS: dict[str, Test] = _STATES | {
    "issue": lambda _: True,
    "locked": lambda each: each.issue.locked,
    "unlocked": lambda each: not each.issue.locked,
}
_FIELDS: dict[str, Test] = {
    "label": lambda each: each.issue.labels,
    "assignee": lambda each: each.issue.assignees,
    "type": lambda each: each.issue.type,
    "milestone": lambda each: each.issue.milestone,
}
_REASONS = {name: name.replace(" ", "_") for name in ("completed", "not planned", "duplicate", "reopened")}


def one_of(choices: Mapping[str, T], value: str) -> T:
    if (chosen := choices.get(value.casefold())) is None:
        raise ValueError(f"use one of {', '.join(choices)}")
    return chosen


def _lacking(value: str) -> Test:
    has = one_of(_FIELDS, value)
    return lambda each: not has(each)


def _reason(value: str) -> Test:
    reason = one_of(_REASONS, re.sub("[-_]", " ", value))
    return lambda each: each.issue.state_reason == reason


def _naming(names: Callable[[Searchable], Iterable[str]], value: str) -> Test:
    wanted = value.casefold()
    return lambda each: wanted in map(str.casefold, names(each)) or (wanted == "*" and any(names(each)))


def _person(logins: Callable[[Searchable], Iterable[str]], value: str) -> Test:
    if value.casefold() == "@me":
        raise ValueError("write your login instead")
    return _naming(logins, f"{value[4:]}[bot]" if value.startswith("app/") else value.removeprefix("@"))


def _type(value: str) -> Test:
    """GitHub also reads `type:issue` as `is:issue`."""
    return _KINDS["issue"] if value.casefold() == "issue" else _naming(lambda each: [each.issue.type or ""], value)


def _within(field: str, span: Callable[[str], tuple[Any, Any]], value: str) -> Test:
    """Tests `field` against a value or range. `span` turns a text into (start, end), since a date means a whole day."""
    low = high = None
    if ".." in value:
        first, _, last = value.partition("..")
        low, high = None if first == "*" else span(first)[0], None if last == "*" else span(last)[1]
    else:
        sign = value[: len(value) - len(value.lstrip("<>="))]
        start, end = span(value[len(sign) :])
        bounds = {"": (start, end), ">": (end, None), ">=": (start, None), "<": (None, start), "<=": (None, end)}
        if sign not in bounds:
            raise ValueError("compare with >, >=, < or <=")
        low, high = bounds[sign]

    def test(each: Searchable) -> bool:
        held = getattr(each.issue, field)
        return held is not None and (low is None or held >= low) and (high is None or held < high)

    return test


def _count(text: str) -> tuple[int, int]:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise ValueError("write a number, as in 5, >5 or 5..10")
    return int(text), int(text) + 1


def _period(text: str) -> tuple[datetime, datetime]:
    try:
        if relative := _RELATIVE_DAY.fullmatch(text):
            text = f"{now() + timedelta(int(relative[1] or 0) * _DAYS_IN[relative[2] or 'd']):%Y-%m-%d}"
        if whole := re.fullmatch(r"([0-9]{4})(?:-([0-9]{2}))?", text):
            start = datetime(int(whole[1]), int(whole[2] or 1), 1, tzinfo=UTC)
            return start, (start + timedelta(31 if whole[2] else 366)).replace(day=1)
        start = datetime.fromisoformat(text)
        start = start.replace(tzinfo=start.tzinfo or UTC)
        return start, start + (timedelta(seconds=1) if "T" in text else timedelta(days=1))
    except (ValueError, OverflowError):
        raise ValueError("write a date, as in 2024-05-31, >=2024-05, 2023..2024 or >@today-2w") from None


QUALIFIERS: dict[str, Callable[[str], Test]] = {
    "is": lambda value: one_of(_KINDS, value),
    "state": lambda value: one_of(_STATES, value),
    "reason": _reason,
    "label": lambda value: _naming(lambda each: each.issue.labels, value),
    "type": _type,
    "milestone": lambda value: _naming(lambda each: [each.issue.milestone or ""], value),
    "no": _lacking,
    "has": lambda value: one_of(_FIELDS, value),
    "author": lambda value: _person(lambda each: [each.issue.author.login], value),
    "assignee": lambda value: _person(lambda each: each.issue.assignees, value),
    "commenter": lambda value: _person(lambda each: each.commenters, value),
    "created": lambda value: _within("created_at", _period, value),
    "updated": lambda value: _within("updated_at", _period, value),
    "closed": lambda value: _within("closed_at", _period, value),
    "comments": lambda value: _within("comment_count", _count, value),
    "reactions": lambda value: _within("thumbs_up", _count, value),
}


def qualifier(name: str) -> Callable[[str], Test]:
    if name not in QUALIFIERS:
        known = ", ".join(f"{each}:" for each in (*QUALIFIERS, "in", "sort"))
        raise InvalidInput(f"`{name}:` is not a qualifier; use {known}, or put the text in quotes.")
    return QUALIFIERS[name]
