"""What triage would write on a fresh issue with no model, no rules and no owner files. The backtest scores this."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.history.advice import Advice, Similar
from issuelens.domain.history.backtest import Case, Prediction, Writes
from issuelens.domain.history.options import OptionCustoms
from issuelens.domain.policy import Config
from issuelens.domain.requester import UNATTENDED
from issuelens.domain.text.signatures import crash_in
from issuelens.domain.tracker.fields import IssueField, Option, field_and_option, option_name
from issuelens.domain.tracker.issues import Issue, Label, Timeline
from issuelens.domain.triage.comment import matches_to_name
from issuelens.domain.triage.customs import Customs
from issuelens.domain.triage.decision import choose_labels, choose_matches, rank_assignees
from issuelens.domain.triage.options import choose_options
from issuelens.domain.triage.verdict import TriageEvidence, verdict_from_history


def replayed_writes(cases: Sequence[Case], config: Config) -> Iterator[Writes]:
    """For each case of a replay."""
    by_number = {precedent.issue.number: precedent for precedent, _ in cases}
    for precedent, prediction in cases:
        issue = precedent.as_filed
        if config.reason_to_leave(issue):
            yield Writes()
            continue
        # Only a shared crash can make a weak match worth naming. Skipping the others spares most of the time.
        crashed = crash_in(issue.body, issue.repository) is not None
        similar = tuple(
            Similar(
                by_number[each.number].as_of(issue.created_at).issue, each.score, (), each.strong, each.duplicate_of
            )
            for each in prediction.similar
            if each.strong or crashed
        )
        yield _would_write(issue, prediction, similar, config)


def _would_write(issue: Issue, prediction: Prediction, similar: tuple[Similar, ...], config: Config) -> Writes:
    """By the rules that triage itself applies. It assumes that the labels exist and the people can be assigned."""
    known = tuple(Label(each.name) for each in prediction.labels)
    options = tuple(each.name for each in prediction.options)
    fields = tuple(IssueField(field, (Option(option),)) for field, option in map(field_and_option, options))
    # The question is what to turn on, so what policy has turned off is tried too.
    state = IssueState(issue, Timeline(), known, replace(config.limits, disable=()), None, fields=fields)
    customs = Customs(groups=config.exclusive_labels, options=OptionCustoms(options))
    advice = Advice(similar, prediction.labels, prediction.owners)
    evidence = TriageEvidence(
        state=state, advice=advice, options=prediction.options, customs=customs, candidates=similar
    )
    verdict = verdict_from_history(evidence)
    matches, _ = choose_matches(verdict, evidence, own_rubric=False)
    labels, _ = choose_labels(issue.ref, verdict.labels, state, UNATTENDED, matches, customs)
    chosen, _ = choose_options(issue.ref, verdict.fields, evidence, ("type", "field"), UNATTENDED)
    assignees, _ = rank_assignees(issue.ref, verdict.assignees, evidence, UNATTENDED)
    return Writes(
        tuple(each.label for each in labels),
        tuple(each.login for each in assignees[:1]),
        tuple(matches_to_name(matches, state)),
        tuple(option_name(each.field_name, each.option) for each in chosen),
        next((each.name for each in prediction.owners if each.held_back), ""),
    )
