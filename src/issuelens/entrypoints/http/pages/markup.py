"""Other people's text and our own values, as the pages show them. Nothing here makes a browser fetch anything."""

import re
from collections.abc import Mapping
from datetime import datetime

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from issuelens.domain.clock import now
from issuelens.domain.text.percentages import chance, percent

_DIFF_LINES = {"+++": "file", "---": "file", "@@": "hunk", "+": "added", "-": "removed"}
_COMMENT = re.compile(r"^<!--(?:(?!<!--).)*?-->", re.DOTALL | re.MULTILINE)
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def is_web_address(url: str) -> bool:
    return url.lower().startswith(("https://", "http://"))


def _highlighted(code: str, language: str, _: str) -> str:
    if language != "diff":
        return ""
    kinds = (
        (next((kind for start, kind in _DIFF_LINES.items() if line.startswith(start)), "same"), line)
        for line in code.removesuffix("\n").split("\n")
    )
    return "".join(f'<span class="line {kind}">{escape(line)}\n</span>' for kind, line in kinds)


_MARKDOWN = MarkdownIt("js-default", {"html": False, "breaks": True, "highlight": _highlighted})


def markdown(text: str, titles: Mapping[str, str] | None = None) -> Markup:
    """Like GitHub, it gives the title of an issue whose reference stands alone. An image becomes a link to it."""
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        token.attrs.pop("style", None)  # a table's alignment, which the content security policy would block
        if token.children:
            token.children = [each for child in token.children for each in _inert(child, titles or {})]
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def _inert(token: Token, titles: Mapping[str, str]) -> list[Token]:
    if token.type == "image":
        link = Token("link_open", "a", 1, attrs={"href": token.attrs["src"], "class": "image"})
        name = Token("text", "", 0, content=f"Image: {token.content}" if token.content else "Image")
        return [*_inert(link, titles), name, Token("link_close", "a", -1)]
    if token.type == "link_open":
        # A relative link would lead into this service, rather than to where its author meant.
        if not is_web_address(str(token.attrs["href"])):
            del token.attrs["href"]
        token.attrs |= {"rel": "noopener noreferrer nofollow", "target": "_blank"}
    elif token.type == "text" and token.content in titles:
        token.content = f"{titles[token.content]} {token.content}"
    return [token]


def without_comments(text: str) -> str:
    """Issue templates are full of them, and GitHub hides them too."""
    return _COMMENT.sub("", text).strip()


def message(text: str) -> Markup:
    """One of our sentences, whose only markup is a command in backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def link(text: str, url: str) -> Markup:
    if not is_web_address(url):
        return escape(text)
    return Markup('<a href="{}" rel="noopener noreferrer" target="_blank">{}</a>').format(url, text)


def when(moment: datetime) -> Markup:
    seconds = (now() - moment).total_seconds()
    spans = (counted(int(abs(seconds) // size), unit) for unit, size in _UNITS if abs(seconds) >= size)
    span = next(spans, None)
    words = "just now" if span is None else f"{span} ago" if seconds > 0 else f"in {span}"
    return Markup('<time datetime="{}" title="{:%Y-%m-%d %H:%M} UTC">{}</time>').format(
        moment.isoformat(), moment, words
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def heading(name: str) -> str:
    return re.sub("[-_]", " ", name).capitalize()


FILTERS = (markdown, without_comments, message, link, when, counted, percent, chance, heading)
