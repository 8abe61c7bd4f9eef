"""The choices of people and labels that take more than the verdict: GitHub's word on access, or the settings."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from issuelens.application.context import Context
from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.effects.issue import Assign
from issuelens.domain.proposals import Refusal
from issuelens.domain.refs import IssueRef, has_name
from issuelens.domain.triage.decision import choose_labels, rank_assignees
from issuelens.domain.triage.verdict import Choice, TriageEvidence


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
        if await context.tracker.is_assignable(ref.repository, effect.login):
            chosen.append(effect)
        else:
            context.decline([Refusal(effect.summary, "they cannot be assigned in this repository")])
    return chosen


async def suggested_for_review(
    context: Context, ref: IssueRef, evidence: TriageEvidence, kinds: Collection[EffectKind], sure: Sequence[Effect]
) -> list[Effect]:
    """Where a maintainer reviews each write anyway, history's best guesses are put to them beside the `sure` ones."""
    if context.options.without_inbox:
        return []
    state, advice = evidence.state, evidence.advice
    reviewed = [kind for kind in kinds if context.options.review or kind in state.limits.review]
    guesses: list[Effect] = []
    if "label" in reviewed:
        choices = [Choice(each.name, each.reason) for each in advice.labels if each.likely or each.sure]
        guesses += choose_labels(ref, choices, state, context.grant.requester, customs=evidence.customs)[0]
    if "assign" in reviewed and not any(isinstance(each, Assign) for each in sure):
        choices = [Choice(each.name, each.reason) for each in advice.owners[:1] if each.likely]
        guesses += await choose_assignees(context, ref, choices, evidence)
    known = {each.id for each in sure}
    new = (each for each in guesses if each.id not in known)
    return [replace(each, for_review=True, reason=f"only suggested: {each.reason}") for each in new]
