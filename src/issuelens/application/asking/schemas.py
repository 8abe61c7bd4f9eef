"""A tool's arguments: their JSON Schema for the model, and their parsing."""

from functools import cache
from typing import Any, TypeVar

import msgspec

from issuelens.domain.errors import InvalidInput

T = TypeVar("T")


def parsed(raw: dict[str, Any], shape: type[T]) -> T:
    """Not strict, since models and MCP clients often put a number in quotes."""
    try:
        return msgspec.convert(raw, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{error}.") from None


@cache
def inline_schema(shape: type) -> dict[str, Any]:
    """Without references, which some providers refuse, and without titles, which only cost tokens."""
    (root,), definitions = msgspec.json.schema_components([shape], ref_template="{name}")

    def inline(node: Any, *, names_fields: bool = False) -> Any:
        if isinstance(node, list):
            return [inline(each) for each in node]
        if not isinstance(node, dict):
            return node
        if names_fields:
            return {name: inline(each) for name, each in node.items()}
        merged = {**definitions.get(node.get("$ref", ""), {}), **node}
        if "enum" in merged and all(isinstance(each, str) for each in merged["enum"]):
            merged["type"] = "string"  # Gemini refuses an enum with no type
        kept = (key for key in merged if key not in ("$ref", "title", "discriminator"))
        return {key: inline(merged[key], names_fields=key == "properties") for key in kept}

    schema: dict[str, Any] = inline(root)
    return schema
