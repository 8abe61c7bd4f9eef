"""Open issues on which the project asked for facts, and nobody answered."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from issuelens.domain.attention.report import Entry, duration
from issuelens.domain.attention.turns import whose_turn
from issuelens.domain.history.mirror import Thread
from issuelens.domain.history.threads import sentences_of
from issuelens.domain.policy import FollowUp
from issuelens.domain.refs import has_name
from issuelens.domain.sweep.findings import Finding, quoted
from issuelens.domain.sweep.fixed import link_to
from issuelens.domain.tracker.issues import Issue

_REQUEST = re.compile(r"\?|\bplease\b", re.I)
# An unanswered "Would you like to send a patch?" says nothing against the report.
_FOR_FACTS = re.compile(
    r"\b(?:versions?|releases?|repro\w*|logs?|steps|details?|info\w*|examples?|samples?|test ?case|output|screenshots?"
    r"|\w*trace\w*|config\w*|errors?|os|system|platform|browser|still|happens?|occurs?|tr(?:y|ied)|attach|provide|share"
    r"|clarify|elaborate|confirm)\b",
    re.I,
)


def abandoned(repository: str, threads: Sequence[Thread], policy: FollowUp, at: datetime) -> Iterator[Finding]:
    by_number = {each.issue.number: each for each in threads}
    for entry in whose_turn(repository, threads, at, policy.label).waiting_on_reporter:
        if finding := _finding(by_number[entry.number], entry, policy, at):
            yield finding


def _finding(thread: Thread, entry: Entry, policy: FollowUp, at: datetime) -> Finding | None:
    issue = thread.issue
    said = [each for each in thread.remarks if each.by_person and each.created_at >= entry.since]
    since = said[-1].created_at if said else entry.since
    if at - since < timedelta(days=policy.propose_closing_after_days):
        return None
    if not all(each.by_maintainer for each in said):
        return None
    if policy.label and has_name(issue.labels, policy.label):
        return Finding.about(issue, "abandoned", unanswered_label(issue, policy.label, at - since), asked_at=since)
    sentences = sentences_of(said[-1].text) if said else []
    if not (questions := [each for each in sentences if _REQUEST.search(each) and _FOR_FACTS.search(each)]):
        return None
    why = f"{said[-1].author.login} asked {quoted(questions[0])} {duration(at - since)} ago, and nobody has answered."
    return Finding.about(issue, "abandoned", why, asked_at=since, evidence_url=link_to(said[-1], thread))


def unanswered_label(issue: Issue, label: str, waited: timedelta) -> str:
    return f"It has been labelled {label} for {duration(waited)}, and {issue.author.login} has not replied."
