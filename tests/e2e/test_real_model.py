"""The protocol, against a real server and a real model. The model is too small for its judgement to count."""

import json

from issuelens.application.asking import agents
from tests.rigs import llama
from tests.rigs.github import call_cli, cli_environment
from tests.rigs.programs import missing

# On a processor each token takes time, so the prompts are cut to a line, and the model leans towards closing quotes.
BRIEF = json.dumps({"temperature": 0, "logit_bias": [['",', 8], ['"', 8], ['"}', 8], ["],", 8]]})


def test_a_local_model_with_no_tools_gives_a_valid_verdict(github, tracker, tmp_path, monkeypatch):
    if not llama.SMALL_MODEL.exists():
        missing("llama.cpp and a small model, which `.ci/run` installs")
    monkeypatch.setattr(agents, "prompt", lambda name: "Label this issue." * (name == "triage"))
    repo = tracker.add_repository("acme/small", labels=["bug", "question"])
    issue = repo.open_issue("Crash on start", "It stops with `KeyError: 'theme'` when the settings file is empty.")
    with llama.serving() as model:
        environment = cli_environment(github, tmp_path, ISSUELENS_MODEL_OPTIONS=BRIEF, **model)
        done = call_cli(environment, "triage", str(issue.ref), "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert any("cannot call tools" in each for each in result["notes"])
    assert {each["label"] for each in result["effects"] if "label" in each} == {"bug"}
    assert {each["what"] for each in result["refusals"]} <= {"label question"}, "it names only labels that exist"
