"""The Foundry files, the deployment's steps and the smoke check. Neither azd nor Docker runs here."""

import json
import math
import os
import re
import subprocess
import sys

import msgspec
import pytest
import yaml

from issuelens.adapters.in_memory.model import submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.domain.errors import IssueLensError
from issuelens.entrypoints.deployment import azd
from issuelens.entrypoints.deployment.__main__ import foundry, gate
from issuelens.entrypoints.deployment.gate import CI_WORKFLOW, ENVIRONMENT
from issuelens.entrypoints.deployment.smoke import WORD, smoke_check
from issuelens.entrypoints.settings import Settings, load_settings
from tests.rigs.agent import Agent, says
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.foundry import HEALTHY, IGNORED, hosted, unpacked_zip
from tests.rigs.github import Simulator, cli_environment
from tests.rigs.model_server import Fail, ModelServer
from tests.rigs.programs import ROOT
from tests.rigs.server import environment_of

SHA = "a" * 40
REVIEWED = {"type": "required_reviewers", "reviewers": [{"type": "Team"}]}
PROTECTED = {"protection_rules": [REVIEWED], "can_admins_bypass": False}
FAKE_AZD = """#!/bin/sh
echo "$*" >> "$AZD_LOG"
case "$*" in
  "$AZD_FAILS"*) echo "subscription 1234"; echo "subscription 1234" >&2; exit 3 ;;
  "extension list"*) echo "$AZD_EXTENSIONS" ;;
  "env get-value AGENT_ISSUELENS_VERSION"*) echo 7 ;;
  "auth token"*) echo '{"token": "entra"}' ;;
esac
"""


def load(name):
    return yaml.safe_load((ROOT / name).read_text())


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    """Its model is named only in the `.env` beside main.py."""
    folder, tracker = tmp_path_factory.mktemp("foundry"), InMemoryTracker()
    tracker.add_repository("acme/widgets")
    app = unpacked_zip(folder)
    with Simulator(tracker) as github, ModelServer(always=HEALTHY) as model:
        (app / ".env").write_text("".join(f"{name}={value}\n" for name, value in model.environment.items()))
        settings = {**github.environment("app"), **offline_environment(), "ISSUELENS_REPOSITORIES": "acme/widgets"}
        with hosted(app, folder / "disk", settings) as server:
            yield server.url, model


def test_the_zip_starts_on_an_empty_disk_and_passes_the_smoke_check(agent, tmp_path):
    command = [sys.executable, "-m", "issuelens.entrypoints.deployment", "smoke", agent[0]]
    done = subprocess.run(command, env=environment_of(tmp_path), capture_output=True, text=True, check=True)
    assert done.stdout == "- The invocations check passed.\n- The responses check passed.\n"


@pytest.mark.parametrize("protocol", ["invocations", "responses"])
@pytest.mark.parametrize(
    ("step", "why"),
    [
        (submit(reply="Hello!"), "reply was not"),
        (Fail(403), "denied access|never completed"),
        (submit(steps=[{"job": "criticals", "targets": ["acme/widgets"]}]), "started work"),
    ],
)
def test_the_smoke_check_can_fail(agent, protocol, step, why):
    url, model = agent
    model.steps.extend([HEALTHY, step] if protocol == "responses" else [step])
    with pytest.raises(IssueLensError, match=f"The {protocol} check failed.*({why})"):
        list(smoke_check(f"{url}/invocations", f"{url}/responses"))


def test_the_smoke_check_names_a_wrong_address(agent):
    with pytest.raises(IssueLensError, match="HTTP 404"):
        list(smoke_check(f"{agent[0]}/elsewhere", ""))


@pytest.mark.parametrize("name", [".env", "src/.env", "app.pem", ".azure/production/.env", ".git/config", "notes.txt"])
def test_the_zip_leaves_out(name):
    assert IGNORED.match_file(name)


def test_the_manifests_and_the_workflow_agree():
    service, toolkit = load("azure.yaml")["services"][azd.AGENT], load("agent.yaml")
    assert (service["name"], service["protocols"]) == (toolkit["name"], toolkit["protocols"])
    assert service["container"]["resources"] == toolkit["resources"]
    assert service["environmentVariables"] == toolkit["environment_variables"]

    job = load(".github/workflows/deploy-foundry.yml")["jobs"]["deploy"]
    (given,) = (step["env"] for step in job["steps"] if "env" in step)
    assert set(given) == {"AZURE_CLIENT_ID", *azd.REQUIRED, *azd.OPTIONAL}
    assert {each["name"] for each in service["environmentVariables"]} <= {*azd.REQUIRED, *azd.OPTIONAL}
    assert (job["environment"], job["needs"]) == (ENVIRONMENT, "gate")
    assert (ROOT / ".github/workflows" / CI_WORKFLOW).exists()


def test_the_image_is_deployed_as_the_same_agent_at_a_size_that_foundry_offers():
    from_source, from_image = (load(name)["services"][azd.AGENT] for name in ("azure.yaml", "deploy/azure.yaml"))
    del from_source["codeConfiguration"]
    assert from_image == from_source | {"language": "docker", "image": "${ISSUELENS_IMAGE}"}
    assert tuple(from_image["container"]["resources"].values()) in {("0.5", "1Gi"), ("1", "2Gi"), ("2", "4Gi")}


def test_foundry_installs_the_exporter_for_the_connection_string_that_it_sets():
    assert ".[azure-monitor]" in (ROOT / "requirements.txt").read_text().splitlines()


def test_the_example_names_real_settings_and_changes_none():
    names = set(re.findall(r"^(\w+)=", (ROOT / ".env.example").read_text(), re.MULTILINE))
    assert names - {each.encode_name for each in msgspec.structs.fields(Settings)} == {"POSTGRES_PASSWORD"}
    assert load_settings(ROOT / ".env.example", {}) == Settings()


@pytest.mark.parametrize(
    ("ref", "environment", "passed", "refusal"),
    [
        ("refs/heads/main", PROTECTED, 1, None),
        ("refs/tags/main", PROTECTED, 1, "Only main"),
        ("refs/heads/main", None, 1, "required reviewers"),
        ("refs/heads/main", PROTECTED | {"protection_rules": [{"type": "wait_timer"}]}, 1, "required reviewers"),
        ("refs/heads/main", {"protection_rules": [REVIEWED]}, 1, "bypass"),
        ("refs/heads/main", PROTECTED, 0, "CI has not passed"),
    ],
)
async def test_the_gate(github, repo, tmp_path, monkeypatch, capsys, ref, environment, passed, refusal):
    run = {"GITHUB_REPOSITORY": "acme/widgets", "GITHUB_SHA": SHA, "GITHUB_REF": ref}
    for name, value in cli_environment(github, tmp_path, "actions", **run).items():
        monkeypatch.setenv(name, value)
    github.fail("GET", ENVIRONMENT, status=200 if environment else 404, body=json.dumps(environment).encode())
    github.fail("GET", f"{CI_WORKFLOW}/runs", status=200, body=b'{"total_count": %d}' % passed, times=math.inf)
    if refusal:
        with pytest.raises(IssueLensError, match=refusal):
            await gate()
    else:
        await gate()
        assert SHA in capsys.readouterr().out
        assert github.requests[-1].query == {"head_sha": SHA, "branch": "main", "event": "push", "status": "success"}


@pytest.fixture
def azd_calls(tmp_path, monkeypatch):
    (tmp_path / "azd").write_text(FAKE_AZD)
    (tmp_path / "azd").chmod(0o755)
    installed = [{"id": name, "installedVersion": version} for name, version in azd.EXTENSIONS.items()]
    variables = {
        **dict.fromkeys(("AZURE_CLIENT_ID", *azd.REQUIRED), "https://127.0.0.1/project"),
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "AZD_LOG": str(tmp_path / "log"),
        "AZD_FAILS": "nothing",
        "AZD_EXTENSIONS": json.dumps(installed),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return lambda: (tmp_path / "log").read_text().splitlines()


def test_a_deployment_ends_with_a_smoke_check_of_its_own_version(azd_calls, monkeypatch, capsys):
    output = [{"type": "message", "content": [{"text": WORD}]}]
    completed = {"type": "response.completed", "response": {"output": output}}
    with Agent() as gateway:
        monkeypatch.setenv("FOUNDRY_PROJECT_ENDPOINT", gateway.url)
        gateway.stream = says(WORD)
        gateway.response_stream = f"data: {json.dumps(completed)}\n\n"
        foundry()
        assert [each for each in azd_calls() if each.startswith("deploy")] == ["deploy IssueLens --no-prompt"]
        _, invocation, response = gateway.seen
        gateway.session_status = 404
        with pytest.raises(IssueLensError, match="no session of version 7"):
            foundry()

    assert invocation.path == "/agents/IssueLens/endpoint/protocols/invocations"
    assert invocation.query == {"api-version": ["v1"], "agent_session_id": ["session-of-7"]}
    assert (json.loads(response.body)["agent_session_id"], response.authorization) == ("session-of-7", "Bearer entra")
    assert "- Version 7 is published.\n- The invocations check passed.\n- The responses" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "value", "message", "last_call"),
    [
        ("AZD_EXTENSIONS", "[]", "other extensions", "extension list"),
        ("AZD_EXTENSIONS", "Oops", "not understood", "extension list"),
        ("AZURE_LOCATION", "", "AZURE_LOCATION must be set", "extension list"),
        ("GITHUB_APP_PRIVATE_KEY_SECRET_URI", "-----BEGIN 1234", "must be a whole https", "extension list"),
        ("AZD_FAILS", "deploy", "`azd deploy` failed", "deploy"),
    ],
)
def test_a_deployment_stops_at_its_first_fault(azd_calls, monkeypatch, capfd, name, value, message, last_call):
    monkeypatch.setenv(name, value)
    with pytest.raises(IssueLensError, match=message) as raised:
        foundry()
    assert azd_calls()[-1].startswith(last_call)
    assert "1234" not in f"{raised.value}{capfd.readouterr()}"
