"""Reads GitHub's Markdown into a tree, in time and memory that grow in step with the text.

    page = parse(text)
    for item in page.find("item"):
        print(item.checked, prose(item, without={"struck", "list"}))

A few bytes of Markdown can stand for millions of table cells. From the place where a text becomes more intricate than
anything people write, it is kept as one `unread` node, which callers treat like a block of code.
"""

import html
import re
from bisect import bisect
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate
from typing import Any, Literal, Self, get_args

import pyromark
from msgspec import Struct

Block = Literal[
    "document", "heading", "paragraph", "quote", "list", "item", "table", "row", "cell",
    "code_block", "html_block", "rule", "break", "unread",
]  # fmt: skip
Inline = Literal["text", "code", "html", "link", "image", "emphasis", "strong", "struck"]
Kind = Block | Inline
INLINE = frozenset(get_args(Inline))


class Node(Struct, gc=False):
    kind: Kind
    start: int
    end: int
    """`markdown[start:end]` is what was typed."""
    text: str = ""
    """Of text, code, HTML and what is unread. Other kinds have children instead."""
    children: list["Node"] = []
    number: int | None = None
    """A heading's level, or where a numbered list starts."""
    checked: bool | None = None
    """Of an item that has a task box."""
    url: str = ""
    language: str = ""

    def find(self, *kinds: Kind) -> Iterator["Node"]:
        """The nodes of these kinds at any depth, in reading order. A table's first row is its head."""
        waiting = self.children[::-1]
        while waiting:
            node = waiting.pop()
            if node.kind in kinds:
                yield node
            waiting += node.children[::-1]


class Parts(Struct, frozen=True):
    """Stretches of a text, to ask whether a position lies `in` one."""

    edges: list[int]
    """Where each starts and ends, in order."""

    @classmethod
    def of(cls, nodes: Iterable[Node]) -> Self:
        edges: list[int] = []
        for node in nodes:
            if not edges or node.start >= edges[-1]:  # or it lies within the last one
                edges += (node.start, node.end)
        return cls(edges)

    def __contains__(self, position: int) -> bool:
        return bisect(self.edges, position) % 2 == 1

    def touches(self, node: Node) -> bool:
        return node.start in self or bisect(self.edges, node.start) != bisect(self.edges, node.end - 1)


_KINDS: dict[str, Kind] = {
    "Heading": "heading", "Paragraph": "paragraph", "BlockQuote": "quote", "List": "list", "Item": "item",
    "Table": "table", "TableHead": "row", "TableRow": "row", "TableCell": "cell", "CodeBlock": "code_block",
    "HtmlBlock": "html_block", "Rule": "rule", "Text": "text", "SoftBreak": "break", "HardBreak": "break",
    "Code": "code", "InlineHtml": "html", "Html": "html", "Link": "link", "Image": "image", "Emphasis": "emphasis",
    "Strong": "strong", "Strikethrough": "struck",
}  # fmt: skip
_GITHUB = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
_MOST_DEPTH = 60
_MOST_NODES = 8_000
_CHARACTERS_A_NODE = 8  # so that a long page may have more nodes than that
_MOST_EMPTY_CELLS = 100_000
_DEEP_LINE = re.compile(r"^(?:[ \t]*+(?:>|(?:[-+*]|[0-9]{1,9}[.)])[ \t])){300}", re.MULTILINE)
_LINE_START = re.compile(r"\A\ufeff|\r(?!\n)")
_UNENCODABLE = re.compile("[\0\ud800-\udfff]")
HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HIDDEN_IN_HTML = re.compile(rf"{HTML_COMMENT.pattern}|<[A-Za-z/!?][^<>]*+>", re.DOTALL)
BARE_ADDRESS = re.compile(r"(?:https?://|(?<![\w.])www\.)[^\s<>]*[^\s<>?!.,:;*_~'\")\]]", re.IGNORECASE)


def parse(markdown: str) -> Node:
    text = _UNENCODABLE.sub("\ufffd", _LINE_START.sub("\n", markdown))  # every character keeps its place
    document = Node("document", 0, len(text))
    read = _build(document, text[: _affordable(text)])
    if read < len(text):
        document.children.append(Node("unread", read, len(text), text[read:]))
    return document


def prose(node: Node, without: Collection[Kind] = ()) -> str:
    """What a reader sees, with no markup or HTML comments: a line for each block, and a tab between cells."""
    return "\n".join(line for each in _seen(node, without).split("\n") if (line := each.strip(" ").rstrip()))


def links(node: Node) -> list[str]:
    """Where it leads, whether by a link or by a bare address."""
    found = ([each.url] if each.url else BARE_ADDRESS.findall(each.text) for each in node.find("link", "text"))
    return list(dict.fromkeys(url for urls in found for url in urls))


def _seen(node: Node, without: Collection[Kind]) -> str:
    text = node.text + "".join(_seen(each, without) for each in node.children if each.kind not in without)
    if node.kind in ("html", "html_block"):
        text = html.unescape(_HIDDEN_IN_HTML.sub(lambda tag: "\n" * tag[0].lower().startswith("<br"), text))
    if node.kind == "cell":
        return f"{text}\t"
    return text if node.kind in INLINE else f"\n{text}\n"


def _affordable(text: str) -> int:
    """How much to give the parser, which pads each row of a table and checks each line against every open quote."""
    end = deep.start() if (deep := _DEEP_LINE.search(text)) else len(text)
    if "|" in text:
        spare, columns, position = _MOST_EMPTY_CELLS + len(text), 0, 0
        for line in text[:end].split("\n"):
            if not line.strip(" \t\r"):
                columns = 0
            elif not line.strip(" \t\r>:|-"):
                columns = max(columns, line.count("|") + 1)
            if (spare := spare - columns) < 0:
                return position
            position += len(line) + 1
    return end


def _build(document: Node, text: str) -> int:
    """Adds the text's nodes to `document`, and returns how far it got."""
    place = _places(text)
    opened, room = [document], max(_MOST_NODES, len(text) // _CHARACTERS_A_NODE)
    events: Iterator[tuple[Any, Any]] = pyromark.events_with_range(text, options=_GITHUB, merge_text=True)
    for event, span in events:
        name, value = _named(event)
        parent = opened[-1]
        if name == "End":
            opened.pop()
        elif name == "TaskListMarker":
            next(each for each in reversed(opened) if each.kind == "item").checked = value
        elif parent.kind in ("code_block", "html_block"):
            parent.children.append(Node("text", 0, 0, value))
        elif (room := room - 1) < 0 or len(opened) > _MOST_DEPTH:
            return _broken_off(opened, place[span["start"]])
        elif name == "Start":
            opened.append(_container(*_named(value), place[span["start"]], place[span["end"]]))
            parent.children.append(opened[-1])
        else:
            parent.children.append(Node(_KINDS[name], place[span["start"]], place[span["end"]], value or ""))
        if name == "End" and parent.kind in ("code_block", "html_block"):
            parent.text, parent.children = "".join(line.text for line in parent.children), []
    return len(text)


def _broken_off(opened: list[Node], position: int) -> int:
    """Takes back what was only begun, so that no row lacks cells, and no table or list is empty."""
    in_row = next((depth for depth, node in enumerate(opened) if node.kind == "row"), len(opened))
    while len(opened) > in_row or (len(opened) > 1 and not opened[-1].children):
        position = opened.pop().start
        opened[-1].children.pop()
    return position


def _places(text: str) -> list[int] | range:
    """The parser counts bytes of UTF-8, and Python counts characters."""
    if text.isascii():
        return range(len(text) + 1)
    return [0, *accumulate(byte & 0xC0 != 0x80 for byte in text.encode())]


def _named(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else event.popitem()


def _container(name: str, details: Any, start: int, end: int) -> Node:
    node = Node(_KINDS[name], start, end)
    match node.kind:
        case "heading":
            node.number = int(details["level"][1])
        case "list":
            node.number = details
        case "link" | "image":
            node.url = "mailto:" * (details["link_type"] == "Email") + details["dest_url"]
        case "code_block" if details != "Indented":
            node.language = details["Fenced"].partition(" ")[0]
    return node
