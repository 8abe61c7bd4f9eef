"""What triage would write on a fresh issue with no model, no policy and no owner files. The backtest scores this."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from issuelens.domain.grants import Requester
from issuelens.domain.history.advice import Advice, Similar
from issuelens.domain.history.backtest import Case
from issuelens.domain.history.duplicates import Match
from issuelens.domain.issue_rules import IssueState
from issuelens.domain.policy import Limits
from issuelens.domain.text.signatures import crash_in
from issuelens.domain.tracker.issues import Issue, Label, Timeline
from issuelens.domain.triage.comment import matches_to_name
from issuelens.domain.triage.decision import choose_labels, choose_matches, rank_assignees
from issuelens.domain.triage.verdict import TriageEvidence, verdict_from_history

_UNATTENDED = Requester("event")


class Writes(Struct, frozen=True, gc=False):
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    shown: tuple[Match, ...] = ()
    """The issues that the comment names to the reporter."""


def replayed_writes(cases: Sequence[Case]) -> Iterator[Writes]:
    """For each case of a replay."""
    by_number = {precedent.issue.number: precedent for precedent, _ in cases}
    for precedent, prediction in cases:
        issue = precedent.as_filed
        # Only a shared crash can make a weak match worth naming. Skipping the others spares most of the time.
        crashed = crash_in(issue.body, issue.repository) is not None
        similar = tuple(
            Similar(
                by_number[each.number].as_of(issue.created_at).issue, each.score, (), each.strong, each.duplicate_of
            )
            for each in prediction.similar
            if each.strong or crashed
        )
        yield would_write(issue, Advice(similar, prediction.labels, prediction.owners))


def would_write(issue: Issue, advice: Advice) -> Writes:
    """By the rules that triage itself applies. It assumes that the labels exist and the people can be assigned."""
    state = IssueState(issue, Timeline(), tuple(Label(each.name) for each in advice.labels), Limits(), None)
    evidence = TriageEvidence(state=state, advice=advice, candidates=advice.similar)
    verdict = verdict_from_history(evidence)
    matches, _ = choose_matches(verdict, evidence, own_rubric=False)
    labels, _ = choose_labels(issue.ref, verdict.labels, state, _UNATTENDED, matches)
    assignees, _ = rank_assignees(issue.ref, verdict.assignees, evidence, _UNATTENDED)
    return Writes(
        tuple(each.label for each in labels),
        tuple(each.login for each in assignees[:1]),
        tuple(matches_to_name(matches, state)),
    )
