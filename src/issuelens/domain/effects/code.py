"""Effects on the branches and the draft pull request that fix one issue. None of them can merge."""

from collections.abc import Collection, Sequence
from typing import Literal, Self

from msgspec.structs import replace

from issuelens.domain.effects.base import NOT_EDITABLE, BaseEffect, permanent, shown_as, worded
from issuelens.domain.refs import IssueRef
from issuelens.domain.text.redaction import redact
from issuelens.domain.text.sanitiser import fenced, sanitise
from issuelens.domain.tracker.files import Commit

PipelineLabel = Literal["copilot-finds", "pending-verification", "sample-verification-added"]
FOUND: PipelineLabel = "copilot-finds"
PENDING: PipelineLabel = "pending-verification"
VERIFIED: PipelineLabel = "sample-verification-added"
PIPELINE_LABELS: dict[PipelineLabel, str] = {
    FOUND: "A fix drafted by IssueLens",
    PENDING: "Its verification has not been published yet",
    VERIFIED: "Its test failed before the fix and passed after it",
}
SKIP_CI = "[skip ci]"
SAMPLE_NOTE = "VERIFICATION.md"


def code_target(issue: IssueRef) -> str:
    return f"{issue.repository}:fix/{issue.number}".lower()


def fix_branch(correlation_id: str) -> str:
    return f"agent/{correlation_id}"


def sample_branch(pull_number: int) -> str:
    return f"verification/pr-{pull_number}"


class OnCode(BaseEffect, frozen=True):
    """The pull request has no number when these are proposed, so they know it by its branch."""

    editable = NOT_EDITABLE
    inverse = permanent
    issue: IssueRef
    correlation_id: str

    @property
    def branch(self) -> str:
        return fix_branch(self.correlation_id)

    @property
    def target(self) -> str:
        return code_target(self.issue)

    @property
    def destination(self) -> str:
        return self.issue.repository


class CreateLabel(OnCode, frozen=True, tag="create_label"):
    kind, limit = "create_label", "label"
    summary = worded("create label {label}")
    label: PipelineLabel


class PushFix(OnCode, frozen=True, tag="push_fix"):
    kind = limit = "code"
    summary = worded("push {branch}")
    commit: Commit
    diff: str

    @property
    def preview(self) -> str:
        return fenced(self.diff, "diff")

    def sanitised(self, secrets: Sequence[str]) -> Self:
        return replace(self, diff=redact(self.diff, secrets))


class OpenDraft(OnCode, frozen=True, tag="open_draft"):
    kind = limit = "code"
    summary = worded("open a draft pull request")
    editable = shown_as(Description="body")
    base: str
    title: str
    body: str

    @property
    def preview(self) -> str:
        return f"{self.title}\n\n{self.body}"

    def sanitised(self, secrets: Sequence[str]) -> Self:
        return replace(self, title=self._safe_title(secrets), body=self._safe_body(secrets))

    def linking_only_to(self, hosts: Collection[str]) -> Self:
        return replace(self, title=self._safe_title(hosts=hosts), body=self._safe_body(hosts=hosts))

    def _safe_title(self, secrets: Sequence[str] = (), hosts: Collection[str] | None = None) -> str:
        return " ".join(sanitise(" ".join(self.title.split()), self.destination, secrets, hosts=hosts).split())

    def _safe_body(self, secrets: Sequence[str] = (), hosts: Collection[str] | None = None) -> str:
        """Sanitises the body, but keeps its first line, which closes the issue when the pull request is merged."""
        closing = f"Fixes #{self.issue.number}\n\n"
        rest = sanitise(self.body.removeprefix(closing), self.destination, secrets, hosts=hosts)
        return closing + rest if self.body.startswith(closing) else rest


class PushSample(OnCode, frozen=True, tag="push_sample"):
    """The base with the new tests and without the fix: the bug, ready to be seen."""

    kind = limit = "code"
    summary = worded("push the verification sample")
    commit: Commit


class LabelDraft(OnCode, frozen=True, tag="label_draft"):
    kind = limit = "label"
    summary = worded("label the draft {label}")
    label: PipelineLabel


class ClearPending(OnCode, frozen=True, tag="clear_pending"):
    kind, limit = "unlabel", "label"
    summary = worded(f"remove {PENDING} from the draft")


CodeEffect = CreateLabel | PushFix | OpenDraft | PushSample | LabelDraft | ClearPending
