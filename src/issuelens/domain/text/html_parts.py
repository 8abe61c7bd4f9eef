"""Which parts of a Markdown text lie inside HTML.

An element, a tag or a comment runs on across blank lines, where Markdown sees ordinary paragraphs again.
"""

import re
from collections import Counter

from issuelens.domain.text.markdown import Node, Parts

_QUOTING = "blockquote|code|del|details|div|kbd|pre|q|s|samp|script|span|strike|style|table|textarea|tt"
_EMPTY = {"", "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_OPENER = re.compile(
    rf"<!--|<(?P<closing>/?)(?P<name>(?P<quoting>{_QUOTING})(?=[\s/>]|\Z)|[a-z][a-z0-9-]*+(?=\s*+/?>|\s++[\w:-]++\s*+=))",
    re.IGNORECASE,
)
_REST_OF_COMMENT = re.compile(r".*?(?:-->|\Z)", re.DOTALL)
_REST_OF_TAG = re.compile(r"""(?:=\s*+(?:"[^"]*+"?|'[^']*+'?)|[^>])*+>?""")
_CLOSING_TAG = re.compile(r"</([a-z][a-z0-9-]*+)", re.IGNORECASE)


def html_parts(text: str, page: Node) -> Parts:
    """What is never closed runs to the end, unless it is like `<T>`."""
    skipped, blocks = Parts.of(page.find("code", "code_block", "quote")), Parts.of(page.find("html_block"))
    last_closed = {match[1].lower(): match.start() for match in _CLOSING_TAG.finditer(text)}
    edges: list[int] = []
    opened: list[str] = []
    counts: Counter[str] = Counter()
    position = 0
    while match := _OPENER.search(text, position):
        start, position, name = match.start(), match.end(), (match["name"] or "").lower()
        if start in skipped:
            continue
        rest = (_REST_OF_TAG if name else _REST_OF_COMMENT).match(text, position)
        position = rest.end() if rest else position
        if not opened:
            edges.append(start)
        if match["closing"]:
            while counts[name] and (inner := opened.pop()):
                counts[inner] -= 1
                if inner == name:
                    break
        elif name not in _EMPTY and (match["quoting"] or start in blocks or last_closed.get(name, 0) > start):
            opened.append(name)
            counts[name] += 1
        if not opened:
            edges.append(position)
    return Parts(edges)
