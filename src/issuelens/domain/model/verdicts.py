"""Puts a right answer that came in a sloppy shape into the shape that its JSON Schema asks for.

Only a change with one possible meaning is made. Anything else is left for validation to send back to the model.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Meta, Struct

from issuelens.domain.text.reasoning import without_reasoning
from issuelens.domain.text.wording import shortened

Schema = dict[str, Any]
ANY_WORDS = Meta(extra_json_schema={"x-any-words": True})
"""Marks an optional text in which "None" is a real answer, and not filler."""

_NOTHING = r"n/?a|none|null|nil|-+|—|无|無|なし|없음"
# Words that add nothing to a "no", as in "There is no known workaround at this time".
_HOLLOW = (
    r"is|are|there|currently|at|this|the|time|moment|point|for|now|yet|so|far|known|further|open|additional|more"
    r"|available|needed|necessary|required|found|identified|applicable|provided|missing|information|details"
    r"|(?:workaround|question|risk|analysis|match)e?s?"
)
_FILLER = re.compile(
    rf"{_NOTHING}|no|unknown|tbd|empty|\.*|n/a\s*[-—:,(].{{0,120}}"
    rf"|(?:(?:{_HOLLOW}) )*(?:(?:none|nothing)|(?:no|not) (?:{_HOLLOW}))(?: (?:{_HOLLOW}))*"
)
_SHORT_TEXT = 1000  # a reason or a title survives being cut, but a plan does not


class Names(Struct, frozen=True):
    """The values that a text in a verdict can have, such as a repository's labels."""

    values: Sequence[str]
    complete: bool = True
    """False if a model that reads more with its tools may find others."""
    most: int | None = None
    """How many are of use in one verdict."""


def with_names(schema: Schema, names: Mapping[str, Names]) -> Schema:
    """A copy that lists the names. Each key is a path of fields, such as `labels.name`."""
    copy: Schema = msgspec.json.decode(msgspec.json.encode(schema))
    for path, each in names.items():
        node = copy
        for field in path.split("."):
            node = node["properties"][field]
            if each.most and "items" in node:
                node["maxItems"] = each.most
            node = node.get("items", node)
        node["enum" if each.complete else "examples"] = list(dict.fromkeys(each.values))
        node["x-names"] = True  # so a list holds each at most once
    return copy


def is_answer(value: Any, schema: Schema) -> bool:
    """Whether it has any of the schema's fields. `{}` is what a server sends when it cannot parse the model's call."""
    fields = schema.get("properties")
    return isinstance(value, dict) and (not fields or bool(_named(_unwrapped(value, fields), fields)))


def conform(value: Any, schema: Schema) -> Any:
    if options := [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]:
        return conform(value, options[0]) if len(options) == 1 else value
    match schema.get("type"):
        case "object":
            return _object(_decoded(value), schema)
        case "array":
            return _array(_decoded(value), schema)
        case "integer":
            return _integer(value, schema)
        case "string":
            return _text(value, schema)
    return value


def _object(value: Any, schema: Schema) -> Any:
    if not (fields := schema.get("properties")):
        return value
    required = schema.get("required", [])
    if not isinstance(value, dict):
        if len(required) != 1:
            return value
        value = {required[0]: value}  # "bug" for {"name": "bug"}
    value = _unwrapped(value, fields)
    given = {name: each for name, each in _named(value, fields).items() if each is not None}
    missing = [name for name in required if name not in given]
    strays = [each for key, each in value.items() if not _named({key: each}, fields)]
    strays = [each for each in strays if each in _names_for(schema)] or strays
    if len(missing) == len(strays) == 1 and missing[0] == next(iter(fields)) and type(strays[0]) in (str, int):
        given[missing[0]] = strays[0]  # the first field says what is meant: {"login": "ana"} for {"name": "ana"}
    shaped = {name: conform(each, fields[name]) for name, each in given.items()}
    return {name: each for name, each in shaped.items() if name in required or not _is_filler(each, fields[name])}


def _unwrapped(value: dict[str, Any], fields: Schema) -> dict[str, Any]:
    """The answer inside {"verdict": {…}} or {"name": "submit", "arguments": {…}}."""
    if _named(value, fields):
        return value
    inner = [each for each in map(_decoded, value.values()) if isinstance(each, dict)]
    return inner[0] if len(inner) == 1 else value


def _named(value: dict[str, Any], fields: Schema) -> dict[str, Any]:
    """The entries whose keys name a field, even as `primaryMatch` or `Label`. An exact spelling wins."""
    names = {_plain(name).removesuffix("s"): name for name in fields}
    near = {names[key]: each for name, each in value.items() if (key := _plain(name).removesuffix("s")) in names}
    return near | {name: each for name, each in value.items() if name in fields}


def _array(value: Any, schema: Schema) -> Any:
    items = schema.get("items", {})
    names = _names_for(items)
    if isinstance(value, str) and value not in names:
        parts = [each.strip(" []'\"`") for each in value.split(",")]
        value = parts if set(parts) <= set(names) else value  # "bug, docs"
    elif isinstance(value, dict) and value.keys() <= set(names) and not _named(value, items.get("properties", {})):
        value = [name for name, each in value.items() if each]  # {"bug": "it crashes", "docs": false}
    given = value if isinstance(value, list | tuple) else [value]
    shaped = [conform(each, items) for each in given if not _is_nothing(each)]
    if (first := next(iter(items.get("properties", ())), None)) and items["properties"][first].get("x-names"):
        named = ((each, each.get(first, first) if isinstance(each, dict) else each) for each in shaped)
        shaped = [each for each, name in named if name in names or not _is_nothing(name)]  # {"name": "N/A"}
    return list({repr(each): each for each in shaped}.values())  # small models repeat themselves


def _names_for(schema: Schema) -> Sequence[str]:
    """The values that are listed for a text, or for an object's first field."""
    first = next(iter(schema.get("properties", {}).values()), schema)
    return first.get("enum") or first.get("examples") or ()


def _integer(value: Any, schema: Schema) -> Any:
    if isinstance(value, str):
        value = _decoded(value.strip().removeprefix("#").removesuffix("%"))
    if isinstance(value, float) and schema.get("maximum") == 100 and 0 <= value <= 100:
        return round(value * 100 if value <= 1 else value)
    return value


def _text(value: Any, schema: Schema) -> Any:
    if type(value) is int or (type(value) is float and value.is_integer()):
        value = str(int(value))
    elif isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        value = "".join(value) if len(value) < 2 else "\n".join(f"- {each.removeprefix('- ')}" for each in value)
    if not isinstance(value, str):
        return value
    value = without_reasoning(value)
    if value not in (names := _names_for(schema)) and (unquoted := value.strip(" `'\"*")) in names:
        return unquoted
    if "enum" in schema and not schema.get("x-names"):  # labels can differ only in punctuation: C and C++
        return next((each for each in schema["enum"] if _plain(each) == _plain(value)), value)
    limit = schema.get("maxLength", len(value))
    return shortened(value, limit) if limit <= _SHORT_TEXT else value


def _is_filler(value: Any, schema: Schema) -> bool:
    if value is False:
        return all(each.get("type") == "string" for each in schema.get("anyOf", [schema]))
    if not isinstance(value, str) or schema.get("x-any-words"):
        return False
    allowed = [name for each in schema.get("anyOf", [schema]) for name in each.get("enum", ())]
    return value not in allowed and bool(_FILLER.fullmatch(_bare(value)))


def _is_nothing(value: Any) -> bool:
    if isinstance(value, dict):
        return all(each is None for each in value.values())
    return value is None or (isinstance(value, str) and bool(re.fullmatch(f"{_NOTHING}|", _bare(value))))


def _bare(text: str) -> str:
    return text.strip(" \t\r\n.*_()[]<>\"'").lower()


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _decoded(value: Any) -> Any:
    """JSON that was sent as a string."""
    if isinstance(value, str) and value.lstrip()[:1] in set("[{0123456789"):
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(value)
    return value
