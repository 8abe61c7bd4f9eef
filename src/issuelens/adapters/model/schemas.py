"""JSON Schemas in the subset that every provider takes. Code checks the full schema afterwards."""

from issuelens.domain.model.verdicts import Schema
from issuelens.domain.prompts import size

_KEPT = ("type", "description", "enum", "required", "minimum", "maximum", "maxItems", "maxLength", "default")
_LONGEST_TEXT = 1000  # llama.cpp drops the whole grammar, without a word, for a `maxLength` of 2,000
_SHORTEST_TEXT = 100
_ROOMY_REPLY_TOKENS = 4096  # enough for a triage verdict with every text at its full length
_DOCUMENT = 10_000
_LISTED_BYTES = 1500


def for_tool(schema: Schema) -> Schema:
    """The schema to send with a tool. It omits long lists of names, which cost tokens and are in the prompt."""
    node = _portable(schema)
    if node.get("maxLength", 0) > _LONGEST_TEXT:
        del node["maxLength"]
    if size("".join(map(str, node.get("enum", ())))) > _LISTED_BYTES:
        del node["enum"]
    if "items" in node:
        node["items"] = for_tool(node["items"])
    if "properties" in node:
        node["properties"] = {name: for_tool(each) for name, each in node["properties"].items()}
    return node


def for_output(schema: Schema, reply_tokens: int, *, top: bool = True) -> Schema:
    """For a server that makes its model keep to the schema, which is what stops a small model from rambling.

    Such a model writes until a limit stops it, so texts get shorter with the cap on the reply.
    """
    node = _portable(schema)
    if schema.get("examples"):
        node["enum"] = schema["examples"]  # without tools, the model cannot look up any other value
    if (limit := node.pop("maxLength", _DOCUMENT)) < _DOCUMENT and "enum" not in node:
        scaled = min(limit, _LONGEST_TEXT) * min(reply_tokens, _ROOMY_REPLY_TOKENS) // _ROOMY_REPLY_TOKENS
        node["maxLength"] = max(scaled, min(limit, _SHORTEST_TEXT))
    if "items" in node:
        if (most := _count_of_names(schema)) is not None:
            node["maxItems"] = min(most, node.get("maxItems", most))
        node["items"] = for_output(node["items"], reply_tokens, top=False)
    if fields := {name: each for name, each in node.get("properties", {}).items() if _count_of_names(each) != 0}:
        node["properties"] = {name: for_output(each, reply_tokens, top=False) for name, each in fields.items()}
        node["additionalProperties"] = False
        if top:  # or else the shortest answer, `{}`, would be a likely one
            node["required"] = [name for name, each in fields.items() if not _is_seldom_set(each)]
    return node


def _portable(schema: Schema) -> Schema:
    """Keeps only widely supported keywords. Drops empty defaults, and the null option of an optional field."""
    options = [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]
    if len(options) == 1:
        schema = {**options[0], **schema}
    node = {key: schema[key] for key in _KEPT if schema.get(key) not in (None, "", [], (), {})}
    return node | {key: schema[key] for key in ("items", "properties") if key in schema}


def _is_seldom_set(field: Schema) -> bool:
    """Such a field stays optional, because a small model that is forced to fill it picks at random."""
    return "anyOf" in field or {"enum", "default"} <= field.keys()


def _count_of_names(field: Schema) -> int | None:
    """How many different names the field, or each of its items, may hold. None means that there is no fixed list."""
    item = field.get("items", field)
    first = next(iter(item.get("properties", {}).values()), item)
    names = first.get("enum", first.get("examples"))
    return len(names) if names is not None and (first is item or first.get("x-names")) else None
