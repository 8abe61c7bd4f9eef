"""The one comment that triage leaves for the reporter, and whether to post it, edit it or keep quiet."""

import re
from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace

from issuelens.domain.effects.issue import EditComment, PostComment
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.history.duplicates import HIGH, Match
from issuelens.domain.refs import IssueRef
from issuelens.domain.stamps import OurComment, Stamp
from issuelens.domain.text.citations import issues_cited_in
from issuelens.domain.text.digests import digest
from issuelens.domain.triage.verdict import TriageVerdict

TRIAGE_RESULT = "triage-result"
_MAX_MATCHES = 3
_COMMENTS_READ = 20
_NOTHING_TO_ADD = "I looked at this issue and have nothing to add."


def triage_comment(
    ref: IssueRef, verdict: TriageVerdict, matches: Sequence[Match], state: IssueState, command: str = ""
) -> PostComment | EditComment | None:
    matches = matches_to_name(matches, state)
    parts = [verdict.analysis, *_name_matches(matches, state.issue.repository), verdict.workaround, verdict.question]
    text = "\n\n".join(part.strip() for part in parts if part.strip())
    stamp = Stamp(
        TRIAGE_RESULT,
        basis=state.what_people_said(),
        command=command,
        originals=tuple(match.issue.ref.key for match in matches if match.relation != "related"),
        points=tuple(
            digest(*re.findall(r"\w+", each.lower())) for each in (verdict.workaround, verdict.question) if each
        ),
    )
    earlier = state.ours(TRIAGE_RESULT)
    if command:
        return PostComment(ref, text or _NOTHING_TO_ADD, stamp, reason="a maintainer asked")
    if not text or state.had_deleted(TRIAGE_RESULT) or any(each.stamp.undone for each in earlier[-1:]):
        return None
    if not earlier:
        return PostComment(ref, text, stamp, reason="first reply to the reporter")
    return _follow_up(ref, text, stamp, earlier)


def matches_to_name(matches: Sequence[Match], state: IssueState) -> list[Match]:
    """Leaves out issues that people linked before we first commented, unless one is surely the original."""
    ours = {each.comment.id for each in state.ours()}
    before_us = takewhile(lambda comment: comment.id not in ours, state.timeline.comments[:_COMMENTS_READ])
    texts = [state.issue.text, *(comment.body for comment in before_us)] if matches else []
    told = {ref.key for text in texts for ref in issues_cited_in(text, state.issue.repository)}
    return [
        each
        for each in matches
        if each.issue.ref.key not in told or (each.relation == "duplicate" and each.score >= HIGH)
    ][:_MAX_MATCHES]


def _follow_up(
    ref: IssueRef, text: str, stamp: Stamp, earlier: Sequence[OurComment]
) -> PostComment | EditComment | None:
    last = earlier[-1]
    if set(stamp.originals) - {original for each in earlier for original in each.stamp.originals}:
        return PostComment(ref, text, stamp, reason="a new duplicate was found")
    if stamp.basis == last.stamp.basis:
        return None  # nobody has said anything since, so this is only another wording
    if set(stamp.points) - {point for each in earlier for point in each.stamp.points}:
        return PostComment(ref, text, stamp, reason="there is a new question or workaround")
    if not last.is_ours_to_edit or text == last.text:
        return None
    # The edit keeps the record of what was claimed, which a later 👎 or reopening refers to.
    originals = tuple(dict.fromkeys([*last.stamp.originals, *stamp.originals]))
    stamp = replace(stamp, command=last.stamp.command, originals=originals)
    return EditComment(ref, text, stamp, last.comment.id, last.text, reason="the issue has changed")


def _name_matches(matches: Sequence[Match], repository: str) -> list[str]:
    # Never the words "Duplicate of #N": GitHub takes those as a maintainer's ruling.
    leads = {
        "duplicate": "This looks like the same problem as:",
        "regression": "This may be a regression of an issue that was closed as fixed:",
        "related": "These may be related:",
    }
    paragraphs = []
    for relation, lead in leads.items():
        # GitHub shows the title and state of a reference that stands alone in a list.
        if items := [f"- {each.issue.ref.seen_from(repository)}" for each in matches if each.relation == relation]:
            paragraphs.append("\n".join([lead, *items]))
    return paragraphs
