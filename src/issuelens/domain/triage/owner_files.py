"""Reads `area_owners.md` as a person would: under headings or bold titles, in nested lists, or as a table."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Literal

from msgspec import Struct

from issuelens.domain.text.markdown import INLINE, Node, parse, prose
from issuelens.domain.text.paths import as_git_path
from issuelens.domain.triage.owners import MENTION, Area, AreaOwners

_FIELDS = {
    "keywords": r"key ?words?|labels?|topics?",
    "paths": r"paths?|files?|folders?|director(?:y|ies)|globs?",
    "owners": r"(?:area |code |primary )?(?:owner|maintainer|assignee|contact)(?:s|\(s\))?",
    "backups": r"(?:lead|backup|fallback|secondary)s?(?: owners?)?",
    "away": r"(?:currently )?away|out of office|ooo",
    "name": r"areas?|components?|modules?",
}
_MAIN_FIELDS = ("keywords", "paths", "owners")
_FIELD_NAME = "|".join(f"(?P<{name}>{words})" for name, words in _FIELDS.items())
_FIELD = re.compile(
    rf"[*_]{{0,3}}(?:{_FIELD_NAME})(?: \([^()]*+\))?[*_]{{0,3}} ?(?:[:\uff1a=](?:[*_]{{1,2}}(?=\s|@"
    rf"|$))?|[-\u2013\u2014] |$)",
    re.I,
)
_BOLD = re.compile(r"(\*\*|__)[^*]{1,100}?\1(?::?$| [-(\u2013\u2014])")
_ONE_LINE_AREA = re.compile(r"(?P<name>[^:@]{1,60}?)(?::[*_]*| [-\u2013\u2014]| ?→| ?->) (?P<people>@.*)")
_PROFILE = re.compile(r"https?://[^/]++/([\w-]++)/?")
_STRUCK_HTML = re.compile(r"<(s|del|strike)>[^<]*+</\1>", re.I)
_TAGS_AS_MARKDOWN = {"br": "\n", "u": "**", "ins": "**", "b": "**", "strong": "**"}
_ENTRY = re.compile(r"(?:\([^()]*+\)|(?! and | or | / )[^,;&\n])++")
_JOINING = re.compile(r"^(?:and|or|/) ")
_BARE_LOGIN = re.compile(r"([A-Za-z0-9][\w-]{0,38}+)(?:\.?$| ?[(:]| [-\u2013\u2014] )")
_NOBODY = re.compile(r"tb[acd]|todo|none|nobody|vacant|unassigned|unowned", re.I)
_AWAY = re.compile(
    r"\b(?:away|oo[of]|pto|out of (?:the )?office|leave|vacation|holidays?|sabbatical|unavailable"
    r"|absent|(?:do not|don.t) assign|inactive|emerit\w+|back (?:in|on))\b",
    re.I,
)
_WORD = re.compile(r"[^\W\d_]+")
_DATE = re.compile(r"\b20\d\d\b|\d[./-]\d|\b(?:until|till|through)\b", re.I)
_LONGEST_LINE = 4000


class _Line(Struct):
    text: str
    position: int
    kind: Literal["title", "text", "item", "continuation"] = "text"
    depth: int = 0
    level: int = 0
    """Of a heading."""


def parse_area_owners(markdown: str) -> AreaOwners:
    markdown = markdown.replace("\xa0", " ")  # pasted from a web page
    reader = _Reader(markdown)
    reader.read(parse(markdown))
    return reader.result()


class _Reader:
    def __init__(self, markdown: str) -> None:
        self._markdown = markdown
        self._sections: list[tuple[_Line, dict[str, _Line]]] = [(_Line("", 0), {})]
        self._open: _Line | None = None
        """The field that the next lines may go on with."""
        self._caption: _Line | None = None
        """Plain text since the last field, which may turn out to be a title."""
        self._away: list[str] = []
        self._problems: list[tuple[int, str]] = []

    def read(self, node: Node, depth: int = 0) -> None:
        for block in _blocks(node):
            match block.kind:
                case "list" | "quote" | "item":
                    self.read(block, depth + (block.kind == "list"))
                case "table":
                    self._read_table(block)
                case "rule":
                    self._start(_Line("", block.start))
                case "unread":
                    self._problems.append((block.start, "from here on the Markdown is too complex to read"))
                case "heading" | "paragraph" | "html_block":
                    self._read_text(block, node, depth)

    def result(self) -> AreaOwners:
        areas = [area for title, fields in self._sections if (area := self._area(title, fields))]
        problems = [
            f"line {self._markdown.count(chr(10), 0, at) + 1}: {what}" for at, what in sorted(self._problems)[:10]
        ]
        return AreaOwners(areas, self._away, problems)

    def _read_text(self, block: Node, parent: Node, depth: int) -> None:
        texts = [each.strip()[:_LONGEST_LINE] for each in self._typed(block).split("\n") if each.strip()]
        has_sublist = parent.kind == "item" and any(each.kind == "list" for each in parent.children)
        for index, text in enumerate(texts):
            line = _Line(
                text, block.start, "continuation" if index else "item" if parent.kind == "item" else "text", depth
            )
            # `Owners: @ana` above a rule, or above the next area's underlined title, is part of a heading.
            is_heading = block.kind == "heading" and index == len(texts) - 1
            if is_heading or _BOLD.match(text) or (has_sublist and not index):
                line.kind, line.level = "title", (block.number or 0) * is_heading
            self._read_line(line)
        if block.kind == "heading" and self._open and self._open.text:
            self._open = None

    def _read_line(self, line: _Line) -> None:
        field, earlier = _FIELD.match(line.text), self._open
        if field and field.lastgroup and not self._is_an_area(line, field):
            line.text = line.text[field.end() :].strip()
            self._add(field.lastgroup, line)
        elif earlier and line.kind != "title" and (line.depth > earlier.depth or not earlier.text or self._wraps(line)):
            earlier.text += f" {line.text}" if line.kind == "continuation" else f"\n{line.text}"
        elif area := _ONE_LINE_AREA.fullmatch(line.text):
            self._open = None
            self._sections.insert(
                -1, (_Line(area["name"], line.position), {"owners": _Line(area["people"], line.position)})
            )
        elif line.kind == "title":
            self._start(line)
        elif line.text.startswith("@") and "owners" not in self._sections[-1][1]:
            self._add("owners", line)
            line.depth -= line.kind == "item"  # the rest of its list are owners too
        else:
            self._open, self._caption = None, line
            name, colon, _ = line.text[:30].partition(":")
            if colon and (meant := get_close_matches(name.strip("*_ ").lower(), _MAIN_FIELDS, 1, cutoff=0.75)):
                self._problems.append((line.position, f'"{name.strip("*_ ")}" is not a field; write "{meant[0]}"'))
            self._away += [login for login, note in _mentions(line.text) if _AWAY.search(note)]

    def _is_an_area(self, line: _Line, field: re.Match[str]) -> bool:
        """A heading such as "Files" names an area, unless it is a subheading within an area, where it names a field."""
        title = self._sections[-1][0]
        is_bare = line.kind == "title" and field.end() == len(line.text) and field.lastgroup != "away"
        return is_bare and (not title.text or 0 < line.level <= max(title.level, 2))

    def _wraps(self, line: _Line) -> bool:
        """Whether it goes on from the line above, and is not the next area's title or a remark."""
        return line.kind == "continuation" and bool(self._open and (line.depth or self._open.text.endswith(",")))

    def _start(self, title: _Line) -> None:
        self._sections.append((title, {}))
        self._open = self._caption = None

    def _add(self, name: str, line: _Line) -> None:
        fields = self._sections[-1][1]
        if name == "name":
            self._start(line)
            return
        if name in fields and (self._caption or name != next(reversed(fields))):  # a second area, with a plain title
            self._start(self._caption or _Line("", line.position))
        elif self._caption and not (fields or self._sections[-1][0].text):
            self._start(self._caption)
        self._open, self._caption = self._sections[-1][1].setdefault(name, line), None
        if self._open is not line:
            self._open.text += f"\n{line.text}"

    def _read_table(self, table: Node) -> None:
        head, *rows = (
            [_Line(self._typed(cell).strip()[:_LONGEST_LINE], row.start) for cell in row.children]
            for row in table.children
        )
        columns = [_field_named(cell.text) for cell in head]
        self._open = None
        has_a_field_a_row = any(len(row) == 2 and _field_named(row[0].text) == "owners" for row in [head, *rows])
        if has_a_field_a_row:
            for key, value in (head, *rows):
                if name := _field_named(key.text):
                    self._add(name, value)
        elif "owners" in columns or "backups" in columns:
            for row in rows:
                fields: dict[str, _Line] = {}
                for name, cell in zip(columns, row, strict=False):
                    fields.setdefault(name, _Line("", cell.position)).text += f"{cell.text}\n"
                title = fields.pop("name", row[0])
                fields.pop("", None)
                self._sections.insert(-1, (title, {name: cell for name, cell in fields.items() if cell.text.strip()}))
        elif MENTION.search(prose(table)):
            self._problems.append((table.start, "the table has no column called Owners"))

    def _area(self, title: _Line, fields: dict[str, _Line]) -> Area | None:
        self._away += self._people(fields.pop("away", None))
        if not fields:
            return None
        name = re.split(r" [-(\u2013\u2014]", title.text.strip())[0].strip("*_:# ")
        area = Area(name, [each.strip("*_") for each in _values(fields.get("keywords"))])
        for each in _values(fields.get("paths")):
            area.paths += map(as_git_path, each.split() if each.count("/") > 1 and "* " in each else [each])
        area.owners = list(dict.fromkeys([*self._people(fields.get("owners")), *self._people(fields.get("backups"))]))
        if not (area.keywords or area.paths):
            area.keywords = list(
                filter(None, dict.fromkeys([name, re.sub(r"(?i)^(?:area|component)[-/:] ?", "", name)]))
            )
        if not ("owners" in fields or "backups" in fields):
            self._problems.append((title.position, f"{name or 'an area'} has no Owners line"))
        return area

    def _people(self, field: _Line | None) -> list[str]:
        """People only: a team cannot be assigned."""
        people: list[str] = []
        for each in _ENTRY.findall(field.text) if field else ():
            entry = _JOINING.sub("", each.strip()).replace("*", "").strip("_ \"'")
            named = list(_mentions(entry))
            if not named and _AWAY.match(re.sub(r"^\(?(?:currently )?(?:on (?:\w+al )?)?", "", entry)):
                self._away += people[-1:]
            elif not named and (bare := _BARE_LOGIN.match(entry)):
                named = [] if _NOBODY.fullmatch(bare[1]) else [(bare[1], entry[bare.end(1) :])]
            elif field and not named and entry[:1].isalnum():
                self._problems.append((field.position, f'"{entry[:60]}" is not a login; write it as @login'))
            if field and named and _has_unread_remark(entry):
                self._problems.append(
                    (field.position, f'"{entry[:60]}" may mean that they are away; write @login or @login (away)')
                )
                continue
            people += [login for login, _ in named]
            self._away += [login for login, note in named if _AWAY.search(note)]
        return people

    def _typed(self, node: Node) -> str:
        """The text with its emphasis marks kept, since Markdown takes the stars in `src/**/*.py` for emphasis."""
        if node.kind == "html_block":
            return prose(Node("html_block", 0, 0, re.sub(r"(?i)</?(?:h\d|summary|b|strong)>", "**", node.text)))
        if node.kind == "link" and (profile := _PROFILE.fullmatch(node.url)):
            return f"@{profile[1]}"
        if node.kind == "html":
            tag = node.text.lower().strip("</> ")
            return node.text if tag in ("s", "del", "strike") else _TAGS_AS_MARKDOWN.get(tag, "")
        if node.kind in ("struck", "image", "break"):
            return "\n" * (node.kind == "break")
        mark = self._markdown[node.start : node.start + {"strong": 2, "emphasis": 1}.get(node.kind, 0)]
        return mark + _STRUCK_HTML.sub("", node.text + "".join(map(self._typed, node.children))) + mark


def _blocks(node: Node) -> Iterator[Node]:
    """An item of a tight list holds its text with no paragraph around it."""
    run: list[Node] = []
    for child in [*node.children, Node("code_block", 0, 0)]:
        if child.kind in INLINE or child.kind == "break":
            run.append(child)
            continue
        if run:
            yield Node("paragraph", run[0].start, run[-1].end, children=run)
            run = []
        yield child


def _has_unread_remark(entry: str) -> bool:
    """Whether a remark that we cannot interpret may mean "away": "formerly", a date, or another language."""
    before, *rest = MENTION.split(entry)
    if _AWAY.search(after := " ".join(rest[1::2])):
        return False  # understood
    is_introduced = before.rstrip().endswith(("(", ":", "-", "\u2013", "\u2014", "<")) or _field_named(before.strip())
    if rest and not is_introduced and any(word.islower() or len(before.split()) == 1 for word in _WORD.findall(before)):
        return True
    words = _WORD.findall(after)
    is_a_name = all(map(str.istitle, words)) or len("".join(words)) <= 4
    return bool(_DATE.search(after)) or not (is_a_name or "".join(words).isascii())


def _field_named(text: str) -> str:
    field = _FIELD.fullmatch(text)
    return field.lastgroup or "" if field else ""


def _values(field: _Line | None) -> list[str]:
    entries = re.split(r"[,;\n\u3001\uff0c]", field.text) if field else ()
    return [value for each in entries if (value := each.strip().rstrip(".\u3002").strip("`\"'“”\u2018\u2019"))]


def _mentions(text: str) -> Iterator[tuple[str, str]]:
    """Each login, with what is said of it before the next."""
    pieces: Sequence[str] = MENTION.split(text)
    return zip(pieces[1::2], pieces[2::2], strict=True)
