"""Tells what a person says from what they quote. Only the former can command or grant anything."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct

from issuelens.domain.text.redaction import redact

GAP = "[…]"
"""Stands where something was quoted, so that the words on either side never join up."""

# Emphasis stays as typed, since `_` occurs in names. Escapes stay apart from text, so that `\@` can be told from `@`.
_MARKDOWN = MarkdownIt("commonmark", {"strikethrough_single_tilde": True})
_MARKDOWN.enable("strikethrough").disable(["emphasis", "text_join"])
_QUOTING_TAG = re.compile(
    r"<!--.*?(?:(?P<ended>-->)|\Z)"
    r"|<(?P<closing>/?)(?P<tag>blockquote|code|del|details|kbd|pre|q|s|samp|script|strike|style|textarea|tt)(?=[\s>])",
    re.IGNORECASE | re.DOTALL,
)
_LOG_LINE = re.compile(
    r"\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} +\d\d? )?\d\d:\d\d:\d\d"
    r"|\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b|\[(?i:trace|debug|info|warn|warning|error)]|\$ "
)
_WORDS_IN_A_NAME = 3


class Message(Struct, frozen=True):
    words: str
    quoted: str = ""
    """Block quotes, code, HTML, struck-out text and lines from logs."""


def read_message(markdown: str) -> Message:
    reader = _Reader()
    for token in _MARKDOWN.parse(markdown.removeprefix("\ufeff")):
        for each in token.children or [token]:
            reader.read(each)
        if token.type in ("inline", "fence", "code_block", "html_block"):
            reader.end_line()
    return Message("\n".join(reader.words), "".join(reader.quoted).strip())


class _Reader:
    def __init__(self) -> None:
        self.words: list[str] = []
        self.quoted: list[str] = []
        self._line: list[str] = []
        self._depth = 0
        self._open_tags: list[str] = []
        self._link = ""

    def read(self, token: Token) -> None:
        match token.type:
            case "blockquote_open" | "blockquote_close" | "s_open" | "s_close":
                self._depth += token.nesting
            case "softbreak" | "hardbreak":
                self.end_line()
            case "text" | "text_special":
                self._say(token.markup if token.type == "text_special" and token.content == "@" else token.content)
            case "code_inline" if _is_a_name(token.content):
                self._say(f"`{token.content}`")
            case "link_open":
                self._link = "" if token.markup == "autolink" else f" ({token.attrs['href']})"
            case "link_close":
                self._say(self._link)
            case "html_block" | "html_inline":
                self._follow_tags(token.content)
                self._quote(token.content)
            case "code_inline" | "code_block" | "fence" | "image":
                self._quote(token.content)

    def end_line(self) -> None:
        line, self._line = "".join(self._line).strip(), []
        if _LOG_LINE.match(line):
            self.quoted.append(line)
            line = GAP
        if line and not (line == GAP and self.words[-1:] == [GAP]):
            self.words.append(line)
        if self.quoted[-1:] != ["\n"]:
            self.quoted.append("\n")

    def _say(self, text: str) -> None:
        if self._depth or self._open_tags:
            self._quote(text)
        else:
            self._line.append(text)

    def _quote(self, text: str) -> None:
        self.quoted.append(text)
        if self._line[-1:] != [GAP]:
            self._line.append(GAP)

    def _follow_tags(self, html: str) -> None:
        """An element runs on across blank lines, where Markdown sees ordinary paragraphs again."""
        for match in _QUOTING_TAG.finditer(html):
            tag = (match["tag"] or "comment").lower()
            if not (match["closing"] or match["ended"]):
                self._open_tags.append(tag)
            elif match["closing"] and self._open_tags[-1:] == [tag]:
                self._open_tags.pop()


def _is_a_name(code: str) -> bool:
    """People put a label, a login or an issue in backticks, and mean it."""
    return len(code.split()) <= _WORDS_IN_A_NAME and "@issuelens" not in redact(code)
