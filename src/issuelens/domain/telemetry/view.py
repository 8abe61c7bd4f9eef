"""From the events of one request's runs to its records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from issuelens.domain.errors import IssueLensError
from issuelens.domain.events.queue import JobState
from issuelens.domain.proposals import ACKNOWLEDGE
from issuelens.domain.runs import ROOT_ROLES, Event, Progressed, RunSummary, Usage
from issuelens.domain.telemetry.agent import Agent, error_record
from issuelens.domain.telemetry.records import (
    BusinessOutcome,
    ExecutionStatus,
    Record,
    RunAgent,
    RunCompleted,
    RunError,
    RunModel,
    TransportStatus,
    UsageStatus,
)

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "reasoning_tokens")
_COUNTS = ("tools_started", "tools_completed", "tools_failed", "model_failures", "model_retries")


@dataclass
class Tally:
    """One request, or one attempt at a job. Each run of a role in it is one of its agents."""

    began: datetime
    transport: TransportStatus = "unknown"
    execution: ExecutionStatus = "completed"
    job_state: JobState | None = None
    replied: datetime | None = None
    """When the answer, or its first words, were ready."""
    _first_progress: datetime | None = None
    _errors: list[RunError] = field(default_factory=list)
    _agents: dict[str, Agent] = field(default_factory=dict)

    def see(self, run: RunSummary, event: Event) -> None:
        if run.id not in self._agents:
            self._agents[run.id] = Agent(run.id, run.role, run.subject, event.at, event.at)
        self._agents[run.id].see(event)
        if isinstance(event, Progressed):
            self._first_progress = self._first_progress or event.at

    def fail(self, error: Exception) -> None:
        """An error that ended an agent has been counted there."""
        self.execution = "failed"
        ours = error if isinstance(error, IssueLensError) else IssueLensError("")
        counted = (each for agent in self._agents.values() for each in agent.errors if each.stage == "agent")
        if all(each.error_type != ours.type for each in counted):
            self._errors.append(error_record("request", ours.type, http_status=ours.http_status))

    def records(self, ended: datetime) -> Iterator[Record]:
        agents = list(self._agents.values())
        root = next((agent for agent in agents if agent.role in ROOT_ROLES), None)
        for agent in agents:
            yield RunAgent(
                agent_run_id=agent.id,
                parent_agent_run_id=root.id if root and agent.began > root.began else None,
                role=agent.role,
                status=agent.status,
                duration_s=_seconds(agent.began, agent.ended),
                **_usage_of([agent]),
            )
            yield from (*agent.errors, *agent.failed_writes())
        usages = [usage for agent in agents for usage in agent.usages]
        for model in dict.fromkeys(usage.model for usage in usages):
            yield RunModel(model=model, **_usage([each for each in usages if each.model == model]))
        ids = {name: number for agent in agents for name, number in agent.repository_ids.items()}
        targets = (target for agent in agents if agent.role != ACKNOWLEDGE for target in agent.targets() if target)
        yield from (replace(each, repository_id=ids.get(each.repository)) for each in dict.fromkeys(targets))
        yield from self._errors
        yield self._completed(agents, ended)

    def _completed(self, agents: Sequence[Agent], ended: datetime) -> RunCompleted:
        working = [agent for agent in agents if agent.role != ACKNOWLEDGE]  # the 👀 reaction is not a result
        operations = [each for agent in working for each in agent.operations.values()]
        changed = [each for each in operations if each.changed]
        notifications = sum(each.kind == "notify" for each in changed)
        last_attempts = {(agent.role, agent.subject): agent.status for agent in working}
        execution = self.execution
        if execution == "completed" and {"failed", "partial"} & set(last_attempts.values()):
            execution = "failed"
        usage = _usage_of(agents)
        counts: dict[str, Any] = {name: sum(agent.counts[name] for agent in agents) for name in _COUNTS}
        gaps: dict[str, Any] = {
            "incomplete_usage": usage["usage_status"] in ("partial", "unavailable"),
            "incomplete_attribution": any(each.kind is None for each in changed),
            "incomplete_outcome": any(each.outcome == "unknown" for each in operations),
        }
        first_output = min(filter(None, (self._first_progress, self.replied)), default=None)
        return RunCompleted(
            transport_status=self.transport,
            execution_status=execution,
            business_outcome=_outcome(bool(changed), execution == "completed" and not gaps["incomplete_outcome"]),
            job_state=self.job_state,
            admitted=execution != "rejected",
            model_request_sent=any(agent.asked_model for agent in agents),
            duration_s=_seconds(self.began, ended),
            first_root_output_s=_seconds(self.began, first_output) if first_output else None,
            first_final_output_s=_seconds(self.began, self.replied) if self.replied else None,
            agents_started=len(agents),
            write_operations_succeeded=len(changed) - notifications,
            notification_submissions=notifications,
            operations_held=sum(each.cause == "held" for each in operations),
            attribution_complete=not gaps["incomplete_attribution"],
            telemetry_incomplete=any(gaps.values()),
            **counts,
            **gaps,
            **usage,
        )


def _outcome(changed: bool, clean: bool) -> BusinessOutcome:
    if changed:
        return "confirmed_operations" if clean else "partial"
    return "no_action" if clean else "unknown"


def _usage_of(agents: Sequence[Agent]) -> dict[str, Any]:
    return _usage([usage for agent in agents for usage in agent.usages], any(agent.awaits_model for agent in agents))


def _usage(usages: Sequence[Usage], some_lost: bool = False) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name in _TOKENS:
        given = [count for usage in usages if (count := getattr(usage, name)) is not None]
        fields |= {name: sum(given) if given else None, f"{name}_calls": len(given)}
    reported = sum(any(getattr(usage, name) is not None for name in _TOKENS) for usage in usages)
    status: UsageStatus
    if not reported:
        status = "unavailable" if usages or some_lost else "not_applicable"
    else:
        whole = fields["input_tokens_calls"] == fields["output_tokens_calls"] == len(usages)
        status = "complete" if whole and not some_lost else "partial"
    return fields | {"usage_status": status, "model_calls": len(usages), "usage_calls": reported}


def _seconds(start: datetime, end: datetime) -> float:
    return round(max((end - start).total_seconds(), 0.0), 3)
