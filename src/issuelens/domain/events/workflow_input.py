"""What workflows send: some prose, a label, then JSON to the end."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from issuelens.domain.errors import InvalidInput
from issuelens.domain.events.trigger import Trigger
from issuelens.domain.text.quoting import read_message

T = TypeVar("T")
TASK_LABEL = "Task input: "
EVENT_LABEL = "Trusted event metadata: "
WORKFLOW_LABEL = "Workflow metadata: "


class WorkflowMetadata(Struct, frozen=True):
    fields: dict[str, Any]


def read_labelled(text: str) -> Trigger | WorkflowMetadata | str:
    """A string is free text. The task's label comes first, since its string can quote the others."""
    if (task := _after(TASK_LABEL, text)) is not None:
        try:
            return msgspec.json.decode(task, type=str)
        except (msgspec.DecodeError, UnicodeError):
            return text
    if (event := _after(EVENT_LABEL, text)) is not None:
        return _decoded(event, Trigger)
    if (metadata := _after(WORKFLOW_LABEL, text)) is not None:
        return WorkflowMetadata(_decoded(metadata, dict[str, Any]))
    return text


def _after(label: str, text: str) -> str | None:
    """None also when the label is only quoted."""
    prose, found, rest = text.partition(label)
    return rest if found and read_message(prose + label).words.endswith(label.strip()) else None


def _decoded(json: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(json, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidInput(f"The metadata after the label is not valid ({error}); correct the workflow.") from None
