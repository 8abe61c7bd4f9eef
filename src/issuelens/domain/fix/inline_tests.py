"""Tests that stand inside a source file, and how to put them into the version of it that lacks the fix."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from issuelens.domain.text.lines import lines_of

# Comments, strings and characters, in which a brace or a test's marker means nothing. An unclosed one runs to the end.
_TEXT = (
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|\bb?r(?P<hashes>\#*)".*?(?:"(?P=hashes)|\Z)|"(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])'"""
)
_SCRIPT_TEXT = r"""//[^\n]*|/\*.*?(?:\*/|\Z)|(?P<quote>["'])(?:\\.|(?!(?P=quote))[^\\\n])*+.?|`(?:\\.|[^`\\])*+`?"""
# With the attributes above it, since a test that lost `#[should_panic]` would fail for the wrong reason.
_RUST_TEST = (
    r"(?:\#\[[^\n]*\]\r?\n[ \t]*+){0,8}"
    r"""\#\[(?:cfg\((?:all\((?:[\w ="-]*+, ?)*)?test\b|(?:\w+::)*(?:rs|\w+_)?test(?:_case)?\b)"""
)
# A test runs from its marker to the brace that closes it.
_BLOCKS = {
    ".rs": (_RUST_TEST, _TEXT),
    ".zig": (r"test\b", _TEXT),
    ".d": (r"(?:@\w+[ ])*unittest\b", _TEXT),
    **dict.fromkeys((".js", ".mjs", ".ts", ".mts"), (r"if[ ]?\(import\.meta\.vitest\)", _SCRIPT_TEXT)),
}
# Documentation, and the sign that it holds an example which is run.
_DOCTESTS = {
    ".rs": (re.compile(r"(?:^[ \t]*+//[/!][^\n]*\n)++", re.MULTILINE), "```"),
    ".py": (re.compile(r"""(?P<own_line>^[ \t]*+r?)?(\"{3}|'{3}).*?(?:\2|\Z)""", re.MULTILINE | re.DOTALL), ">>>"),
}


def with_tests_of(path: str, old: str, new: str) -> str | None:
    """The old code with the new tests in place of its own. None if the two versions have the same tests."""
    (old_code, old_tests), (new_code, new_tests) = _split(path, old), _split(path, new)
    if not new_tests or list(new_tests.values()) == list(old_tests.values()):
        return None
    placed: defaultdict[int, str] = defaultdict(str)
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_code, new_code).get_opcodes():
        for at in [at for at in new_tests if new_start <= at < new_end]:
            tests = new_tests.pop(at)
            # One in the midst of added code belongs to that code.
            if at == new_start or old_end > old_start:
                placed[min(old_start + at - new_start, old_end)] += tests
    placed[len(old_code)] += "".join(new_tests.values())
    lines = (placed[at] + line for at, line in enumerate(old_code))
    return "".join(lines) + placed[len(old_code)]


def _split(path: str, text: str) -> tuple[list[str], dict[int, str]]:
    """Splits a file into its lines of code and its tests. Each test is keyed by how many lines of code precede it."""
    text += "" if text.endswith("\n") else "\n"
    in_test = bytearray(len(text))
    for start, end in _spans(PurePosixPath(path).suffix, text):
        in_test[start:end] = b"\1" * (end - start)
    code: list[str] = []
    tests: dict[int, str] = {}
    offset = 0
    for line in lines_of(text):
        # A blank line goes with the test before it, or it would pass for added code between two tests.
        if any(in_test[offset : offset + len(line)]) or (len(code) in tests and line.isspace()):
            tests[len(code)] = tests.get(len(code), "") + line
        else:
            code.append(line)
        offset += len(line)
    return code, tests


def _spans(suffix: str, text: str) -> Iterator[tuple[int, int]]:
    if suffix in _DOCTESTS:
        documentation, sign = _DOCTESTS[suffix]
        for found in documentation.finditer(text):
            if sign in found[0] and found.groupdict().get("own_line", "") is not None:
                yield found.span()
    if suffix in _BLOCKS:
        marker, skipped = _BLOCKS[suffix]
        start, depth = None, 0
        # Only a semicolon at the end of a line ends an item. One within it may be of a type, such as `[u8; 2]`.
        tokens = rf"(?P<marker>^[ \t]*+{marker})|{skipped}|[{{}}]|;(?=[ \t\r]*+(?://|$))"
        for token in re.finditer(tokens, text, re.MULTILINE | re.DOTALL):
            if start is None:
                start, depth = token.start() if token["marker"] else None, 0
                continue
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth <= 0 and token[0] in ("}", ";"):
                yield start, token.end()
                start = None
