"""The response object, and the events that stream it."""

import itertools
import time
from collections.abc import Iterator, Sequence
from typing import Any

from issuelens.application.chat.respond import Reply
from issuelens.domain.errors import IssueLensError
from issuelens.domain.runs import Event, RunSummary, Started, Usage, progress_text
from issuelens.entrypoints.http.foundry import new_id
from issuelens.entrypoints.http.frames import frame, pieces
from issuelens.entrypoints.http.responses.input import NewResponse
from issuelens.entrypoints.http.work import Cancelled

Document = dict[str, Any]
# The protocol has a closed list of codes.
_CODES = {"rate_limited": "rate_limit_exceeded", "invalid_input": "invalid_prompt"}


def begun(body: NewResponse, response_id: str, session_id: str) -> Document:
    return {
        "id": response_id,
        "object": "response",
        "created_at": int(time.time()),
        "status": "in_progress",
        "model": body.model or "issuelens",
        "output": [],
        "error": None,
        "usage": None,
        "instructions": body.instructions,
        "metadata": body.metadata or {},
        "background": bool(body.background),
        "store": body.store is not False,
        "previous_response_id": body.previous_response_id,
        "conversation": {"id": body.conversation_id} if body.conversation_id else None,
        "parallel_tool_calls": False,
        "tool_choice": "none",
        "tools": [],
        "agent_session_id": session_id,
        "agent_reference": body.agent_reference,
    }


def ended(document: Document, outcome: Reply | IssueLensError, usages: Sequence[Usage] = ()) -> Document:
    document = {**document, "usage": _usage(usages)}
    if isinstance(outcome, Cancelled):
        return {**document, "status": "cancelled"}
    if isinstance(outcome, Reply):
        part = {"type": "output_text", "text": outcome.text, "annotations": []}
        message = {"id": new_id("msg", document["id"]), "type": "message", "role": "assistant", "status": "completed"}
        document["output"] = [{**message, "content": [part]}]
    if error := (outcome.error if isinstance(outcome, Reply) else outcome):
        details = {"code": _CODES.get(error.type, "server_error"), "message": str(error)}
        return {**document, "status": "failed", "error": details}
    return {**document, "status": "completed", "completed_at": int(time.time())}


def _usage(usages: Sequence[Usage]) -> Document | None:
    """None when the provider left a call uncounted, since a partial sum would pass for the whole."""
    if any(usage.input_tokens is None or usage.output_tokens is None for usage in usages):
        return None

    def total(name: str) -> int:
        return sum(getattr(usage, f"{name}_tokens") or 0 for usage in usages)

    return {
        "input_tokens": total("input"),
        "input_tokens_details": {"cached_tokens": total("cache_read"), "cache_write_tokens": total("cache_write")},
        "output_tokens": total("output"),
        "output_tokens_details": {"reasoning_tokens": total("reasoning")},
        "total_tokens": total("input") + total("output"),
    }


class ResponseEvents:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._numbers = itertools.count()

    def opening(self) -> bytes:
        return self._event("created", response=self._document) + self._event("in_progress", response=self._document)

    def view(self, _: RunSummary, event: Event) -> Iterator[bytes]:
        """The protocol has no event for progress. One more field on `in_progress` troubles no client."""
        if progress := _progress(event):
            yield self._event("in_progress", response=self._document, progress=progress)

    def closing(self, document: Document) -> Iterator[bytes]:
        for item in document["output"]:
            (part,) = item["content"]
            place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
            yield self._event(
                "output_item.added", output_index=0, item={**item, "status": "in_progress", "content": []}
            )
            yield self._event("content_part.added", **place, part={**part, "text": ""})
            for piece in pieces(part["text"]):
                yield self._event("output_text.delta", **place, delta=piece, logprobs=[])
            yield self._event("output_text.done", **place, text=part["text"], logprobs=[])
            yield self._event("content_part.done", **place, part=part)
            yield self._event("output_item.done", output_index=0, item=item)
        yield self._event("incomplete" if document["status"] == "cancelled" else document["status"], response=document)

    def _event(self, name: str, **fields: Any) -> bytes:
        kind = f"response.{name}"
        return frame({"type": kind, "sequence_number": next(self._numbers), **fields}, kind)


def _progress(event: Event) -> str:
    if isinstance(event, Started) and event.subject:
        return f"Running {event.role} on {event.subject}."
    return progress_text(event)
