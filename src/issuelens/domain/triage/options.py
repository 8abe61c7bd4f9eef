"""Turns a verdict's issue type and fields into the effects that the rules allow."""

import re
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from issuelens.domain.effects.issue import SetField, SetType
from issuelens.domain.proposals import Refusal
from issuelens.domain.refs import IssueRef
from issuelens.domain.requester import UNATTENDED, Requester
from issuelens.domain.tracker.fields import TYPE, IssueField, option_name
from issuelens.domain.triage.verdict import Choice, TriageEvidence


def fields_to_fill(evidence: TriageEvidence, kinds: Collection[str], request: str = "") -> list[IssueField]:
    """The empty ones that people here use, or that the request or policy speaks of."""
    state, policy = evidence.state, evidence.policy.get("labeling")
    said = f"{request}\n{policy.content if policy else ''}"
    return [
        field
        for field in state.fields
        if ("type" if field.name == TYPE else "field") in kinds and not state.option_of(field.name)
        if evidence.customs.options.uses(field.name) or re.search(rf"(?<!\w){re.escape(field.name)}", said, re.I)
    ]


def choose_options(
    ref: IssueRef, choices: Iterable[Choice], evidence: TriageEvidence, kinds: Collection[str], requester: Requester
) -> tuple[list[SetType | SetField], list[Refusal]]:
    """At most one for each field: the first that is allowed."""
    wanted = fields_to_fill(evidence, kinds, requester.words)
    named = {option_name(field.name, it.name).casefold(): (field, it.name) for field in wanted for it in field.options}
    effects: dict[str, SetType | SetField] = {}
    refusals = []
    for choice in choices:
        if choice.name.casefold() not in named:  # its field is set already, or was not asked about
            continue
        field, option = named[choice.name.casefold()]
        effect = SetType(ref, option) if field.name == TYPE else SetField(ref, option, field=field.name)
        asked = replace(choice, name=option).was_asked_for(requester)
        if why := effect.objection(evidence.state, requester if asked else UNATTENDED):
            refusals.append(Refusal(effect.summary, why))
        else:
            effects.setdefault(field.name, replace(effect, reason=choice.reason))
    return list(effects.values()), refusals
