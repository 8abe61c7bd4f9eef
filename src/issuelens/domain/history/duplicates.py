"""When one issue may be called a duplicate of another."""

import re
from datetime import timedelta
from typing import Annotated, Literal

from msgspec import Meta, Struct

from issuelens.domain.history.advice import Similar
from issuelens.domain.refs import IssueRef, issues_named_in, same_name
from issuelens.domain.text.citations import issues_cited_in
from issuelens.domain.text.markdown import BARE_ADDRESS
from issuelens.domain.text.signatures import Crash, causes_of, crash_in, is_stock, specific_errors
from issuelens.domain.tracker.issues import GHOST, Issue, Timeline, is_known_maintainer
from issuelens.domain.tracker.label_names import names_a_dismissal

HIGH, MEDIUM, LOW = 90, 70, 50
SUPPORT_KINDS = ("component", "environment", "symptom", "trigger", "link")
_DUPLICATE_LABEL = re.compile(r"(?<![a-z])dup(?:e|licated?)?(?![a-z])", re.I)
_FIXED_BY = re.compile(
    r"(?:^|[.,!] |\b(?:is|was|(?<!not )(?<!n't )(?<!never )been|should (?:now )?be|now) )"
    r"(?:fixed|resolved) (?:in|by|with|via) \S*\d",
    re.I | re.M,
)
_SOON = timedelta(days=1)
_FRAMES_WITHOUT_AN_ERROR = 3
_WORDS_OF_A_REPORT = 7
_ABOUT_A_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\w+")
"""Chinese and Japanese put no spaces between words."""


class MatchClaim(Struct, frozen=True):
    """The case that another issue is the same problem."""

    issue: Annotated[str, Meta(description="As the evidence names it, such as #12.")]
    confidence: Annotated[int, Meta(ge=0, le=100)]
    primary_match: Annotated[str, Meta(max_length=400, description="The same error, frames or steps, if any.")] = ""
    supporting: Annotated[
        tuple[Annotated[str, Meta(extra_json_schema={"enum": list(SUPPORT_KINDS)})], ...],
        Meta(description="Only what the two have in common."),
    ] = ()

    def ref(self, home: str) -> IssueRef | None:
        return next(iter(issues_named_in(f"#{self.issue}" if self.issue.isdigit() else self.issue, home)), None)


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
    """Turns a claim into a match, with its score capped by the evidence, or None if it is too weak.

    With `own_rubric` there is no cap, since the user or policy replaced the thresholds. The caller must confirm a
    "regression" with `was_fixed`.
    """
    other = candidate.issue
    claimed = {each.strip().lower().removeprefix("same ") for each in finding.supporting} - {"link"}
    if _cites(issue, other) or _cites(other, issue):
        claimed.add("link")
    support = tuple(kind for kind in SUPPORT_KINDS if kind in claimed)
    ceiling = 100 if own_rubric else _ceiling(issue, other, finding.primary_match, support)
    if (score := min(finding.confidence, ceiling)) < LOW:
        return None
    relation = _relation(issue, candidate) if score >= MEDIUM else "related"
    return Match(other, relation, score, finding.primary_match, support)


def find_without_model(issue: Issue, candidate: Similar, typed: str = "") -> MatchClaim | None:
    """Similarity alone makes an issue related. A duplicate needs the same error or text, and is never rated High.

    `typed` is the issue's body without its template, where the caller knows that.
    """
    other = candidate.issue
    name = other.ref.seen_from(issue.repository)
    if primary := _primary_match(issue, candidate, typed):
        return MatchClaim(name, MEDIUM + 10, primary, ("component", "symptom"))
    # "Monitor #1" looks like a reference too, so the two must also have some words in common.
    related = candidate.strong or _fail_in_one_place(issue, other) or (candidate.score > 0 and _cites(issue, other))
    return MatchClaim(name, LOW) if related else None


def was_fixed(timeline: Timeline) -> bool:
    """GitHub calls every plain closing "completed", so it takes a commit, a merge or a maintainer who names the fix."""
    closings = [event for event in timeline.events if event.kind == "closed"]
    if not closings:
        return False
    closing = closings[-1]
    said = (
        comment.created_at
        for comment in timeline.comments
        if is_known_maintainer(comment.author, comment.association) and _FIXED_BY.search(comment.body[:300])
    )
    return bool(closing.commit) or any(abs(closing.at - at) <= _SOON for at in [*timeline.merges, *said])


def _ceiling(issue: Issue, other: Issue, primary: str, support: tuple[str, ...]) -> int:
    """The highest score that the stated evidence justifies."""
    ours, theirs = _crash(issue), _crash(other)
    if not primary.strip() or (ours and theirs and not ours.starts_like(theirs)):
        return MEDIUM - 1
    if len(support) >= 3 or (len(support) == 2 and "link" in support):
        return 100
    return HIGH - 1 if len(support) == 2 and not is_stock(primary) else MEDIUM - 1


def _relation(issue: Issue, candidate: Similar) -> Literal["duplicate", "regression", "related"]:
    other = candidate.issue
    circular = candidate.duplicate_of == issue.number and same_name(other.repository, issue.repository)
    if circular or (other.created_at, other.number) >= (issue.created_at, issue.number):
        return "related"
    if other.state == "open":
        return "duplicate"
    dismissed = other.state_reason in ("not_planned", "duplicate") or candidate.duplicate_of
    dismissed = dismissed or any(names_a_dismissal(each) or means_duplicate(each) for each in other.labels)
    return "related" if dismissed else "regression"


def _primary_match(issue: Issue, candidate: Similar, typed: str) -> str:
    other = candidate.issue
    if _is_posted_again(issue, other, typed):
        return "the same text from the same author"
    ours, theirs = _crash(issue), _crash(other)
    if not (ours.has_frames_of(theirs) and ours.has_error_of(theirs) if ours and theirs else candidate.strong):
        return ""
    if _have_other_causes(issue, other):
        return ""
    errors, their_errors = specific_errors(issue.body), specific_errors(other.body)
    if ours and theirs and ours.in_project and theirs.in_project and (ours.error or errors.keys() & their_errors):
        return "the same error in the same stack frames"
    if not (candidate.strong and _titles_agree(issue, other)):
        return ""
    if errors or their_errors:
        return f"the same error: {next(iter(errors.values()))}" if errors.keys() == their_errors.keys() else ""
    deep = all(each and each.in_project and len(each.frames) >= _FRAMES_WITHOUT_AN_ERROR for each in (ours, theirs))
    return "the same stack frames" if deep else ""


def _fail_in_one_place(issue: Issue, other: Issue) -> bool:
    """Whether both crash in the same function. With a generic error message, the callers must match too."""
    ours, theirs = _crash(issue), _crash(other)
    if not (ours and theirs and ours.in_project and ours.starts_like(theirs) and ours.has_error_of(theirs)):
        return False
    if _have_other_causes(issue, other):
        return False
    return bool(ours.error and not is_stock(ours.error)) or ours.has_frames_of(theirs)


def _have_other_causes(issue: Issue, other: Issue) -> bool:
    """Whether two like crashes only show where the program gives up, and lines of their own say why it did.

    A crash with a message of its own and a stack of callers identifies its fault, whatever else the report prints.
    """
    ours, theirs = _crash(issue), _crash(other)
    if not (ours and theirs) or (ours.error and not is_stock(ours.error) and len(ours.frames) > 1):
        return False
    causes, their_causes = causes_of(ours, issue.body), causes_of(theirs, other.body)
    return bool(causes and their_causes) and causes.isdisjoint(their_causes)


def _is_posted_again(issue: Issue, other: Issue, typed: str) -> bool:
    """One person's series of issues may share a body too, so another title needs a body that is a report in itself."""
    if issue.author == GHOST or not same_name(issue.author.login, other.author.login):
        return False
    if _words(issue.body) != _words(other.body):
        return False
    shorter, longer = sorted((_words(issue.title), _words(other.title)), key=len)
    tagged = bool(issue.body.strip()) and longer[1:] == shorter  # a form puts "[Bug]" in front
    if shorter and (shorter == longer or tagged):
        return True
    # A series swaps one name in its title, begins each title alike, or points to the issue that it is a part of.
    swaps_a_name = len(shorter) == len(longer) > 2 and sum(map(str.__ne__, shorter, longer)) == 1
    begin_alike = shorter[:2] == longer[:2] and not set(shorter) <= set(longer)
    points_elsewhere = BARE_ADDRESS.search(typed) or issues_cited_in(typed, issue.repository)
    needed = _WORDS_OF_A_REPORT * (4 if begin_alike or points_elsewhere else 1)
    return not swaps_a_name and len(set(_ABOUT_A_WORD.findall(BARE_ADDRESS.sub("", typed).casefold()))) >= needed


def _crash(issue: Issue) -> Crash | None:
    return crash_in(issue.body, issue.repository)


def _cites(issue: Issue, other: Issue) -> bool:
    if str(other.number) not in issue.text:
        return False
    return any(ref.key == other.ref.key for ref in issues_cited_in(issue.text, issue.repository))


def _titles_agree(issue: Issue, other: Issue) -> bool:
    ours, theirs = ({word for word in _words(each.title) if len(word) > 2} for each in (issue, other))
    return 2 * len(ours & theirs) >= max(min(len(ours), len(theirs)), 1)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
