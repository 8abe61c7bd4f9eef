"""Reads a YAML file into a typed value, and says on which line it is wrong."""

import difflib
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import inspect

from issuelens.domain.errors import Misconfigured

T = TypeVar("T")
_MAX_DEPTH = 16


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


def load_yaml(text: str, shape: type[T], path: str) -> T:
    lines: dict[str, int] = {}
    try:
        _refuse_tricks(text, path)
        if (root := yaml.compose(text, yaml.CSafeLoader)) is None:
            raise InvalidFile(path, "it is empty")
        _check_keys(root, inspect.type_info(shape), "$", lines, path)
        return msgspec.convert(_without_blanks(yaml.SafeLoader("").construct_document(root)), shape)
    except yaml.MarkedYAMLError as error:
        raise InvalidFile(path, str(error.problem), error.problem_mark.line + 1 if error.problem_mark else 1) from None
    except (yaml.YAMLError, ValueError) as error:
        cause = str(error).splitlines()[0]
        place = cause.rpartition(" - at `")[2].removesuffix("`") if " - at `$" in cause else "$"
        raise InvalidFile(path, cause.replace("`$.", "`"), lines.get(place)) from None


def _refuse_tricks(text: str, path: str) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        line = event.start_mark.line + 1 if event.start_mark else None
        if getattr(event, "anchor", None) or getattr(event, "tag", None):
            raise InvalidFile(path, "anchors, aliases and tags are not allowed", line)
        if depth > _MAX_DEPTH:
            raise InvalidFile(path, "it is nested too deeply", line)


def _check_keys(node: yaml.Node, shape: inspect.Type | None, place: str, lines: dict[str, int], path: str) -> None:
    """Refuses repeated and unknown keys, and notes each value's line under msgspec's name for its place."""
    lines[place] = node.start_mark.line + 1
    if isinstance(shape, inspect.Metadata):
        shape = shape.type
    if isinstance(shape, inspect.UnionType):
        shape = next((each for each in shape.types if isinstance(each, inspect.StructType)), None)
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            _check_keys(item, getattr(shape, "item_type", None), f"{place}[{index}]", lines, path)
    elif isinstance(node, yaml.MappingNode):
        fields = {each.encode_name: each.type for each in getattr(shape, "fields", ())}
        seen = set()
        for key, value in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in seen:
                raise InvalidFile(path, f"the key `{name}` is repeated", line)
            seen.add(name)
            if not fields:
                _check_keys(value, entry := getattr(shape, "value_type", None), f"{place}[...]", lines, path)
                if isinstance(entry, inspect.StructType) and not _fits(value, entry.cls):
                    return  # msgspec will not say which entry it means, so this one's lines must be the last noted
            elif name in fields:
                _check_keys(value, fields[name], f"{place}.{name}", lines, path)
            else:
                [nearest] = difflib.get_close_matches(name, fields, n=1, cutoff=0)
                raise InvalidFile(path, f"unknown key `{name}` (the nearest valid key is `{nearest}`)", line)


def _fits(node: yaml.Node, shape: Any) -> bool:
    try:
        msgspec.convert(_without_blanks(yaml.SafeLoader("").construct_object(node, deep=True)), shape | None)
    except msgspec.ValidationError:
        return False
    return True


def _without_blanks(value: Any) -> Any:
    """A section whose lines are all commented out is as good as absent."""
    if isinstance(value, dict):
        return {key: _without_blanks(each) for key, each in value.items() if each is not None}
    return value
