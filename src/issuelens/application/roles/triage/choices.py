"""Chooses assignees and history's guesses. Unlike the rules in `domain/`, these need GitHub or the options."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from msgspec.structs import replace

from issuelens.application.concurrency import all_of
from issuelens.application.context import Context
from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.effects.issue import Assign, OnIssue
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.errors import IssueLensError
from issuelens.domain.proposals import Refusal
from issuelens.domain.refs import IssueRef, has_name
from issuelens.domain.tracker.fields import TYPE, field_and_option
from issuelens.domain.tracker.suggestions import confidence_of
from issuelens.domain.triage.decision import choose_labels, rank_assignees
from issuelens.domain.triage.options import choose_options
from issuelens.domain.triage.verdict import Choice, TriageEvidence


async def check_likely_owners(context: Context, ref: IssueRef, evidence: TriageEvidence) -> None:
    """Checks the likeliest assignees while the model is deciding, which saves a round trip afterwards."""
    if not evidence.state.issue.assignees:
        likely = {*(each.login for each in evidence.owners[:1]), *(each.name for each in evidence.advice.owners[:1])}
        with suppress(IssueLensError):  # whoever is chosen is then checked afterwards
            await all_of(context.is_assignable(ref.repository, login) for login in likely)


async def choose_assignees(
    context: Context, ref: IssueRef, choices: Sequence[Choice], evidence: TriageEvidence
) -> list[Assign]:
    """Those whom the maintainer named, or else the best one who still has access."""
    requester = context.grant.requester
    ranked, refusals = rank_assignees(ref, choices, evidence, requester)
    context.decline(refusals)
    chosen: list[Assign] = []
    asked = [each.name.removeprefix("@") for each in choices if each.was_asked_for(requester)]
    for effect in sorted(ranked, key=lambda each: not has_name(asked, each.login)):
        if chosen and not has_name(asked, effect.login):
            break
        if await context.is_assignable(ref.repository, effect.login):
            chosen.append(effect)
        else:
            context.decline([Refusal(effect.summary, "they cannot be assigned in this repository")])
    return chosen


async def guesses_of_history(
    context: Context, ref: IssueRef, evidence: TriageEvidence, kinds: Collection[EffectKind], sure: Sequence[Effect]
) -> list[Effect]:
    """History's likely picks that are not among the `sure` ones. They are written only if a maintainer approves."""
    state, advice = evidence.state, evidence.advice
    guesses: list[Effect] = []
    if "label" in kinds:
        choices = [Choice(each.name, each.reason) for each in advice.labels if each.likely or each.sure]
        guesses += choose_labels(ref, choices, state, context.grant.requester, customs=evidence.customs)[0]
    if "assign" in kinds and not any(isinstance(each, Assign) for each in sure):
        choices = [Choice(each.name, each.reason) for each in advice.owners[:1] if each.likely]
        guesses += await choose_assignees(context, ref, choices, evidence)
    choices = [Choice(each.name, each.reason) for each in evidence.options if each.likely or each.sure]
    guesses += choose_options(ref, choices, evidence, kinds, context.grant.requester)[0]
    known = {each.id for each in sure}
    new = (each for each in guesses if each.id not in known)
    return [replace(each, for_review=True, reason=f"only suggested: {each.reason}") for each in new]


def is_put_to_review(context: Context, state: IssueState, guess: Effect) -> bool:
    """Whether there is a place to hold a guess: as a suggestion, in a runner's summary, or in review."""
    options = context.options
    return state.suggestions is not None or options.review or options.without_inbox or state.limits.reviews(guess.limit)


def with_confidence(effects: Sequence[Effect], evidence: TriageEvidence) -> list[Effect]:
    """Adds history's confidence to the effects that may become suggestions. The others are sent as "medium"."""
    advice, state = evidence.advice, evidence.state
    odds = {("add_label", each.name): each for each in advice.labels}
    odds |= {("add_assignee", each.name): each for each in advice.owners}
    for each in evidence.options:
        field, option = field_and_option(each.name)
        odds["set_type" if field == TYPE else "add_field", option] = each

    def rated(effect: Effect) -> Effect:
        change = effect.change(state) if isinstance(effect, OnIssue) and state.suggestions is not None else None
        if change and (guess := odds.get((change.action, change.name))) and (guess.likely or guess.sure):
            return replace(effect, confidence=confidence_of(guess.probability) if guess.calibrated else "low")
        return effect

    return list(map(rated, effects))
