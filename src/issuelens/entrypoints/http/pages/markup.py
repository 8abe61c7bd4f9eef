"""Other people's text and our own values, as the pages show them. Nothing here makes a browser fetch anything."""

import re
from collections.abc import Mapping
from datetime import datetime

import msgspec
from markupsafe import Markup, escape

from issuelens.domain.clock import now
from issuelens.domain.criticals.report import CriticalsReport, criticals_prose
from issuelens.domain.text.rendering import Renderer, is_web_address
from issuelens.domain.text.wording import chance, counted, percent

_ATTRIBUTES = {"a": 'rel="noopener noreferrer nofollow" target="_blank"'}
_COMMENT = re.compile(r"^<!--(?:(?!<!--).)*?-->", re.DOTALL | re.MULTILINE)
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def markdown(text: str, titles: Mapping[str, str] | None = None) -> Markup:
    return Markup(Renderer(_ATTRIBUTES, titles or {}).render(text))


def for_people(answer: str) -> str:
    """A scan's answer ends with its report as JSON, which is there for programs."""
    prose, _, last_line = answer.strip().rpartition("\n")
    try:
        report = msgspec.json.decode(last_line, type=CriticalsReport)
    except (msgspec.DecodeError, RecursionError):
        return answer
    return prose or criticals_prose(report)


def without_comments(text: str) -> str:
    """Removes HTML comments, which issue templates are full of and GitHub hides too."""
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
    words = (f"{span} ago" if span else "just now") if seconds >= -1 else f"in {span or 'a moment'}"
    return Markup('<time datetime="{}" title="{:%Y-%m-%d %H:%M} UTC">{}</time>').format(
        moment.isoformat(), moment, words
    )


def heading(name: str) -> str:
    return re.sub("[-_]", " ", name).capitalize()


FILTERS = (markdown, for_people, without_comments, message, link, when, counted, percent, chance, heading)
