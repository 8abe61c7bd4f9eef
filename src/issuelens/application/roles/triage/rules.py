"""Policy's rules, which triage follows before it asks history or the model."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from issuelens.application.context import Context
from issuelens.application.roles.triage.choices import choose_assignees
from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.effects.issue import AddLabel, Assign, PostComment, SetType
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.policy.rule import Outcome, Rule
from issuelens.domain.proposals import Refusal
from issuelens.domain.refs import IssueRef
from issuelens.domain.requester import UNATTENDED
from issuelens.domain.rules.matching import Facts
from issuelens.domain.stamps import Stamp, text_digest
from issuelens.domain.tracker.fields import TYPE
from issuelens.domain.tracker.issues import IssueEvent
from issuelens.domain.triage.decision import choose_labels
from issuelens.domain.triage.owners import Owner
from issuelens.domain.triage.verdict import Choice, TriageEvidence

SAVED_REPLY = "saved-reply"


async def follow_rules(
    context: Context,
    ref: IssueRef,
    rules: Sequence[Rule],
    evidence: TriageEvidence,
    kinds: Collection[EffectKind],
    files: Iterable[str],
) -> tuple[list[Effect], TriageEvidence]:
    """The rules' effects, and the evidence as if those were written, so that later choices do not conflict."""
    state, facts = evidence.state, Facts(evidence.state.issue, files)
    met = [(number, rule) for number, rule in enumerate(rules, 1) if kinds and facts.meet(rule)]

    def given(outcome: Outcome, kind: EffectKind) -> list[Choice]:
        return [
            Choice(name, f"policy's rule {number}: {rule.condition}")
            for number, rule in met
            for name in rule.outcomes.get(outcome, ())
            if kind in kinds
        ]

    labels, owners = given("label", "label"), given("assign", "assign")
    # A rule overrides the habits learned from history, such as that two labels never appear together.
    openers = frozenset(each.name.casefold() for each in labels)
    customs = replace(evidence.customs, outcomes=frozenset(), rivals=frozenset(), openers=openers)
    labelled, refusals = choose_labels(ref, labels, state, UNATTENDED, customs=customs)
    context.decline(refusals)
    named = replace(evidence, owners=tuple(Owner(each.name, each.reason) for each in owners))
    assigned = await choose_assignees(context, ref, owners, named)
    typed = await _type(context, ref, given("type", "type"), state)
    effects: list[Effect] = [*labelled, *typed, *assigned, *_reply(ref, given("reply", "comment"), state)]
    return effects, replace(evidence, state=_as_if_written(state, labelled, typed, assigned))


async def _type(context: Context, ref: IssueRef, choices: Sequence[Choice], state: IssueState) -> list[SetType]:
    if not choices or state.issue.type:
        return []
    state = replace(state, fields=state.fields or await context.tracker.fields(ref.repository))
    choice, types = choices[0], state.field_named(TYPE)
    effect = SetType(ref, (types and types.option_named(choice.name)) or choice.name, reason=choice.reason)
    if why := effect.objection(state, UNATTENDED):
        context.decline([Refusal(effect.summary, why)])
    return [] if why else [effect]


def _reply(ref: IssueRef, choices: Sequence[Choice], state: IssueState) -> list[PostComment]:
    """One comment. Its stamp keeps each reply from coming again, also after it is edited or withdrawn."""
    said = {point for each in state.ours(SAVED_REPLY) for point in each.stamp.points}
    new = {point: each for each in choices if (point := text_digest(each.name)) not in said}
    if not new or state.had_deleted(SAVED_REPLY):
        return []
    text, reason = "\n\n".join(each.name.strip() for each in new.values()), next(iter(new.values())).reason
    return [PostComment(ref, text, Stamp(SAVED_REPLY, points=tuple(new)), reason=reason)]


def _as_if_written(
    state: IssueState, labelled: Sequence[AddLabel], typed: Sequence[SetType], assigned: Sequence[Assign]
) -> IssueState:
    issue = state.issue
    after = replace(
        issue,
        labels=(*issue.labels, *(each.label for each in labelled)),
        assignees=(*issue.assignees, *(each.login for each in assigned)),
        type=typed[0].option if typed else issue.type,
    )
    # These make the labels count towards the most that triage adds.
    events = [
        IssueEvent(id=0, issue_number=issue.number, kind="labeled", actor=us, at=state.read_at, subject=each.label)
        for each in labelled
        if (us := state.identity)
    ]
    return replace(state, issue=after, timeline=replace(state.timeline, events=(*state.timeline.events, *events)))
