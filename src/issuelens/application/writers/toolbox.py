"""Calls to the toolbox."""

from collections.abc import Sequence
from dataclasses import dataclass

from issuelens.application.writers.base import Written
from issuelens.domain.effects.toolbox import CallTool
from issuelens.domain.errors import Misconfigured
from issuelens.domain.prompts import trim
from issuelens.domain.text.redaction import redact
from issuelens.ports.toolbox import Toolbox

_MAX_RESULT_BYTES = 32 * 1024


@dataclass
class ToolboxWriter:
    toolbox: Toolbox | None
    secrets: Sequence[str]

    async def already_done(self, effect: CallTool) -> None:
        return None

    async def check(self, effect: CallTool) -> None:
        required(self.toolbox)

    async def write(self, effect: CallTool) -> Written:
        text = await required(self.toolbox).call(effect.tool, effect.full_arguments, effect.call_id)
        return Written({"text": trim(redact(text, self.secrets), _MAX_RESULT_BYTES)})


def required(toolbox: Toolbox | None) -> Toolbox:
    if toolbox is None:
        raise Misconfigured("There is no toolbox; set TOOLBOX_ENDPOINT.")
    return toolbox
