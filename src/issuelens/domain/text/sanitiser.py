"""Makes model text safe to publish on GitHub: no pings, back-links, HTML or images. Code is left as it is."""

import re
from bisect import bisect
from collections.abc import Iterable
from urllib.parse import unquote

from issuelens.domain.refs import same_name
from issuelens.domain.text.markdown import Kind, Node, parse
from issuelens.domain.text.redaction import redact

_NAME = r"[A-Za-z0-9_.-]{1,100}"
_MENTION = rf"(?<![A-Za-z0-9])@[A-Za-z0-9][A-Za-z0-9_-]*(?:/{_NAME})?"
_REFERENCE = rf"(?<![A-Za-z0-9_.-])(?P<repository>{_NAME}/{_NAME})(?:#[0-9]+|@[0-9a-f]{{7,40}})"
_LINKED_PATH = re.compile(rf"(?<![A-Za-z0-9_.-])({_NAME}/{_NAME})/(?:(?:issues|pull|discussions)/[0-9]|commit/\w)")
_LIVE_TEXT = re.compile(f"{_MENTION}|{_REFERENCE}")
_SUSPECT = re.compile(
    rf"""
      (?P<link>\]\()?(?P<url>(?:https?://|www\.)[^\s`|<>()\[\]\\&]+)
    | (?P<mention>{_MENTION})
    | {_REFERENCE.replace("#", "[#]")}
    | (?P<html><(?=[A-Za-z/!?])(?!https?://))
    | (?P<entity>&(?!(?:lt|gt|amp|quot);)(?=[#]?\w+;))
    | (?P<image>!\[)
    | (?P<footnote>\[\^)
    """,
    re.VERBOSE,
)
# GitHub reads an indented block under a footnote as prose, so footnotes are broken up too.
_ESCAPES = {"html": "&lt;", "entity": "&amp;", "image": "[", "footnote": "[ ^"}
_MAY_BE_LIVE: tuple[Kind, ...] = ("text", "link", "image", "html", "html_block", "unread")
_ROUNDS = 4
_MOST_DEFUSED = 1000


def sanitise(text: str, repository: str, secrets: Iterable[str] = ()) -> str:
    """`text` as it may be published in `repository`."""
    original = text = redact(text, secrets).rstrip()
    # Defusing one thing can change how its neighbours parse, so repeat until nothing moves.
    for _ in range(_ROUNDS):
        text, before = _defuse(text, repository), text
        if text.count("`") - before.count("`") > 2 * _MOST_DEFUSED:
            break  # no honest text has so many, and each would be parsed several times more
        if text == before:
            text = _close_fence(text)
            if not any(_is_live(node, repository) for node in parse(text).find(*_MAY_BE_LIVE)):
                return text
            break
    return fenced(original)


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _defuse(text: str, repository: str) -> str:
    suspects = [match for match in _SUSPECT.finditer(text) if _is_unsafe(match, repository)]
    if not suspects:
        return text
    edges = [edge for node in parse(text).find("code", "code_block") for edge in (node.start, node.end)]
    return _splice(text, ((match, _defused(match)) for match in suspects if not bisect(edges, match.start()) % 2))


def _is_unsafe(match: re.Match[str], repository: str) -> bool:
    if url := match["url"]:
        return _links_elsewhere(url, repository) or bool(_LIVE_TEXT.search(url))
    return not (match["repository"] and same_name(match["repository"], repository))


def _defused(match: re.Match[str]) -> str:
    if match.lastgroup in _ESCAPES:
        return _ESCAPES[match.lastgroup]
    # A neighbouring backtick or backslash would swallow our own.
    before = " " if match.string[match.start() - 1 : match.start()] in ("`", "\\") else ""
    after = " " if match.string.startswith("`", match.end()) else ""
    return f"{'] (' if match['link'] else before}`{match['url'] or match[0]}`{after}"


def _splice(text: str, replacements: Iterable[tuple[re.Match[str], str]]) -> str:
    parts, position = [], 0
    for match, replacement in replacements:
        parts += [text[position : match.start()], replacement]
        position = match.end()
    return "".join([*parts, text[position:]])


def _close_fence(text: str) -> str:
    """An open fence would swallow whatever is published after this text."""
    if "```" not in text and "~~~" not in text:
        return text
    last = parse(f"{text}\n\nend").children[-1]
    fence = re.match("`{3,}|~{3,}", text[last.start :]) if last.kind == "code_block" else None
    return f"{text}\n{fence[0]}" if fence else text


def _is_live(node: Node, repository: str) -> bool:
    """The last word, on text as the parser decoded it."""
    if node.kind == "text":
        named = (match["repository"] or "" for match in _LIVE_TEXT.finditer(node.text))
        return _links_elsewhere(node.text, repository) or any(not same_name(each, repository) for each in named)
    return node.kind != "link" or _links_elsewhere(unquote(node.url), repository)


def _links_elsewhere(text: str, repository: str) -> bool:
    return any(not same_name(linked, repository) for linked in _LINKED_PATH.findall(text))
