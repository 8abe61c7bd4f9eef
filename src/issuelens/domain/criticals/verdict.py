"""From the model's findings and the counted signals to the critical issues."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from issuelens.domain.criticals.heat import Activity, Criteria
from issuelens.domain.tracker.issues import Issue

Priority = Literal["High", "Medium", "Low"]
PRIORITIES = get_args(Priority)


class CriticalFinding(Struct, frozen=True, forbid_unknown_fields=True):
    number: int
    kind: Annotated[Literal["blocking", "regression", "hot", "custom"], Meta(description="custom: by given criteria.")]
    priority: Priority
    summary: Annotated[str, Meta(min_length=1, max_length=600, description="The symptom, and why it is critical.")]
    labels: Annotated[tuple[str, ...], Meta(max_length=10, description="To add, if wanted.")] = ()


class BatchVerdict(Struct, frozen=True, forbid_unknown_fields=True):
    critical: Annotated[tuple[CriticalFinding, ...], Meta(max_length=100)] = ()
    excluded: Annotated[tuple[int, ...], Meta(description="Hot issues that the request or policy rules out.")] = ()


class Critical(Struct, frozen=True):
    issue: Issue
    kind: str
    priority: Priority
    summary: str
    labels: tuple[str, ...] = ()


def criticals_among(
    batch: Sequence[Activity], verdict: BatchVerdict, criteria: Criteria, *, customised: bool
) -> list[Critical]:
    """The batch's critical issues.

    Code, not the model, decides which are hot. The model's own criteria and exclusions count only if `customised`,
    which means that the request or the policy gave some.
    """
    findings = {each.number: each for each in verdict.critical}
    judged = {"blocking", "regression", *(["custom"] if customised else [])}
    criticals = []
    for activity in batch:
        issue, finding = activity.issue, findings.get(activity.issue.number)
        is_hot = activity.is_hot(criteria) and not (customised and issue.number in verdict.excluded)
        heat = f"Hot: {'; '.join(activity.signals(criteria))}." if is_hot else ""
        if finding and (is_hot or finding.kind in judged):
            kind = finding.kind if finding.kind in judged else "hot"
            summary = " ".join(f"{finding.summary} {heat}".split())
            criticals.append(Critical(issue, kind, finding.priority, summary, finding.labels))
        elif is_hot:
            criticals.append(Critical(issue, "hot", "Medium", heat))
    return criticals


def most_urgent_first(criticals: Iterable[Critical]) -> list[Critical]:
    def urgency(each: Critical) -> tuple[int, int, int]:
        return PRIORITIES.index(each.priority), -each.issue.thumbs_up - each.issue.comment_count, each.issue.number

    return sorted(criticals, key=urgency)
