"""Counts what one role's run did, keeping none of the text in its events."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, get_args

from msgspec.structs import replace

from issuelens.domain import runs
from issuelens.domain.effects.base import EffectKind, Receipt, WriteOutcome
from issuelens.domain.errors import ErrorType
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import REPOSITORY, has_name
from issuelens.domain.telemetry.records import Relationship, RunError, RunTarget

Numbered = Literal["issue", "pull_request", "work_item"]
"""A work item may be either of the others: GitHub reads both as issues."""
_SUBJECTS: dict[str, Numbered] = {"team-memory": "pull_request", "answer": "work_item"}
_ARGUMENTS: dict[str, Numbered] = {"pull_number": "pull_request", "issue_number": "work_item"}
_NAMED = re.compile(rf"({REPOSITORY})(?:(?:#|:fix/|:workflow/)([0-9]{{1,9}}))?")
_MODEL = re.compile(r"[A-Za-z0-9_.:/@-]{1,100}")
_MESSAGES: dict[ErrorType, str] = {
    "authentication_error": "A credential was missing or turned down.",
    "configuration_error": "A setting or a policy is wrong.",
    "conflict": "The target changed after it was read.",
    "destination_changed": "The wiki's destination changed.",
    "internal_error": "A bug in IssueLens stopped the work.",
    "invalid_input": "The input was not valid.",
    "invalid_response": "A service answered in an unexpected form.",
    "limit_exceeded": "A limit was reached.",
    "not_found": "The target does not exist or cannot be seen.",
    "outcome_unknown": "A write may or may not have happened.",
    "permission_denied": "The operation was not allowed.",
    "publish_rejected": "The push was turned down.",
    "rate_limited": "A rate limit or a cap was reached.",
    "timeout": "The work ran out of time.",
    "transport_error": "A service could not be reached.",
    "upstream_error": "A service reported a failure.",
    "wiki_error": "The wiki could not be used.",
}


@dataclass(frozen=True)
class Operation:
    """Kind and target are None for a stored proposal, whose effects this request never saw."""

    kind: EffectKind | None = None
    target: RunTarget | None = None
    outcome: WriteOutcome | None = None
    cause: str | None = None
    changed: bool = False
    failed: bool = False


@dataclass
class Agent:
    id: str
    role: str
    subject: str
    began: datetime
    ended: datetime
    status: runs.RunStatus = "running"
    usages: list[runs.Usage] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    errors: list[RunError] = field(default_factory=list)
    operations: dict[str, Operation] = field(default_factory=dict)
    sources: tuple[str, ...] | None = None
    """None until it has proposed."""
    repository_ids: dict[str, int] = field(default_factory=dict)
    asked_model: bool = False
    awaits_model: bool = False
    """A call was under way when it ended, and its usage is lost."""
    _model_failed: bool = False
    _looked_up: dict[str, RunTarget] = field(default_factory=dict)
    """By the id of the tool's call."""

    def see(self, event: runs.Event) -> None:
        self.ended = event.at
        match event:
            case runs.Gathered():
                self.asked_model = self.awaits_model = True
            case runs.ModelCalled(usage=usage):
                self.usages.append(usage if _MODEL.fullmatch(usage.model) else replace(usage, model="unknown"))
                self._model_answered(failed=False)
            case runs.ModelFailed(http_status=status):
                self._model_answered(failed=True)
                self._note("model", "upstream_error" if status else "transport_error", http_status=status)
            case runs.ToolStarted(call_id=call_id, arguments=arguments):
                self.counts["tools_started"] += 1
                for name, kind in _ARGUMENTS.items():
                    if target := _target(f"{arguments.get('repository')}#{arguments.get(name)}", "read", kind):
                        self._looked_up[call_id] = target
            case runs.ToolFinished(tool=tool, outcome=outcome, error_type=cause, http_status=status):
                self.awaits_model = True
                self.counts["tools_failed" if cause else "tools_completed"] += 1
                if cause:
                    self._looked_up.pop(event.call_id, None)
                    self._note("tool", cause, tool=tool, tool_outcome=outcome, http_status=status)
            case runs.Proposed(proposal=proposal, repository_ids=ids):
                self.repository_ids = ids
                self._proposed(proposal)
            case runs.Intended(effect_id=effect_id):
                self._receipted(runs.receipts_in([event])[effect_id])
            case runs.Receipted(receipt=receipt):
                self._receipted(receipt)
            case runs.Failed(error_type=cause, http_status=status):
                self._note("agent", cause, http_status=status)
            case runs.Settled(status=status_now):
                self.status = status_now

    def targets(self) -> Iterator[RunTarget | None]:
        numbered = _SUBJECTS.get(self.role, "issue")
        yield _target(self.subject, "attempted", numbered)
        if self.sources:
            yield _target(self.subject, "read", numbered)
            yield from (_target(source, "source") for source in self.sources)
            # A model can put any words into an argument, so a name counts only if that repository was really read.
            yield from (each for each in self._looked_up.values() if has_name(self.sources, each.repository))
        yield from (each.target for each in self.operations.values() if each.changed)

    def failed_writes(self) -> Iterator[RunError]:
        for each in self.operations.values():
            if each.failed:
                cause: Any = each.cause if each.cause in get_args(ErrorType) else "internal_error"
                yield error_record("write", cause, agent_run_id=self.id, tool=each.kind, tool_outcome=each.outcome)

    def _model_answered(self, *, failed: bool) -> None:
        self.counts.update(model_retries=int(self._model_failed), model_failures=int(failed))
        self._model_failed = self.awaits_model = failed

    def _proposed(self, proposal: Proposal) -> None:
        self.sources = proposal.sources
        self.awaits_model = self.awaits_model and (self._model_failed or not self.usages)
        for effect in proposal.effects:
            if effect.kind in ("wiki", "revert_wiki"):
                wiki = (effect.destination or "").lower()
                target: RunTarget | None = RunTarget(
                    repository=wiki, target_kind="wiki", relationship="write_succeeded"
                )
            else:
                target = _target(effect.target, "write_succeeded")
            self.operations[effect.id] = Operation(effect.kind, target)

    def _receipted(self, receipt: Receipt) -> None:
        known = self.operations.get(receipt.effect_id, Operation())
        changed = known.changed or (receipt.outcome == "completed" and receipt.changed)
        self.operations[receipt.effect_id] = Operation(
            known.kind, known.target, receipt.outcome, receipt.cause, changed, receipt.failed
        )

    def _note(self, stage: str, cause: ErrorType, **details: Any) -> None:
        self.errors.append(error_record(stage, cause, agent_run_id=self.id, **details))


def error_record(stage: Any, cause: ErrorType, **details: Any) -> RunError:
    return RunError(stage=stage, error_type=cause, error_message=_MESSAGES[cause], **details)


def _target(name: str, relationship: Relationship, numbered: Numbered = "issue") -> RunTarget | None:
    if not (named := _NAMED.fullmatch(name.lower())):
        return None
    if named[2]:
        return RunTarget(repository=named[1], target_kind=numbered, number=int(named[2]), relationship=relationship)
    return RunTarget(repository=named[1], target_kind="repository", relationship=relationship)
