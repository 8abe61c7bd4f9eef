"""The response object, and the events that stream it."""

import itertools
import time
from collections.abc import Iterator, Sequence
from typing import Any

from issuelens.application.chat.replies import failure_text
from issuelens.application.chat.respond import Reply
from issuelens.domain.errors import IssueLensError
from issuelens.domain.proposals import ACKNOWLEDGE
from issuelens.domain.runs import Event, RunSummary, Started, Usage, progress_text
from issuelens.domain.text.streaming import Deltas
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
    # Some clients show nothing but the output, so a failure is told there too.
    document["output"] = [_message(document, outcome.text if isinstance(outcome, Reply) else failure_text(outcome))]
    if error := (outcome.error if isinstance(outcome, Reply) else outcome):
        details = {"code": _CODES.get(error.type, "server_error"), "message": str(error)}
        return {**document, "status": "failed", "error": details}
    return {**document, "status": "completed", "completed_at": int(time.time())}


def _message(document: Document, text: str, status: str = "completed") -> Document:
    """The id derives from the response's, so it is known early and has the same Foundry partition key."""
    part = {"type": "output_text", "text": text, "annotations": []}
    identity = f"msg_{document['id'].removeprefix('caresp_')}"
    return {"id": identity, "type": "message", "role": "assistant", "status": status, "content": [part]}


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
        self._place = {"item_id": _message(document, "")["id"], "output_index": 0, "content_index": 0}
        self._answer = Deltas()
        self._is_open = False

    def opening(self) -> bytes:
        return self._event("created", response=self._document) + self._event("in_progress", response=self._document)

    def view(self, _: RunSummary, event: Event) -> Iterator[bytes]:
        """The protocol has no event for progress, so it goes in an extra field of `in_progress`."""
        if progress := _progress(event):
            yield self._event("in_progress", response=self._document, progress=progress)

    def answering(self, so_far: str) -> Iterator[bytes]:
        return self._deltas(self._answer.towards(so_far))

    def closing(self, document: Document) -> Iterator[bytes]:
        cut_off = [_message(document, self._answer.shown, "incomplete")] if self._is_open else []
        for item in document["output"] or cut_off:
            (part,) = item["content"]
            yield from self._deltas(self._answer.ending_in(part["text"]))
            yield self._event("output_text.done", **self._place, text=part["text"], logprobs=[])
            yield self._event("content_part.done", **self._place, part=part)
            yield self._event("output_item.done", output_index=0, item=item)
        yield self._event("incomplete" if document["status"] == "cancelled" else document["status"], response=document)

    def _deltas(self, text: str) -> Iterator[bytes]:
        if not self._is_open:
            self._is_open, item = True, _message(self._document, "", "in_progress")
            yield self._event("output_item.added", output_index=0, item={**item, "content": []})
            yield self._event("content_part.added", **self._place, part=item["content"][0])
        for piece in pieces(text):
            yield self._event("output_text.delta", **self._place, delta=piece, logprobs=[])

    def _event(self, name: str, **fields: Any) -> bytes:
        kind = f"response.{name}"
        return frame({"type": kind, "sequence_number": next(self._numbers), **fields}, kind)


def _progress(event: Event) -> str:
    if isinstance(event, Started) and event.subject and event.role != ACKNOWLEDGE:
        return f"Running {event.role} on {event.subject}."
    return progress_text(event)
