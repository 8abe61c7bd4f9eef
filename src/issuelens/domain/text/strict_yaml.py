"""Reads a YAML file into a typed value, and says on which line it is wrong."""

import difflib
import re
import unicodedata
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import inspect

from issuelens.domain.errors import Misconfigured

T = TypeVar("T")
_MAX_DEPTH = 16
_QUOTE_IT = "put a value in quotes if it starts with `*`, `@`, `&`, `!` or `[`, or holds `: `"
_CURLY_QUOTES = ("\u201c", "\u201d", "\u201e", "\u2018", "\u2019")
_ISSUE_NUMBER = re.compile(r" +(#\d+)")


class InvalidFile(Misconfigured):
    def __init__(self, path: str, cause: str, line: int | None = None) -> None:
        super().__init__(f"{path}{f', line {line}' if line else ''}: {cause.rstrip('.')}; mend the file and try again.")


def decode_text(content: bytes, path: str, max_bytes: int) -> str:
    if len(content) > max_bytes:
        raise InvalidFile(path, f"it is larger than {max_bytes // 1024} KB")
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise InvalidFile(path, "it is not UTF-8", content.count(b"\n", 0, error.start) + 1) from None


def normalised(text: str) -> str:
    """Pasted text may have no-break spaces, or accents stored apart from their letters, which would match no label."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def load_yaml(text: str, shape: type[T], path: str) -> T:
    reader = _Reader(normalised(text), path)
    try:
        _refuse_anchors_and_depth(reader.text, path)
        if (root := yaml.compose(reader.text, yaml.CSafeLoader)) is None:
            raise InvalidFile(path, "it is empty")
        return reader.convert(root, shape)
    except yaml.MarkedYAMLError as error:
        cause = f"it is not valid YAML ({error.problem}). Indent with spaces, and {_QUOTE_IT}"
        raise InvalidFile(path, cause, error.problem_mark.line + 1 if error.problem_mark else 1) from None
    except (yaml.YAMLError, ValueError) as error:
        raise InvalidFile(path, str(error).splitlines()[0]) from None


def _refuse_anchors_and_depth(text: str, path: str) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        line = event.start_mark.line + 1 if event.start_mark else None
        if getattr(event, "anchor", None) or getattr(event, "tag", None):
            raise InvalidFile(path, f"anchors, aliases and tags are not allowed, so {_QUOTE_IT}", line)
        if depth > _MAX_DEPTH:
            raise InvalidFile(path, "it is nested too deeply", line)


class _Reader:
    """Walks YAML's nodes beside the types that they should have. A `place` is msgspec's path, such as `$.rules[0]`."""

    def __init__(self, text: str, path: str) -> None:
        self.text = text
        self._path = path
        self._nodes: dict[str, yaml.Node] = {}

    def convert(self, node: yaml.Node, shape: type[T], place: str = "$") -> T:
        try:
            return msgspec.convert(self._value(node, inspect.type_info(shape), place), shape)
        except msgspec.ValidationError as error:
            cause, _, inner = str(error).partition(" - at `$")
            place += inner.removesuffix("`")
            where = "" if place == "$" else f" - at `{place.removeprefix('$.')}`"
            raise self._invalid(self._nodes.get(place, node), cause + where) from None

    def _value(self, node: yaml.Node, shape: inspect.Type | None, place: str) -> Any:
        self._nodes[place] = node
        while isinstance(shape, inspect.Metadata):
            shape = shape.type
        choices = shape.types if isinstance(shape, inspect.UnionType) else (shape,)
        shapes = {type(each): each for each in (getattr(choice, "type", choice) for choice in choices)}
        if isinstance(node, yaml.SequenceNode):
            item = getattr(shapes.get(inspect.VarTupleType), "item_type", None)
            return [self._value(each, item, f"{place}[{index}]") for index, each in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, shapes.get(inspect.StructType, shape), place)
        if inspect.StrType in shapes and not _is_blank(node):
            if node.tag.endswith(":bool") and not (inspect.VarTupleType in shapes or place.endswith("]")):
                # `reply: false` is more likely an attempt to turn replies off than the text to post.
                raise self._invalid(node, f"this takes a text, so quote `{node.value}` or remove the line")
            return self._text(node, place)
        if isinstance(shape, inspect.LiteralType) and node.value not in (valid := [*map(str, shape.values)]):
            raise self._invalid(node, f"{node.value!r} is not among the valid values: {', '.join(valid)}")
        if node.tag.endswith(":int") and node.value.isdigit():
            return int(node.value)  # YAML would read 014 as octal
        return yaml.SafeLoader("").construct_object(node)

    def _mapping(self, node: yaml.Node, shape: inspect.Type | None, place: str) -> dict[str, Any]:
        fields = {each.encode_name: each.type for each in getattr(shape, "fields", ())}
        entry = getattr(shape, "value_type", None)
        values, seen = {}, set()
        for key, value in node.value:
            if (name := str(key.value)) in seen:
                raise self._invalid(key, f"the key `{name}` is repeated")
            seen.add(name)
            if fields and name not in fields:
                [nearest] = difflib.get_close_matches(name, fields, n=1, cutoff=0)
                raise self._invalid(key, f"unknown key `{name}` (the nearest valid key is `{nearest}`)")
            if _is_blank(value):  # such as a section whose lines are all commented out
                continue
            if isinstance(entry, inspect.StructType):  # one by one, as msgspec's errors do not name a dict's key
                values[name] = self.convert(value, entry.cls, f"{place}.{name}")
            else:
                values[name] = self._value(value, fields.get(name), f"{place}.{name}")
        return values

    def _text(self, node: yaml.Node, place: str) -> str:
        """The text as it was typed, where YAML would make `Yes` a boolean and `1.10` the number 1.1."""
        if not getattr(node, "style", None):  # it is not in quotes
            if node.value.startswith(_CURLY_QUOTES):
                raise self._invalid(node, f'{node.value[:60]} has curly quotes, where YAML needs straight ones (")')
            if not place.endswith("]") and (cut := _ISSUE_NUMBER.match(self.text, node.end_mark.index)):
                raise self._invalid(node, f"YAML reads `{cut[1]}` as a comment unless the whole text is in quotes")
        return str(node.value)

    def _invalid(self, node: yaml.Node, cause: str) -> InvalidFile:
        return InvalidFile(self._path, cause, node.start_mark.line + 1)


def _is_blank(node: yaml.Node) -> bool:
    return node.tag.endswith(":null")
