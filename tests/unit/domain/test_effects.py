"""Each kind of write is whole. One that is added without a part of its definition fails here."""

from typing import get_args

import pytest
from msgspec.structs import fields, replace

from issuelens.application.job import Draft, Job
from issuelens.domain.effects import Effect
from issuelens.domain.effects import issue as on_issue
from issuelens.domain.effects.base import BaseEffect, EffectKind
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.policy import LimitableKind
from issuelens.domain.proposals import Review
from issuelens.domain.refs import IssueRef
from issuelens.domain.stamps import Stamp

ISSUE = IssueRef("acme/widgets", 1)
EXAMPLES = [
    on_issue.AddLabel(ISSUE, "bug"),
    on_issue.SetType(ISSUE, "Bug"),
    on_issue.SetField(ISSUE, "High", field="Priority"),
    on_issue.Assign(ISSUE, "ana"),
    on_issue.PostComment(ISSUE, "Which version?", Stamp("triage-result")),
]
"""Each of these is written, written again, and reversed."""


def leaves(base):
    below = [each for each in base.__subclasses__() if each.__module__.startswith("issuelens.")]
    return [leaf for each in below for leaf in leaves(each)] or [base]


@pytest.mark.parametrize("kind", leaves(BaseEffect))
def test_a_kind_of_write_lacks_nothing(kind):
    assert kind in get_args(Effect), "a proposal could not be stored with it"
    assert [name for name in dir(kind) if getattr(getattr(kind, name), "__isabstractmethod__", False)] == []
    assert kind.kind in get_args(EffectKind) and kind.limit in get_args(LimitableKind)
    assert set(kind.editable.values()) <= {field.name for field in fields(kind) if field.type is str}


class Write(Job):
    role, subject = "test", str(ISSUE)

    async def draft(self, context):
        return Draft(answer="", effects=[self.effect])


async def write(lens, effect, origin="cli", approve=False):
    job = Write()
    job.effect = effect
    proposal = await lens.propose(job, Grant.on_issue(Requester(origin, "ana"), ISSUE, [effect.kind]))
    [receipt] = await lens.apply(proposal, review=Review("ana", (effect.id,)) if approve else None)
    return receipt


@pytest.mark.parametrize("effect", EXAMPLES, ids=lambda effect: effect.summary)
async def test_a_write_is_made_once_and_only_a_person_takes_it_back(wire, repo, effect):
    repo.open_issue("Crash")
    repo.add_field("Type", "Bug")
    repo.add_field("Priority", "High")
    lens = wire().lens()
    first, again = await write(lens, effect), await write(lens, effect)
    assert (first.changed, again.outcome, again.changed) == (True, "completed", False)

    inverse = effect.inverse(first)
    assert (await write(lens, inverse)).cause == "held"
    assert (await write(lens, inverse, approve=True)).changed
    assert not (await write(lens, inverse, "command")).changed


@pytest.mark.parametrize("effect", EXAMPLES, ids=lambda effect: effect.summary)
def test_an_edit_changes_its_field_alone(effect):
    [(name, field)] = effect.editable.items()
    assert effect.with_texts({name: " other "}) == replace(effect, **{field: "other"})
