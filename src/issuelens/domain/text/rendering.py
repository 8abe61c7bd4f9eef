"""Markdown as HTML that runs no script and fetches nothing, whoever wrote it."""

from collections.abc import Mapping
from html import escape

from msgspec import Struct

from issuelens.domain.text.markdown import Node, parse, prose

_TAGS = {
    "paragraph": "p", "quote": "blockquote", "item": "li", "row": "tr", "emphasis": "em", "strong": "strong",
    "struck": "s", "code": "code",
}  # fmt: skip
_ENDS_A_LINE = {"p", "blockquote", "li", "tr", "ul", "ol", "table", "pre", "h1", "h2", "h3", "h4", "h5", "h6"}
_DIFF_LINES = {"+++": "file", "---": "file", "@@": "hunk", "+": "added", "-": "removed"}
_BOXES = {None: "", False: "☐ ", True: "☑ "}
_LONGEST_ADDRESS = 2000


def is_web_address(url: str) -> bool:
    return url[:8].lower().startswith(("https://", "http://"))


class Renderer(Struct, frozen=True):
    """HTML in the text is shown as it was typed, and an image becomes a link to it."""

    attributes: Mapping[str, str] = {}
    """What to add to each tag of a name, as HTML."""
    titles: Mapping[str, str] = {}
    """Like GitHub, it gives the title of an issue whose reference stands alone."""

    def render(self, markdown: str) -> str:
        return self._inside(parse(markdown))

    def _inside(self, node: Node) -> str:
        return escape(node.text) + "".join(map(self._html, node.children))

    def _html(self, node: Node) -> str:
        match node.kind:
            case "text" | "html":
                return escape(f"{self.titles[node.text]} {node.text}" if node.text in self.titles else node.text)
            case "break":
                return "<br>\n"
            case "rule":
                return "<hr>\n"
            case "heading":
                return self._tag(f"h{node.number}", self._inside(node))
            case "list" if node.number is None:
                return self._tag("ul", self._inside(node))
            case "list":
                return self._tag("ol", self._inside(node), f' start="{node.number}"' * (node.number != 1))
            case "table":
                rows = (self._row(row, "td" if index else "th") for index, row in enumerate(node.children))
                return self._tag("table", "".join(rows))
            case "link":
                return self._link(node.url, self._inside(node))
            case "image":
                return self._link(node.url, escape(f"Image: {prose(node)}".removesuffix(": ")), ' class="image"')
            case "html_block":
                return self._tag("p", escape(node.text.strip()).replace("\n", "<br>\n"))
            case "code_block" | "unread":
                code = _coloured(node.text) if node.language == "diff" else escape(node.text)
                return self._tag("pre", self._tag("code", code))
        return self._tag(_TAGS[node.kind], _BOXES[node.checked] + self._inside(node))

    def _row(self, row: Node, cell: str) -> str:
        return self._tag("tr", "".join(self._tag(cell, self._inside(each)) for each in row.children))

    def _link(self, url: str, content: str, more: str = "") -> str:
        # A relative link would lead into this service, rather than to where its author meant.
        leads_somewhere = is_web_address(url) and len(url) <= _LONGEST_ADDRESS
        return self._tag("a", content, f' href="{escape(url)}"{more}' if leads_somewhere else more)

    def _tag(self, name: str, content: str, more: str = "") -> str:
        if name in self.attributes:
            more += f" {self.attributes[name]}"
        return f"<{name}{more}>{content}</{name}>" + "\n" * (name in _ENDS_A_LINE)


def _coloured(diff: str) -> str:
    kinds = (
        (_DIFF_LINES.get(line[:3]) or _DIFF_LINES.get(line[:2]) or _DIFF_LINES.get(line[:1], "same"), line)
        for line in escape(diff).removesuffix("\n").split("\n")
    )
    return "".join(f'<span class="line {kind}">{line}\n</span>' for kind, line in kinds)
