"""Makes text safe to publish on GitHub: no pings, back-links, orders, HTML or images. Code is left as it is."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from urllib.parse import unquote

from msgspec import Struct

from issuelens.domain.refs import same_name
from issuelens.domain.text.hosts import may_link
from issuelens.domain.text.markdown import BARE_ADDRESS, Node, Parts, parse
from issuelens.domain.text.orders import ORDER_LINE, orders_in
from issuelens.domain.text.redaction import redact

_Edit = tuple[int, int, str]
"""A start, an end, and what to put between them."""

_NAME = r"[A-Za-z0-9_.-]{1,100}+"
_MENTION = rf"(?<![A-Za-z0-9])@[A-Za-z0-9][A-Za-z0-9_-]*(?:/{_NAME})?"
_REFERENCE = rf"(?<![A-Za-z0-9_.-])(?P<repository>{_NAME}/{_NAME})(?:#[0-9]+|@[0-9a-f]{{7,40}})"
_EMAIL = r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]*[A-Za-z0-9]@[A-Za-z0-9_-]++(?:\.[A-Za-z0-9_-]++)++(?<=[A-Za-z])"
_LINKED_PATH = re.compile(rf"(?<![A-Za-z0-9_.-])({_NAME}/{_NAME})/(?:(?:issues|pull|discussions)/[0-9]|commit/\w)")
_LIVE_TEXT = re.compile(f"{_MENTION}|{_REFERENCE}")
_IN_AN_ADDRESS = r"(?:[^\s`|<>()\[\]\\&]|&(?![#]?\w++;))"
_SUSPECT = re.compile(
    rf"""
      (?P<link>\]\(<?|\]:[ ]?)?
      (?P<url>(?:(?i:https?://|ftp://|mailto:|xmpp:|www(?=\.))|(?<=\]\()/){_IN_AN_ADDRESS}*(?<![?!.,:;*_~'"]))
    | (?P<mention>{_MENTION})
    | {_REFERENCE.replace("#", "[#]")}
    | (?P<email>{_EMAIL})
    | (?P<html><(?=[A-Za-z/!?])(?!https?://))
    | (?P<entity>&(?!(?:lt|gt|amp|quot);)(?=[#]?\w+;))
    | (?P<image>!\[)
    | (?P<footnote>\[\^)
    """,
    re.VERBOSE,
)
# GitHub ends a bare address only at a space, and so takes in more than the parser does, even a backtick.
_REST_OF_ADDRESS = re.compile(r"[^ \t\n<]{0,200}")
_AFTER_A_HOST = re.compile(r"\]\(.*|(?<![?!.,:;*_~'\")>])[?!.,:;*_~'\")>]++\Z")
# GitHub reads an indented block under a footnote as prose, so footnotes are broken up too.
_ESCAPES = {"html": "&lt;", "entity": "&amp;", "image": "[", "footnote": "[ ^"}
_FOOTNOTE_LINE = re.compile(r"\n[ \t>]*+\[\^")
_TOO_MANY_BACKTICKS = "`" * 80  # for GitHub to see a span of code
_ROUNDS = 4
_MOST_DEFUSED = 1000


def sanitise(
    text: str,
    repository: str,
    secrets: Iterable[str] = (),
    *,
    hosts: Collection[str] | None = None,
    on_issue: bool = True,
) -> str:
    """`text` as it may be published in `repository`. With `hosts`, its links lead only there and to GitHub.

    Bots and `#7` work only `on_issue`, which includes pull requests, and not in a wiki or a message.
    """
    place = _Place(repository, hosts, on_issue)
    original = redact(text, secrets).rstrip()
    text = _close_fence(original)
    # Defusing one thing can change how its neighbours parse, so repeat until nothing moves.
    for _ in range(_ROUNDS):
        page = parse(text)
        if page.children and page.children[-1].kind == "unread":
            break
        edits = sorted(islice(place.edits(text, page), _MOST_DEFUSED + 1), key=lambda edit: (edit[0], -edit[1]))
        if not edits and not place.is_live(text, page):
            return text
        if not 0 < len(edits) <= _MOST_DEFUSED:
            break
        text = _close_fence(_edited(text, edits))
    block = fenced(original)
    return _quoted(block) if on_issue and ORDER_LINE.search(block) else block


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


class _Place(Struct, frozen=True):
    """Where the text will stand, which decides what in it is unsafe."""

    repository: str
    hosts: Collection[str] | None
    on_issue: bool

    def edits(self, text: str, page: Node) -> Iterator[_Edit]:
        code = Parts.of(page.find("code", "code_block"))
        for match in _SUSPECT.finditer(text):
            if match.start() not in code and self._is_unsafe(match):
                yield _defused(match)
        # After a backtick that nothing closes, GitHub's parser can overlook later spans of code.
        last_span = max((node.start for node in page.find("code")), default=0)
        for match in re.finditer(r"\\.|`", text[:last_span]):
            if match[0] == "`" and match.start() not in code:
                yield *match.span(), "\\`"
        if self.on_issue:
            yield from (_as_code(text, *span) for span in orders_in(text) if span[0] not in code)
            fences = Parts.of(page.find("code_block"))
            for block in page.children:
                # In a quote the code reads the same, but none of its lines begins with the order.
                start = text.rfind("\n", 0, block.start) + 1
                whole = text[start : block.end].rstrip("\n")
                if any(start + line.end() - 1 in fences for line in ORDER_LINE.finditer(whole)):
                    yield start, start + len(whole), _quoted(whole)

    def is_live(self, text: str, page: Node) -> bool:
        """The final check: whether anything unsafe remains in the text as the parser decoded it."""
        if any(page.find("image", "html", "html_block")) or _TOO_MANY_BACKTICKS in text:
            return True
        if any(_FOOTNOTE_LINE.search(text, span.start, span.end) for span in page.find("code")):
            return True  # on GitHub it ends the paragraph, and with it the code
        if self.on_issue and ORDER_LINE.search(text):
            return True
        words = "\n".join(node.text for node in page.find("text"))
        addresses = {*(node.url for node in page.find("link")), *BARE_ADDRESS.findall(words)}
        return (
            any(not same_name(match["repository"] or "", self.repository) for match in _LIVE_TEXT.finditer(words))
            or any(map(self._links_back, [words, *map(unquote, addresses)]))
            or not all(map(self._may_link, addresses))
        )

    def _is_unsafe(self, match: re.Match[str]) -> bool:
        if url := match["url"]:
            rest = _REST_OF_ADDRESS.findall(match.string[match.end() : match.end() + 200])[0]
            if match["link"] and rest.startswith(")"):
                rest = ""  # were it no link after all, `is_live` would see the whole address
            whole = url + _AFTER_A_HOST.sub("", rest)
            return "`" in rest or self._links_back(url) or bool(_LIVE_TEXT.search(url)) or not self._may_link(whole)
        if email := match["email"]:
            return not self._may_link(f"mailto:{email}")
        return not (match["repository"] and same_name(match["repository"], self.repository))

    def _links_back(self, text: str) -> bool:
        """GitHub would announce our text on another repository's issue."""
        return any(not same_name(linked, self.repository) for linked in _LINKED_PATH.findall(text))

    def _may_link(self, address: str) -> bool:
        return self.hosts is None or may_link(address, self.hosts)


def _defused(match: re.Match[str]) -> _Edit:
    if match.lastgroup in _ESCAPES:
        return *match.span(), _ESCAPES[match.lastgroup]
    start, end, code = _as_code(match.string, match.end("link") if match["link"] else match.start(), match.end())
    return (match.start(), end, f"] {match['link'][1:]}{code}") if match["link"] else (start, end, code)


def _as_code(text: str, start: int, end: int) -> _Edit:
    # A neighbouring backtick or backslash would swallow our own.
    before = " " if text[start - 1 : start] in ("`", "\\") else ""
    after = " " if text.startswith("`", end) else ""
    return start, end, f"{before}`{text[start:end]}`{after}"


def _quoted(block: str) -> str:
    return re.sub(r"^(?=.|\n)", "> ", block, flags=re.MULTILINE)


def _edited(text: str, edits: Iterable[_Edit]) -> str:
    parts, position = [""], 0
    for start, end, replacement in edits:
        if start >= position:  # or it lies within the last one
            touches = start == position and parts[-1].endswith("`") and replacement.startswith("`")
            parts += [" " if touches else text[position:start], replacement]
            position = end
    return "".join([*parts, text[position:]])


def _close_fence(text: str) -> str:
    """An open fence would swallow whatever is published after this text."""
    if "```" not in text and "~~~" not in text:
        return text
    last = parse(f"{text}\n\nend").children[-1]
    fence = re.match("`{3,}|~{3,}", text[last.start :]) if last.kind == "code_block" else None
    return f"{text}\n{fence[0]}" if fence else text
