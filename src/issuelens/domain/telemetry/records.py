"""The records. A field that is None is left out, so that what is not known never reads as zero."""

from typing import ClassVar, Literal

from msgspec import Struct
from msgspec.structs import asdict

from issuelens.domain.effects.base import WriteOutcome
from issuelens.domain.errors import ErrorType
from issuelens.domain.events.queue import JobState
from issuelens.domain.runs import RunStatus

Protocol = Literal["invocations", "responses", "webhook", "web"]
TransportStatus = Literal["completed", "interrupted", "rejected", "unknown"]
ExecutionStatus = Literal["completed", "failed", "cancelled", "rejected"]
BusinessOutcome = Literal["unknown", "no_action", "confirmed_operations", "partial"]
UsageStatus = Literal["complete", "partial", "unavailable", "not_applicable"]
Relationship = Literal["attempted", "read", "write_succeeded", "source"]
Fields = dict[str, str | int | float | bool]


class Common(Struct, frozen=True, kw_only=True):
    """On every record of one request, or of one attempt at a job."""

    schema_version: Literal["1"] = "1"
    run_id: str
    run_trace_id: str
    protocol: Protocol
    release: str
    invocation_id: str | None = None
    response_id: str | None = None
    conversation_id: str | None = None
    session_id: str | None = None
    job_id: str | None = None
    job_kind: str | None = None


class Record(Struct, frozen=True, kw_only=True):
    name: ClassVar[str]

    def flat(self, common: Common) -> Fields:
        return {name: value for name, value in (asdict(common) | asdict(self)).items() if value is not None}


class WithUsage(Record, frozen=True, kw_only=True):
    """Each `…_tokens_calls` is the number of calls that gave that count."""

    usage_status: UsageStatus
    model_calls: int
    usage_calls: int
    input_tokens: int | None
    input_tokens_calls: int
    output_tokens: int | None
    output_tokens_calls: int
    cache_read_tokens: int | None
    cache_read_tokens_calls: int
    cache_write_tokens: int | None
    cache_write_tokens_calls: int
    reasoning_tokens: int | None
    reasoning_tokens_calls: int


class RunStarted(Record, frozen=True, kw_only=True):
    name = "issuelens.run.started"


class RequestRejected(Record, frozen=True, kw_only=True):
    name = "issuelens.request.rejected"

    http_status: int


class RunCompleted(WithUsage, frozen=True, kw_only=True):
    name = "issuelens.run.completed"

    transport_status: TransportStatus
    execution_status: ExecutionStatus
    business_outcome: BusinessOutcome
    job_state: JobState | None
    admitted: bool
    model_request_sent: bool
    duration_s: float
    first_root_output_s: float | None
    first_final_output_s: float | None
    tools_started: int
    tools_completed: int
    tools_failed: int
    model_failures: int
    model_retries: int
    agents_started: int
    write_operations_succeeded: int
    notification_submissions: int
    operations_held: int
    attribution_complete: bool
    telemetry_incomplete: bool
    incomplete_usage: bool
    incomplete_attribution: bool
    incomplete_outcome: bool


class RunAgent(WithUsage, frozen=True, kw_only=True):
    name = "issuelens.run.agent"

    agent_run_id: str
    """The id that `issuelens runs` takes."""
    parent_agent_run_id: str | None
    role: str
    status: RunStatus
    duration_s: float


class RunModel(WithUsage, frozen=True, kw_only=True):
    name = "issuelens.run.model"

    model: str


class RunTarget(Record, frozen=True, kw_only=True):
    name = "issuelens.run.target"

    repository: str
    repository_id: int | None = None
    target_kind: Literal["issue", "pull_request", "work_item", "repository", "wiki"]
    number: int | None = None
    relationship: Relationship


class RunError(Record, frozen=True, kw_only=True):
    name = "issuelens.run.error"

    stage: Literal["request", "agent", "model", "tool", "write"]
    error_type: ErrorType
    error_message: str
    """A fixed sentence for the type. The error's own may quote anything."""
    agent_run_id: str | None = None
    tool: str | None = None
    tool_outcome: WriteOutcome | None = None
    http_status: int | None = None
