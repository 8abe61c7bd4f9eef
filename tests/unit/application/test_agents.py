from dataclasses import dataclass, field

import pytest
from msgspec import Struct

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.api import Grant, Requester
from issuelens.application.asking import agents, ask
from issuelens.application.job import Draft, IssueJob
from issuelens.domain.errors import Misconfigured
from tests.rigs.foundry import IGNORED
from tests.rigs.programs import ROOT


class Verdict(Struct):
    title: str


@dataclass(frozen=True)
class OwnJob(IssueJob):
    role = "own"
    asks_with: dict = field(default_factory=dict)

    async def draft(self, context):
        return Draft(answer=(await ask(context, self, Verdict, [], **self.asks_with)).title)


async def instructions_for(wire, repo, **asks_with):
    model, issue = ScriptedModel(submit(title="Clear")), repo.open_issue("Broken", "It hangs.").ref
    await wire(model).lens().propose(OwnJob(issue, asks_with=asks_with), Grant.on_issue(Requester("user"), issue, []))
    return model.conversations[0].instructions


async def test_a_callers_own_prompt_comes_before_the_shared_ones(wire, repo):
    said = await instructions_for(wire, repo, instructions="Suggest a title.", prompts=["skills/evidence"])
    assert said == "Suggest a title.\n\n" + (ROOT / "agents/skills/evidence.md").read_text().strip()


async def test_a_missing_prompt_is_named(wire, repo):
    with pytest.raises(Misconfigured, match=r"no prompt named 'retitle'.*`instructions`"):
        await instructions_for(wire, repo, prompts=["retitle"])


def test_an_edit_shows_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(agents, "FOLDER", tmp_path)
    for text in ("Before.", "After."):
        (tmp_path / "role.md").write_text(text)
        assert agents.prompt("role") == text


def test_the_prompts_reach_the_foundry_zip_and_the_images_build():
    prompts = [each.relative_to(ROOT) for each in (ROOT / "agents").rglob("*.md")]
    assert prompts and not any(map(IGNORED.match_file, prompts))
    assert "!agents" in (ROOT / ".dockerignore").read_text().splitlines()
