"""Calls to the tools of a Foundry toolbox. We cannot know what one does, so each counts as a write."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from issuelens.domain.effects.base import NOT_EDITABLE, BaseEffect, permanent, worded
from issuelens.domain.text.addresses import addresses_in
from issuelens.domain.text.redaction import map_texts, redact
from issuelens.domain.text.sanitiser import fenced

EARLIER = "{{earlier}}"
ANY_TOOL = "toolbox:*"


class CallTool(BaseEffect, frozen=True, tag="call_tool"):
    kind = limit = "toolbox"
    summary = worded("call {tool}")
    editable = NOT_EDITABLE
    inverse = permanent
    observable = False

    tool: str
    arguments: dict[str, Any]
    earlier: str = ""
    """Stands in for `EARLIER` in the arguments, so that the model that chose the call never had to read it."""
    call_id: str = ""
    """Foundry's id for the request, by which the toolbox knows whom it acts for."""

    @property
    def target(self) -> str:
        return ANY_TOOL.replace("*", self.tool.lower())

    @property
    def audience(self) -> Sequence[str]:
        return addresses_in("\n".join(_texts(self.arguments)))

    @property
    def preview(self) -> str:
        return fenced(msgspec.json.format(msgspec.json.encode(self.full_arguments)).decode(), "json")

    @property
    def full_arguments(self) -> dict[str, Any]:
        return dict(map_texts(self.arguments, lambda text: text.replace(EARLIER, self.earlier)))

    def sanitised(self, secrets: Sequence[str]) -> Self:
        arguments = map_texts(self.arguments, lambda text: redact(text, secrets))
        return replace(self, arguments=arguments, earlier=redact(self.earlier, secrets))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(each)
