"""Reads the YAML files that a repository keeps for GitHub, in time and memory that grow in step with the text."""

from typing import Any

import yaml

_MAX_DEPTH = 32
_MOST_ADDED_BY_ALIASES = 64 * 1024
_MOST_EVENTS = 40_000  # a workflow has two or three to a line


def read_yaml(content: str | bytes) -> Any:
    """Every value stays text, so `on` does not become True. None if it is invalid, or too intricate for a real file."""
    try:
        return _document(content)
    except (yaml.YAMLError, KeyError, TypeError, UnicodeError):  # an unknown alias, or a key that is no text
        return None


def _document(content: str | bytes) -> Any:
    """Built from events, so that it can stop early: the library's own loader limits neither depth nor aliases."""
    opened: list[tuple[str | None, int, list[Any]]] = [(None, 0, [])]
    anchors: dict[str | None, tuple[Any, int]] = {}
    value: Any
    size, room = 0, len(content) + _MOST_ADDED_BY_ALIASES
    for count, event in enumerate(yaml.parse(content, yaml.CBaseLoader)):
        if count > _MOST_EVENTS or size > room or len(opened) > _MAX_DEPTH:
            return None
        if isinstance(event, yaml.ScalarEvent):
            anchor, value, start, size = event.anchor, event.value, size, size + len(event.value) + 1
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size, []))
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, start, items), size = opened.pop(), size + 1
            value = (
                items if isinstance(event, yaml.SequenceEndEvent) else dict(zip(items[::2], items[1::2], strict=True))
            )
        elif isinstance(event, yaml.AliasEvent):
            value, repeated = anchors[event.anchor]  # counted as if it were written out
            anchor, start, size = None, size, size + repeated
        else:
            continue
        anchors[anchor] = value, size - start
        opened[-1][2].append(value)
    return next(iter(opened[0][2]), None)
