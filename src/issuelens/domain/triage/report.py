"""Triage's findings for programs and for the maintainer who asked."""

from collections.abc import Sequence

from msgspec import Struct

from issuelens.domain.history.advice import Suggestion
from issuelens.domain.history.duplicates import Match
from issuelens.domain.tracker.issues import Issue
from issuelens.domain.triage.concerns import Concern
from issuelens.domain.triage.verdict import TriageEvidence

_CLOSEST = 3
_RECOMMENDATIONS = {
    "duplicate": "Consider closing as a duplicate",
    "regression": "Possible regression: it was closed as fixed",
    "related": "Related; keep both",
}


class IssueLink(Struct, frozen=True):
    number: int
    url: str
    title: str


class DuplicateEntry(Struct, frozen=True, rename="camel"):
    repository: str
    number: int
    url: str
    title: str
    confidence: str
    confidence_score: int
    primary_match: str
    supporting_evidence: tuple[str, ...]
    recommendation: str


class DuplicatesReport(Struct, frozen=True, rename="camel", omit_defaults=True):
    target_issue: IssueLink
    candidates_analyzed: int
    duplicates_found: int
    potential_duplicates: tuple[DuplicateEntry, ...]
    possibly_related: tuple[DuplicateEntry, ...]
    repositories_not_searched: tuple[str, ...]
    error: str | None = None


class SimilarEntry(Struct, frozen=True):
    issue: str
    url: str
    title: str
    state: str
    excerpt: str
    score: float
    reasons: tuple[str, ...]


class TriageReport(Struct, frozen=True):
    excerpt: str
    duplicates: DuplicatesReport
    similar: tuple[SimilarEntry, ...]
    """The closest few, for a maintainer to judge, and any other that was matched."""
    labels: tuple[Suggestion, ...]
    owners: tuple[Suggestion, ...]
    stopped: tuple[str, ...] = ()
    """The capabilities that were left out because their policy is invalid."""
    concern: Concern | None = None
    """Why nothing was said about the issue in public."""
    fields: tuple[Suggestion, ...] = ()
    """History's guesses at the type and the fields, named like "Type → Bug"."""
    plan_wanted: bool = False
    """Someone asked for a plan, and the issue is neither a duplicate nor a concern. After an event, one follows."""


def triage_report(evidence: TriageEvidence, matches: Sequence[Match]) -> TriageReport:
    issue = evidence.state.issue
    duplicates = tuple(_entry(match) for match in matches if match.relation == "duplicate")
    found = DuplicatesReport(
        IssueLink(issue.number, issue.url, issue.title),
        len(evidence.candidates),
        len(duplicates),
        duplicates,
        tuple(_entry(match) for match in matches if match.relation != "duplicate"),
        evidence.not_searched,
        evidence.stopped.get("duplicate_detection"),
    )
    similar = tuple(
        SimilarEntry(str(it.ref), it.url, it.title, it.state, excerpt(it, 600), round(each.score, 3), each.reasons)
        for place, each in enumerate(evidence.candidates)
        for it in [each.issue]
        if place < _CLOSEST or any(match.issue.ref == it.ref for match in matches)
    )
    labels, owners = evidence.advice.labels[:8], evidence.advice.owners[:3]
    return TriageReport(
        excerpt(issue), found, similar, labels, owners, tuple(sorted(evidence.stopped)), fields=evidence.options
    )


def excerpt(issue: Issue, length: int = 2000) -> str:
    return issue.body[:length] + " …" * (len(issue.body) > length)


def describe_matches(matches: Sequence[Match], evidence: TriageEvidence, *, asked: bool) -> str:
    """`asked` says that someone wants to know about duplicates, and so also that there are none.

    The closest issues may be listed below this, and neither history nor a model rules them out for certain.
    """
    if "duplicate_detection" in evidence.stopped:
        return "Duplicates were not looked for."
    repository = evidence.state.issue.repository
    # A terminal shows this Markdown as it is, above a list in which "-" marks a refusal.
    lines = [
        f"* {match.issue.ref.seen_from(repository)} {match.issue.title}: {match.relation}"
        + (f" ({why})" if (why := match.primary_match or "; ".join(match.supporting)) else "")
        for match in matches
    ]
    if lines or not asked:
        return "\n".join(lines)
    if evidence.candidates:
        return "None of the closest issues is clearly the same problem."
    return "No duplicate was found."


def _entry(match: Match) -> DuplicateEntry:
    issue = match.issue
    return DuplicateEntry(
        issue.repository,
        issue.number,
        issue.url,
        issue.title,
        match.confidence,
        match.score,
        match.primary_match,
        match.supporting,
        _RECOMMENDATIONS[match.relation],
    )
