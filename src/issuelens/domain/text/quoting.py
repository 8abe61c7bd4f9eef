"""Tells what a person says from what they quote. Only the former can command or grant anything."""

import re

from msgspec import Struct

from issuelens.domain.text.html_parts import html_parts
from issuelens.domain.text.mail import split_reply
from issuelens.domain.text.markdown import INLINE, Node, Parts, parse
from issuelens.domain.text.redaction import redact

GAP = "[…]"
"""Stands where something was quoted, so that the words on either side never join up."""

_LOG_LINE = re.compile(
    r"\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} +\d\d? )?\d\d:\d\d:\d\d"
    r"|\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b|\[(?i:trace|debug|info|warn|warning|error)]|\$ "
)
_WORDS_IN_A_NAME = 3


class Message(Struct, frozen=True):
    words: str
    quoted: str = ""
    """Block quotes, code, HTML, struck-out text, lines from logs, and the mail that a reply carries along."""


def read_message(markdown: str) -> Message:
    reply, mail = split_reply(re.sub(r"\r\n?", "\n", markdown))
    source = reply.replace("\\@", "\\\\@")  # the backslash stays in sight, so that `\@` is no mention
    page = parse(source)
    if mail:
        page.children.append(Node("unread", len(source), len(source), mail))
    reader = _Reader(source, html_parts(source, page))
    reader.read(page)
    return Message("\n".join(reader.words), "".join(reader.quoted).strip())


class _Reader:
    def __init__(self, source: str, html: Parts) -> None:
        self._source = source
        self._html = html
        self.words: list[str] = []
        self.quoted: list[str] = []
        self._line: list[str] = []
        self._depth = 0

    def read(self, node: Node) -> None:
        match node.kind:
            case "text":
                self._say(node, node.text)
            case "code" if _is_a_name(node.text):
                self._say(node, f"`{node.text}`")
            case "code" | "code_block" | "html" | "html_block" | "unread":
                self._quote(node.text)
            case "emphasis" | "strong":  # stays as typed, since `_` occurs in names
                marks = self._source[node.start] * (1 + (node.kind == "strong"))
                self._say(node, marks)
                self._read_inside(node)
                self._say(node, marks)
            case "link":
                self._read_inside(node)
                self._say(node, "" if self._source[node.start] == "<" else f" ({node.url})")
            case "quote" | "struck" | "image":
                self._depth += 1
                self._read_inside(node)
                self._depth -= 1
            case _:
                self._read_inside(node)
        if node.kind not in INLINE:
            self.end_line()

    def _read_inside(self, node: Node) -> None:
        for child in node.children:
            if child.kind not in INLINE and self._line:
                self.end_line()
            self.read(child)

    def end_line(self) -> None:
        line, self._line = "".join(self._line).strip(), []
        if _LOG_LINE.match(line):
            self.quoted.append(line)
            line = GAP
        if line and not (line == GAP and self.words[-1:] == [GAP]):
            self.words.append(line)
        if self.quoted[-1:] != ["\n"]:
            self.quoted.append("\n")

    def _say(self, node: Node, text: str) -> None:
        if self._depth or self._html.touches(node):
            self._quote(text)
        else:
            self._line.append(text)

    def _quote(self, text: str) -> None:
        self.quoted.append(text)
        if self._line[-1:] != [GAP]:
            self._line.append(GAP)


def _is_a_name(code: str) -> bool:
    """People put a label, a login or an issue in backticks, and mean it."""
    return len(code.split()) <= _WORDS_IN_A_NAME and "@issuelens" not in redact(code)
