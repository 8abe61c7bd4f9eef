"""The functions that people name, and where a source file defines them."""

import re
from collections.abc import Collection, Sequence

_NAME = r"[A-Za-z_]\w{2,79}"
_NAMED = re.compile(rf"\b({_NAME})[(`]|, in ({_NAME})$|\b(?=\w{{0,79}}?(?:[a-z][A-Z]|[a-z]_[a-z]))({_NAME})\b", re.M)
_DEFINITION = re.compile(
    rf"\b(?:def|fn|fun|func|function|sub|class|struct|interface|enum|trait) (?:\([^()]*\) |self\.)?({_NAME})"
    rf"|\b({_NAME}) ?[=:] ?(?:async )?(?:function\b|\([^()]*\)[^=]*=>)"
    # As in C, Java or a JavaScript class: types or modifiers, then the name, on a line that is no statement.
    rf"|^\s*+(?!(?:return|await|new|else|throw|yield|if|for|while|assert|raise|not)\b)"
    rf"(?:[\w<>\[\]*&:,]++ [*&]*+)++(?:\w+::)*({_NAME})\([^;]*$|^\s*+({_NAME})\([^;()]*\)[^;()]*\{{$"
)
_MAX_NAMES = 20
_LONGEST_LINE = 200
_LONGEST_DEFINITION = 100


def functions_named_in(text: str) -> list[str]:
    """Whatever is written like code: called, in backticks, in a traceback, in snake case or in camel case."""
    return list(dict.fromkeys("".join(groups) for groups in _NAMED.findall(text)))[:_MAX_NAMES]


def definitions(lines: Sequence[str], names: Collection[str]) -> dict[str, range]:
    """The indexes of the lines of each name's first definition. Indentation shows its end, in most languages."""
    found: dict[str, range] = {}
    for start, line in enumerate(lines):
        if any(name in line for name in names) and (match := _DEFINITION.search(line[:_LONGEST_LINE])):
            name = "".join(match.groups(""))
            if name in names and name not in found:
                found[name] = range(start, _end(lines, start))
    return found


def _end(lines: Sequence[str], start: int) -> int:
    last = min(start + _LONGEST_DEFINITION, len(lines))
    for index in range(start + 1, last):
        code = lines[index].strip()
        if code and _indent(lines[index]) <= _indent(lines[start]) and not code.startswith((")", "{", "where")):
            return index + 1
    return last


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
