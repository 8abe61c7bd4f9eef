"""What became of each pull request. An edit counts as published only once its commit has a receipt."""

from collections.abc import Collection, Sequence
from typing import Any, Literal

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from issuelens.domain.effects.base import Receipt
from issuelens.domain.team_memory.requests import MemoryRequest
from issuelens.domain.text.wording import shortened

Status = Literal["edited", "updated", "no-change", "needs-review", "failed"]
COMPLETE = {"updated", "no-change"}
_MAX_REASON = 512
_MAX_SUMMARY = 4096


class PullResult(Struct, frozen=True):
    """`edited` means proposed and not yet published. A request in words has no pull request."""

    pull_number: int | None
    merge_commit_sha: str
    status: Status
    reason: str

    def __str__(self) -> str:
        return f"{f'#{self.pull_number} ' if self.pull_number else ''}{self.status}: {self.reason}"


class MemoryReport(Struct, frozen=True):
    findings: tuple[PullResult, ...]
    wiki_repository: str | None = None
    wiki_sha: str | None = None

    def __str__(self) -> str:
        published = any(each.status == "updated" for each in self.findings)
        ending = [f"\nThe wiki of {self.wiki_repository} is now at {self.wiki_sha}."] * published
        return "\n".join([*(f"- {each}" for each in self.findings), *ending])

    @classmethod
    def of_failure(cls, request: MemoryRequest, status: Status, reason: str) -> "MemoryReport":
        findings = [PullResult(each.pull_number, each.merge_commit_sha, status, reason) for each in request.pulls]
        return cls(tuple(findings or [PullResult(None, "", status, reason)]))


def settled(report: MemoryReport, receipt: Receipt | None) -> MemoryReport:
    """The report once its one commit has been tried. No receipt means that the grant did not allow it."""
    status: Status
    if receipt and receipt.outcome == "completed":
        status = "updated" if receipt.changed else "no-change"
        findings = [replace(each, status=status) if each.status == "edited" else each for each in report.findings]
        return replace(report, findings=tuple(findings), wiki_sha=receipt.result["sha"])
    status = "failed" if receipt and receipt.failed and receipt.cause != "destination_changed" else "needs-review"
    verdict = "may or may not have been" if receipt and receipt.outcome == "unknown" else "was not"
    reason = f"The edit {verdict} published: {receipt.message if receipt else 'this request may not write'}"
    findings, after_an_edit = [], False
    for each in report.findings:
        after_an_edit |= each.status == "edited"
        # A later pull request may have needed no change only because of an edit that never landed.
        undone = after_an_edit and each.status in ("edited", "no-change")
        findings.append(replace(each, status=status, reason=reason) if undone else each)
    return replace(report, findings=tuple(findings))


def workflow_result(request: MemoryRequest, report: MemoryReport) -> dict[str, Any]:
    """The JSON that the action checks."""
    statuses = {each.status for each in report.findings}
    any_complete = bool(statuses & COMPLETE)
    result = {
        "status": overall_status(statuses),
        "source_repository": request.repository,
        "wiki_repository": report.wiki_repository if any_complete else None,
        "wiki_sha": report.wiki_sha if any_complete else None,
        "reason": _one_line(_summary(report.findings), _MAX_SUMMARY),
    }
    if not request.is_batch:
        [only] = report.findings
        return result | {"pull_number": only.pull_number, "merge_commit_sha": only.merge_commit_sha}
    results = [
        replace(each, reason=_one_line(each.reason, _MAX_REASON)) for each in report.findings if each.pull_number
    ]
    return result | {
        "push_before": request.push_before,
        "push_after": request.push_after,
        "results": to_builtins(results),
    }


def overall_status(statuses: Collection[Status]) -> str:
    if COMPLETE.issuperset(statuses):
        return "updated" if "updated" in statuses else "no-change"
    if not COMPLETE.isdisjoint(statuses):
        return "partial"
    return "failed" if "failed" in statuses else "needs-review"


def _summary(findings: Sequence[PullResult]) -> str:
    if len({each.reason for each in findings}) == 1:
        return findings[0].reason
    statuses = [each.status for each in findings]
    return ", ".join(f"{statuses.count(each)} {each}" for each in dict.fromkeys(statuses)) + "."


def _one_line(text: str, limit: int) -> str:
    return shortened(" ".join(text.split()) or "No reason was given.", limit)
