"""Effects that hand a job to GitHub Actions, and take it back."""

from collections.abc import Sequence
from typing import Literal, Self

from msgspec import Struct, field
from msgspec.structs import replace

from issuelens.domain.effects.base import NOT_EDITABLE, BaseEffect, Receipt, permanent, worded
from issuelens.domain.refs import IssueRef
from issuelens.domain.sandbox.operator import Operator, Profile
from issuelens.domain.text.redaction import redact

MAX_TASK_CHARACTERS = 4000


class Delegation(Struct, frozen=True):
    subject: IssueRef | str = field(name="issue")
    """An issue, or for a question without one, the repository."""
    workflow: str
    ref: str
    profile: Profile
    correlation_id: str

    @property
    def repository(self) -> str:
        return self.subject if isinstance(self.subject, str) else self.subject.repository

    @property
    def run_name(self) -> str:
        """The name that the worker gives its Actions run, by which a retry finds that run."""
        return f"issuelens {self.correlation_id}"

    def objection(self, operator: Operator) -> str | None:
        project = operator.project(self.repository)
        allowed = project.actions if project else None
        if not allowed or (allowed.workflow, allowed.ref) != (self.workflow, self.ref):
            return f"the operator does not allow {self.workflow} at {self.ref} in {self.repository}"
        return None if self.profile in allowed.profiles else f"the operator does not allow the {self.profile} profile"


class WorkerRun(Struct, frozen=True):
    id: int
    state: Literal["queued", "running", "completed", "failed", "cancelled"]
    url: str = ""

    @property
    def is_over(self) -> bool:
        return self.state not in ("queued", "running")


def workflow_target(subject: IssueRef | str) -> str:
    repository, name = (subject, "research") if isinstance(subject, str) else (subject.repository, subject.number)
    return f"{repository}:workflow/{name}".lower()


class OnWorkflow(BaseEffect, frozen=True):
    kind = limit = "workflow"
    editable = NOT_EDITABLE
    delegation: Delegation
    newer_than: int
    """The id of the latest earlier run for this job, or 0. Only a run with a higher id belongs to this effect."""

    @property
    def target(self) -> str:
        return workflow_target(self.delegation.subject)

    @property
    def destination(self) -> str:
        return self.delegation.repository


class DispatchWorkflow(OnWorkflow, frozen=True, tag="dispatch_workflow"):
    summary = worded("start {delegation.workflow} as {delegation.profile}")
    doubles = True
    task: str = ""

    @property
    def inputs(self) -> dict[str, str]:
        """The workflow's inputs. The worker reads them as data, and never puts them on a command line."""
        job = self.delegation
        return {
            "correlation_id": job.correlation_id,
            "issue": "" if isinstance(job.subject, str) else str(job.subject.number),
            "profile": job.profile,
            "task": self.task,
        }

    def sanitised(self, secrets: Sequence[str]) -> Self:
        return replace(self, task=redact(self.task, secrets))

    def inverse(self, receipt: Receipt) -> "CancelWorkflow":
        return CancelWorkflow(self.delegation, self.newer_than)


class CancelWorkflow(OnWorkflow, frozen=True, tag="cancel_workflow"):
    summary = worded("cancel the run of {delegation.workflow}")
    inverse = permanent


WorkflowEffect = DispatchWorkflow | CancelWorkflow
