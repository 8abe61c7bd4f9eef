"""A request's runs, shown as the Copilot session events that clients of `/invocations` read."""

import uuid
from collections.abc import Iterator
from typing import Any

from issuelens.application.chat.respond import Reply
from issuelens.domain.clock import now
from issuelens.domain.errors import IssueLensError
from issuelens.domain.runs import (
    ROOT_ROLES,
    Event,
    Failed,
    Intended,
    Progressed,
    Proposed,
    Receipted,
    RunSummary,
    Started,
    ToolFinished,
    ToolStarted,
)
from issuelens.domain.text.streaming import Deltas
from issuelens.entrypoints.http.frames import frame, pieces


class SessionEvents:
    def __init__(self, invocation_id: str, session_id: str) -> None:
        self._invocation_id = invocation_id
        self._session_id = session_id
        self._last_id: str | None = None
        self._effect_kinds: dict[str, str] = {}
        self._writing: set[str] = set()
        self._message = {"messageId": str(uuid.uuid4())}
        self._answer = Deltas()

    def opening(self) -> bytes:
        return self._event("session.start", {"sessionId": self._session_id})

    def view(self, run: RunSummary, event: Event) -> Iterator[bytes]:
        # Deployment checks fail on any sub-agent event in a plain reply.
        agent_id = None if run.role in ROOT_ROLES else run.id
        if (shown := self._shown(run, event)) and (agent_id or not shown[0].startswith("subagent.")):
            yield self._event(*shown, agent_id)

    def answering(self, so_far: str) -> Iterator[bytes]:
        return self._deltas(self._answer.towards(so_far))

    def closing(self, outcome: Reply | IssueLensError) -> Iterator[bytes]:
        if isinstance(outcome, Reply):
            yield from self._deltas(self._answer.ending_in(outcome.text))
            yield self._event(
                "assistant.message", {**self._message, "content": outcome.text, "sources": outcome.sources}
            )
        if error := (outcome.error if isinstance(outcome, Reply) else outcome):
            details = {"errorType": error.type, "message": str(error)}
            yield frame({**self._envelope("error", details), "message": str(error)})
        else:
            yield self._event("session.idle", {})
        yield frame({"invocation_id": self._invocation_id, "session_id": self._session_id}, "done")

    def _deltas(self, text: str) -> Iterator[bytes]:
        for it in pieces(text):
            yield self._event("assistant.message_delta", {**self._message, "deltaContent": it, "delta_content": it})

    def _shown(self, run: RunSummary, event: Event) -> tuple[str, dict[str, Any]] | None:
        agent = {"agentName": run.role, "agentDisplayName": f"{run.role} {run.subject}".strip(), "toolCallId": run.id}
        match event:
            case Started():
                return "subagent.started", agent
            case Proposed(proposal=proposal):
                self._effect_kinds.update((effect.id, effect.kind) for effect in proposal.effects)
                return "subagent.completed", agent
            case Failed(message=message):
                return "subagent.failed", {**agent, "error": message}
            case Progressed(message=message):
                return "assistant.intent", {"intent": message}
            case ToolStarted(call_id=call_id, tool=tool):
                return "tool.execution_start", {"toolCallId": call_id, "toolName": tool}
            case ToolFinished(call_id=call_id, tool=tool, outcome=outcome):
                call = {"toolCallId": call_id, "toolName": tool}
                return "tool.execution_complete", {**call, "success": outcome == "completed"}
            case Intended(effect_id=effect_id):
                self._writing.add(effect_id)
                return "tool.execution_start", self._write(effect_id)
            case Receipted(receipt=receipt) if receipt.effect_id in self._writing:
                self._writing.remove(receipt.effect_id)
                success = receipt.outcome == "completed"
                return "tool.execution_complete", {**self._write(receipt.effect_id), "success": success}
        return None

    def _write(self, effect_id: str) -> dict[str, str]:
        return {"toolCallId": effect_id, "toolName": self._effect_kinds.get(effect_id, "write")}

    def _event(self, kind: str, data: dict[str, Any], agent_id: str | None = None) -> bytes:
        return frame({**self._envelope(kind, data), **({"agentId": agent_id} if agent_id else {})})

    def _envelope(self, kind: str, data: dict[str, Any]) -> dict[str, Any]:
        parent_id, self._last_id = self._last_id, str(uuid.uuid4())
        return {"type": kind, "data": data, "id": self._last_id, "timestamp": now(), "parentId": parent_id}
