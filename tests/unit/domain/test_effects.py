"""Each kind of write is whole. One that is added without a part of its definition fails here."""

from typing import get_args
from unittest.mock import MagicMock

import pytest
from msgspec.structs import fields, replace

from issuelens.adapters.in_memory.coding import InMemoryDrafts, InMemoryGit, InMemoryWorkflows
from issuelens.adapters.in_memory.wiki import InMemoryWiki
from issuelens.application.concurrency import at_hand
from issuelens.application.job import Draft, Job
from issuelens.application.writers import open_writer
from issuelens.domain.effects import Effect, code
from issuelens.domain.effects import issue as on_issue
from issuelens.domain.effects.base import BaseEffect, EffectKind
from issuelens.domain.effects.wiki import WriteWiki
from issuelens.domain.effects.workflow import CancelWorkflow, Delegation, DispatchWorkflow
from issuelens.domain.errors import Conflict, Refused
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.policy import Config, LimitableKind
from issuelens.domain.proposals import Proposal, Review
from issuelens.domain.refs import IssueRef
from issuelens.domain.stamps import Stamp
from issuelens.domain.tracker.files import Change, Commit
from issuelens.domain.wiki.pages import PageChange
from issuelens.ports.coding import CodingPorts
from tests.rigs.coding import operator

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
    assert kind.summary.fget(MagicMock(spec=kind)), "its wording names only attributes that it has"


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


def beyond_issues(code_sha, wiki_sha):
    """In an order in which they can be written. Each has a twin that its rule forbids, if it has a rule."""
    name, fix = ISSUE.repository, (ISSUE, "abc")
    commit = Commit(code_sha, f"Mend it {code.SKIP_CI}", (Change("stats.py", "mended"),), 0)
    on_code = [
        code.CreateLabel(*fix, code.PENDING),
        code.CreateLabel(*fix, code.VERIFIED),
        code.PushFix(*fix, commit, ""),
        code.OpenDraft(*fix, "main", "Mend it", ""),
        code.PushSample(*fix, commit),
        code.LabelDraft(*fix, code.PENDING),
        code.LabelDraft(*fix, code.VERIFIED),
        code.ClearPending(*fix),
    ]
    page = WriteWiki(name, name, "Say more", (PageChange("Home.md", "Old", "New"),), wiki_sha)
    worker = Delegation(ISSUE, "worker.yml", "main", "researcher", "abc")
    return [
        *((each, replace(each, issue=IssueRef("acme/other", 1))) for each in on_code),
        *(
            (each, replace(each, changes=(PageChange("Home.md", "Never there", "Other"),)))
            for each in (page, page.inverse(None))
        ),
        (DispatchWorkflow(worker, 0), DispatchWorkflow(replace(worker, workflow="deploy.yml"), 0)),
        (CancelWorkflow(worker, 0), None),
    ]


def test_each_kind_whose_writer_holds_its_rule_has_an_example():
    """A message or a tool's call cannot be read back, and says so."""
    kinds = {each for each in leaves(BaseEffect) if each.observable and not issubclass(each, on_issue.OnIssue)}
    assert {type(effect) for effect, _ in beyond_issues("", "")} == kinds


async def test_a_write_beyond_issues_has_a_rule_and_is_known_when_done(wire, tracker, repo):
    repo.open_issue("Crash")
    repo.commit({"stats.py": "broken"})
    wiki = InMemoryWiki()
    workshop = CodingPorts(
        operator=operator({"actions": {"workflow": "worker.yml", "ref": "main"}}),
        git=InMemoryGit(tracker),
        drafts=InMemoryDrafts(tracker),
        workflows=InMemoryWorkflows(),
        **dict.fromkeys(("sandbox", "web", "memory")),
    )
    lens, grant = wire(wiki=wiki, workshop=workshop).lens(), Grant(Requester("cli"), ())
    examples = beyond_issues(repo.branches["main"], wiki.edit(ISSUE.repository, {"Home.md": "Old"}))
    for number, (effect, forbidden) in enumerate(examples):
        proposal = Proposal(run_id=f"run{number}", role="test", repository="", subject="", grant=grant)
        writer = await open_writer(effect, lens.ports, lens.options, proposal, at_hand(Config(1)))
        assert await writer.already_done(effect) is None, effect.summary
        if forbidden:
            with pytest.raises((Refused, Conflict)):
                await writer.check(forbidden)
        await writer.check(effect)
        await writer.write(effect)
        writer = await open_writer(effect, lens.ports, lens.options, proposal, at_hand(Config(1)))
        assert await writer.already_done(effect) is not None, effect.summary
