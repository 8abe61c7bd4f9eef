"""Reads the repository's issue forms, to find what a report lacks."""

from collections.abc import Collection

from issuelens.application.concurrency import all_of
from issuelens.application.context import Context
from issuelens.application.reading.policy import Policy
from issuelens.application.reading.snapshot import IssueSnapshot
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.follow_up.enquiry import Enquiry, may_ask, question_for
from issuelens.domain.follow_up.forms import Form, parse_form
from issuelens.domain.policy import CONFIG_FOLDER

_FORMS = "ISSUE_TEMPLATE"
_MAX_FORMS = 20


async def read_enquiry(context: Context, snapshot: IssueSnapshot, kinds: Collection[EffectKind]) -> Enquiry:
    state, label = snapshot.state, snapshot.policy.config.follow_up.label
    if not label:
        return Enquiry()
    if not ("comment" in kinds and may_ask(state, label)):
        return Enquiry(label)
    if state.label_named(label) is None:
        context.note(f"Policy's `follow_up.label` is {label}, but the repository has no such label; create it.")
    forms: list[Form] = await context.optional("The issue forms", _read_forms(context, snapshot), [])
    can_label = "label" in kinds and state.label_named(label) is not None
    return Enquiry(label, can_label, forms, question_for(state, forms))


async def _read_forms(context: Context, snapshot: IssueSnapshot) -> list[Form]:
    if _FORMS not in await snapshot.policy.names_in(CONFIG_FOLDER):
        return []
    folder = f"{CONFIG_FOLDER}/{_FORMS}"
    names = await context.tracker.folder(snapshot.repository.name, folder)
    paths = [f"{folder}/{it}" for it in names if it.endswith((".yml", ".yaml")) and not it.startswith("config.")]
    forms = await all_of(context.optional(path, _read_form(snapshot.policy, path), None) for path in paths[:_MAX_FORMS])
    return list(filter(None, forms))


async def _read_form(policy: Policy, path: str) -> Form | None:
    return parse_form(await policy.text(path), path)
