"""Reads a query as GitHub does: a space means AND, which binds tighter than OR, and brackets group."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import get_args

from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.domain.search.qualifiers import QUALIFIERS, Test, one_of, qualifier
from issuelens.domain.search.words import Place, Searchable, finder

MAX_QUERY = 512
Filter = Callable[[Sequence[Searchable]], Sequence[Searchable]]
_MAX_DEPTH = 10
# Brackets inside a word, as in `main()`, belong to the word.
_TOKEN = re.compile(r'-?\(|\)|(?:"[^"]*"|[^\s()"]|(?<=\w)\([^\s()"]*\))+')
_QUALIFIED = re.compile(r"([A-Za-z_-]+):(?![:/\\])(.*)", re.S)
_VALUE = re.compile(r'"([^"]+)"|([^,"]+)')
_CURLY_QUOTES = str.maketrans("“”", '""')
_PLACES: dict[str, Place] = {each: each for each in get_args(Place)}
_SORTED_BY = {
    "created": "created_at",
    "updated": "updated_at",
    "comments": "comment_count",
    "reactions": "thumbs_up",
    "reactions-+1": "thumbs_up",
    "relevance": "",
}


@dataclass(frozen=True)
class Words:
    text: str
    found_in: Callable[[bytes], object]


class Query:
    """Raises `InvalidInput` for what it cannot read, since passing over a part would give a wrong total."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_QUERY:
            raise LimitExceeded(f"The query is over {MAX_QUERY} characters; shorten it.")
        text = text.translate(_CURLY_QUOTES)
        if text.count('"') % 2:
            raise InvalidInput("A quote in the query is never closed; add the other one.")
        self.words: list[Words] = []
        """The free text that issues should hold, which ranks them."""
        self.qualifiers: list[str] = []
        self.places = tuple(_PLACES.values())
        self.sort_field, self.descending = "", True
        self._tokens: list[str] = _TOKEN.findall(text)[::-1]
        self.filter: Filter = self._alternatives(0, wanted=True) if self._tokens else list
        if self._tokens:
            raise InvalidInput("A bracket in the query closes without opening; remove it, or put the text in quotes.")

    def _alternatives(self, depth: int, *, wanted: bool) -> Filter:
        branches = [self._conditions(depth, wanted=wanted)]
        while self._take("OR"):
            branches.append(self._conditions(depth, wanted=wanted))

        def any_branch(issues: Sequence[Searchable]) -> Sequence[Searchable]:
            found: list[Searchable] = []
            for branch in branches:
                found += (more := branch(issues))
                issues = _without(issues, more)
            return found

        return any_branch if len(branches) > 1 else branches[0]

    def _conditions(self, depth: int, *, wanted: bool) -> Filter:
        steps: list[tuple[bool, Filter]] = []
        while not steps or self._take("AND") or (self._tokens and self._tokens[-1] not in ("OR", ")")):
            qualifiers = len(self.qualifiers)
            step = self._condition(depth, wanted=wanted)
            steps.append((len(self.qualifiers) == qualifiers, step))
        # Qualifiers come first, which leaves less text to look through.
        steps.sort(key=lambda each: each[0])

        def every_step(issues: Sequence[Searchable]) -> Sequence[Searchable]:
            for _, step in steps:
                issues = step(issues)
            return issues

        return every_step

    def _condition(self, depth: int, *, wanted: bool) -> Filter:
        if not self._tokens or self._tokens[-1] in ("OR", "AND", ")"):
            raise InvalidInput("An AND, OR, NOT or bracket in the query lacks a term; add one, or put it in quotes.")
        if depth > _MAX_DEPTH:
            raise LimitExceeded(f"The query is nested more than {_MAX_DEPTH} deep; simplify it.")
        token = self._tokens.pop()
        if token == "NOT" or re.match(r"-[^-]", token):  # `--force` is a word
            self._tokens += [token[1:]] * (token != "NOT")
            excluded = self._condition(depth + 1, wanted=not wanted)
            return lambda issues: _without(issues, excluded(issues))
        if token == "(":
            group = self._alternatives(depth + 1, wanted=wanted)
            if not self._take(")"):
                raise InvalidInput("A bracket in the query is never closed; close it, or put the text in quotes.")
            return group
        test = self._qualified(token, wanted=wanted) or self._text(token, wanted=wanted)
        return lambda issues: list(filter(test, issues))

    def _qualified(self, token: str, *, wanted: bool) -> Test | None:
        if (match := _QUALIFIED.fullmatch(token)) is None:
            return None
        name, values = match[1].lower(), [quoted or bare for quoted, bare in _VALUE.findall(match[2])]
        if not match[2] and name not in QUALIFIERS:  # as in "error: it failed"
            return None
        self.qualifiers.append(token if wanted else f"-{token}")
        try:
            if not values:
                raise ValueError("give it a value")
            if name not in ("in", "sort"):
                tests = list(map(qualifier(name), values))
                return tests[0] if len(tests) == 1 else lambda each: any(test(each) for test in tests)
            if not wanted:
                raise ValueError("it cannot be negated")
            if name == "in":
                self.places = tuple(one_of(_PLACES, each) for each in values)
            else:
                order = ",".join(values).lower()
                self.sort_field = one_of(_SORTED_BY, order.removesuffix("-asc").removesuffix("-desc"))
                self.descending = not order.endswith("-asc")
        except ValueError as error:
            raise InvalidInput(f"`{token[:80]}` cannot be read; {error}.") from None
        return lambda _: True

    def _text(self, token: str, *, wanted: bool) -> Test:
        exactly = '"' in token
        text = token.replace('"', "").strip() if exactly else token.rstrip(",.:;?") or token
        if not text:
            raise InvalidInput("The query has quotes with nothing in them; remove them.")
        found_in = finder(text, exactly=exactly)
        self.words += [Words(text, found_in)] * wanted

        def test(each: Searchable) -> object:
            places = self.places  # which an `in:` further on may have changed
            return (
                ("title" in places and found_in(each.title))
                or ("body" in places and found_in(each.body))
                or ("comments" in places and found_in(each.comments))
            )

        return test

    def _take(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._tokens.pop())


def _without(issues: Sequence[Searchable], others: Sequence[Searchable]) -> list[Searchable]:
    numbers = {each.issue.number for each in others}
    return [each for each in issues if each.issue.number not in numbers]
