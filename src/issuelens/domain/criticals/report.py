"""The report of a scan. Other programs parse it, so its shape is fixed."""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from issuelens.domain.criticals.heat import Criteria
from issuelens.domain.criticals.verdict import Critical
from issuelens.domain.text.wording import counted
from issuelens.domain.tracker.issues import Issue

INCOMPLETE = "This scan is incomplete:"


class ListedIssue(Struct, frozen=True, rename="camel"):
    issue_number: int
    url: str
    title: str


class CriticalIssue(ListedIssue, frozen=True):
    summary: str
    labels: str
    """The priority, then the issue's labels."""

    @property
    def priority(self) -> str:
        """The report's fixed shape has no field of its own for it."""
        return self.labels.partition(",")[0]


class CriticalsReport(Struct, frozen=True, rename="camel"):
    title: str
    time_frame: str
    total_issues: int
    critical_issues: int
    overall_summary: str
    critical_issues_summary: tuple[CriticalIssue, ...]
    all_issues: tuple[ListedIssue, ...]


def criticals_report(
    repository: str, criteria: Criteria, issues: Sequence[Issue], criticals: Sequence[Critical], caveats: Sequence[str]
) -> CriticalsReport:
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(each.kind for each in criticals).items())
    scanned = counted(len(issues), "issue" if criteria.include_closed else "open issue")
    total = f"{len(criticals):,} critical among {scanned} updated in the {criteria.time_frame.lower()}"
    entries = (
        CriticalIssue(it.number, it.url, it.title, each.summary, ", ".join([each.priority, *it.labels]))
        for each in criticals
        for it in [each.issue]
    )
    return CriticalsReport(
        f"Critical issues in {repository}",
        criteria.time_frame,
        len(issues),
        len(criticals),
        " ".join([f"{total}: {kinds}." if kinds else f"{total}.", *caveats]),
        tuple(entries),
        tuple(ListedIssue(each.number, each.url, each.title) for each in issues),
    )


def criticals_prose(report: CriticalsReport) -> str:
    lines = [
        f"- #{each.issue_number} {each.title} ({each.labels}): {each.summary}"
        for each in report.critical_issues_summary
    ]
    return "\n\n".join(filter(None, [report.overall_summary, "\n".join(lines)]))


def criticals_answer(report: CriticalsReport) -> str:
    return f"{criticals_prose(report)}\n\n{msgspec.json.encode(report).decode()}"
