"""When one issue may be called a duplicate of another."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from issuelens.domain.history.advice import Similar
from issuelens.domain.refs import issues_named_in, same_name
from issuelens.domain.text.signatures import error_lines, top_frames
from issuelens.domain.tracker.issues import Issue

HIGH, MEDIUM, LOW = 90, 70, 50
_GENERIC_ERROR = re.compile(
    r"time.?out|timed out|out.?of.?memory|\boom\b|null.?pointer|segmentation|overflow|refused|unexpected panic", re.I
)
_ABANDONED = re.compile(r"\b(?:stale|wontfix|won't fix|invalid|inactive|not planned)\b", re.I)
_DUPLICATE_LABEL = re.compile(r"(?<![a-z])dup(?:e|licated?)?(?![a-z])", re.I)
_SPECIFIC_ERROR_WORDS = 5


class MatchClaim(Struct, frozen=True):
    """The case that another issue is the same problem."""

    issue: Annotated[str, Meta(description="As the evidence names it, such as #12.")]
    confidence: Annotated[int, Meta(ge=0, le=100)]
    primary_match: Annotated[str, Meta(description="The identical error, top frames or steps; else empty.")] = ""
    supporting: Annotated[
        tuple[str, ...], Meta(description="One entry for each of: component, environment, symptom, trigger, link.")
    ] = ()


class Match(Struct, frozen=True):
    issue: Issue
    relation: Literal["duplicate", "regression", "related"]
    score: int
    primary_match: str = ""
    supporting: tuple[str, ...] = ()

    @property
    def confidence(self) -> str:
        return "High" if self.score >= HIGH else "Medium" if self.score >= MEDIUM else "Low"


def means_duplicate(label: str) -> bool:
    return bool(_DUPLICATE_LABEL.search(label))


def judge(issue: Issue, candidate: Similar, finding: MatchClaim, *, own_rubric: bool = False) -> Match | None:
    """`own_rubric` says that the user or policy replaced the thresholds, which only a model can read."""
    score = finding.confidence if own_rubric else min(finding.confidence, _ceiling(issue, candidate.issue, finding))
    if score < LOW:
        return None
    relation = _relation(issue, candidate) if score >= MEDIUM else "related"
    return Match(candidate.issue, relation, score, finding.primary_match, finding.supporting)


def find_without_model(issue: Issue, candidate: Similar) -> MatchClaim | None:
    """Similarity alone makes an issue related. More takes an identical signature, and is never High."""
    other = candidate.issue
    name = other.ref.seen_from(issue.repository)
    linked = _refers_to(issue, other)
    primary, same_trace = _shared_signature(issue, other)
    if not (candidate.strong or linked or same_trace):
        return None
    if not (primary and candidate.strong):
        return MatchClaim(name, MEDIUM - 1, primary) if same_trace else MatchClaim(name, LOW, "", candidate.reasons)
    supporting = ["much the same description"]
    supporting += ["the same error in those frames"] * same_trace
    supporting += ["much the same title"] * _titles_agree(issue, other)
    supporting += ["the report refers to it"] * linked
    return MatchClaim(name, min(MEDIUM + 5 * len(supporting), HIGH - 1), primary, tuple(supporting))


def _ceiling(issue: Issue, other: Issue, finding: MatchClaim) -> int:
    """The most that the stated evidence can bear."""
    support = len(set(finding.supporting))
    if not finding.primary_match.strip():
        return MEDIUM - 1
    if support >= 3 or (support and _refers_to(issue, other)):
        return 100
    return HIGH - 1 if support == 2 and not _GENERIC_ERROR.search(finding.primary_match) else MEDIUM - 1


def _relation(issue: Issue, candidate: Similar) -> Literal["duplicate", "regression", "related"]:
    other = candidate.issue
    circular = candidate.duplicate_of == issue.number and same_name(other.repository, issue.repository)
    if circular or (other.created_at, other.number) >= (issue.created_at, issue.number):
        return "related"
    if other.state == "open":
        return "duplicate"
    abandoned = other.state_reason in ("not_planned", "duplicate") or any(map(_ABANDONED.search, other.labels))
    return "related" if abandoned or candidate.duplicate_of else "regression"


def _refers_to(issue: Issue, other: Issue) -> bool:
    return any(ref.key == other.ref.key for ref in issues_named_in(issue.text, issue.repository))


def _shared_signature(issue: Issue, other: Issue) -> tuple[str, bool]:
    """The primary match, if there is one, and whether both an error and its frames are the same."""
    ours, theirs = error_lines(issue.body), error_lines(other.body)
    if ours.keys() != theirs.keys():
        return "", False
    frames = top_frames(issue.body)
    if len(frames) == 3 and frames == top_frames(other.body):
        return "the same top three stack frames", any(not _GENERIC_ERROR.search(line) for line in ours.values())
    specific = (line for key, line in ours.items() if len(key.split()) >= _SPECIFIC_ERROR_WORDS)
    return next((f"the same error: {line}" for line in specific), ""), False


def _titles_agree(issue: Issue, other: Issue) -> bool:
    ours, theirs = (set(re.findall(r"\w{3,}", each.title.lower())) for each in (issue, other))
    return 2 * len(ours & theirs) >= max(min(len(ours), len(theirs)), 1)
