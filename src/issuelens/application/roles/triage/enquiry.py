"""Finds what a report lacks, by the repository's issue forms."""

from collections.abc import Collection, Iterable

from issuelens.application.context import Context
from issuelens.application.reading.snapshot import IssueSnapshot
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.follow_up.enquiry import Enquiry, may_ask, question_for
from issuelens.domain.follow_up.forms import Template


def enquiry_for(
    context: Context, snapshot: IssueSnapshot, kinds: Collection[EffectKind], templates: Iterable[Template]
) -> Enquiry:
    state, label = snapshot.state, snapshot.policy.config.follow_up.label
    if not label:
        return Enquiry()
    if not ("comment" in kinds and may_ask(state, label)):
        return Enquiry(label)
    if state.label_named(label) is None:
        context.note(f"Policy's `follow_up.label` is {label}, but the repository has no such label; create it.")
    forms = [each.form for each in templates if each.form]
    can_label = "label" in kinds and state.label_named(label) is not None
    return Enquiry(label, can_label, forms, question_for(state, forms))
