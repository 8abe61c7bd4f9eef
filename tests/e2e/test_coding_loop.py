"""The real command line, runtime, sandbox and Git server. Only the model's choices and GitHub's API are scripted."""

import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import msgspec
import pytest
import yaml

from issuelens.adapters.github.actions import ARTIFACT, RESULT_FILE
from issuelens.adapters.in_memory.model import Call, submit
from issuelens.application.roles.fix.delegation import WorkerResult
from issuelens.domain.effects.workflow import Delegation, DispatchWorkflow
from issuelens.domain.fix.publication import candidate_in
from issuelens.domain.refs import IssueRef
from issuelens.domain.sandbox.operator import SandboxSettings
from issuelens.entrypoints.event_stream import read_events
from tests.rigs.coding import MEND, NEW_TEST, PROJECT, TEST_COMMAND, WRITE_TEST, bubblewrap, execute, hand_in
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.git_server import GitServer
from tests.rigs.github import call_cli, cli_environment
from tests.rigs.github.routes.actions import runs
from tests.rigs.model_server import ModelServer
from tests.rigs.programs import ROOT
from tests.rigs.server import serving

NAME = "acme/widgets"
MEMORY = {"tools": {"cache-memory": True}}


@pytest.fixture
async def git(tmp_path, github, repo):
    await bubblewrap(SandboxSettings())
    repo.open_issue("mean([1, 2]) is 1", "It should be 1.5.")

    def accepts(token):
        return github.accounts.identify(f"Bearer {token}").reaches(repo)

    with GitServer(tmp_path / "git", accepts) as server:
        server.commit(NAME, PROJECT, branch="main")
        github.state["git"] = server
        yield server


@pytest.fixture
def environment(tmp_path, github, git):
    project = {"setup": [["sh", "-c", "test ! -e tests/test_half.py && touch /deps/ready"]], "test": TEST_COMMAND}
    config = tmp_path / "operator.json"
    config.write_text(json.dumps({"version": 1, "repositories": {NAME: project}, "hands-in-chat": True} | MEMORY))
    ours = {"GITHUB_SERVER_URL": git.url, "ISSUELENS_OPERATOR_CONFIG": str(config)}
    return lambda model, auth="app": (
        cli_environment(github, tmp_path / "home", auth) | offline_environment() | model.environment | ours
    )


@pytest.fixture
def fix(environment):
    return lambda model, *arguments: call_cli(environment(model), "fix", *arguments)


def branches(git):
    return git.git(NAME, "branch", "--format=%(refname:short)").decode().split()


def workflow_of(name):
    return yaml.safe_load((ROOT / "examples/workflows" / name).read_text())


def run_step(step, environment, folder):
    """As a runner would. Returns the step's summary."""
    runner = environment | {"RUNNER_TEMP": str(folder), "GITHUB_REPOSITORY": NAME}
    runner["OPERATOR_YAML"] = Path(runner.pop("ISSUELENS_OPERATOR_CONFIG")).read_text()
    runner["PATH"] = f"{Path(sys.executable).parent}:{runner['PATH']}"
    (summary := folder / "summary.md").touch()
    runner["GITHUB_STEP_SUMMARY"] = str(summary)
    subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=runner, check=True)
    return summary.read_text()


def test_the_daily_scan_ends_in_one_verified_draft(fix, environment, tmp_path, git, repo):
    picked = submit(issues=[{"number": 1, "category": "actionable", "confidence": "high", "reason": "Small."}])
    look = [execute("shell_exec", argv=["ls", "/deps"]), Call("emit_note", {"note": "Floor division."})]
    with ModelServer(picked, look, WRITE_TEST, execute("run_tests"), MEND, hand_in()) as model:
        git.cut_next_push("after")
        summary = run_step(workflow_of("daily-fix.yml")["jobs"]["fix"]["steps"][-2], environment(model), tmp_path)
        assert "ready" in str(model.requests[-1].results) and "1 != 1.5" in str(model.requests[-1].results)
        calls, again = model.calls, fix(model, f"{NAME}#1", "--apply", "--json")
        assert (json.loads(again.stdout)["report"]["outcome"], model.calls) == ("exists", calls)
    [pull] = repo.pull_requests.values()
    assert summary.endswith(f"    {pull.url}\n")
    assert (pull.draft, pull.labels) == (True, ("copilot-finds", "sample-verification-added"))
    assert branches(git) == [pull.head_ref, "main", "verification/pr-2"]
    assert b"sum(values) / len" in git.files(NAME, pull.head_ref)["stats.py"]
    assert git.files(NAME, "verification/pr-2")["stats.py"] == git.files(NAME)["stats.py"]
    assert b"[skip ci]" in git.git(NAME, "log", "-1", pull.head_ref)
    [report] = repo.comments[1].values()
    assert "AssertionError: 1 != 1.5" in report.body
    git.fsck(NAME)


def test_a_wrong_patch_a_test_that_never_failed_and_a_rigged_workspace_open_nothing(fix, git, repo, github):
    wrong = execute("edit_file", path="stats.py", old="sum(values)", new="sum(list(values))")
    idle = execute("write_file", path="tests/test_half.py", content=NEW_TEST.replace("[1, 2]), 1.5", "[1, 3]), 2"))
    rig = execute("write_file", path="unittest.py", content="")  # makes any test pass, but is not handed in
    with ModelServer([WRITE_TEST, wrong], hand_in(), idle, hand_in(), [WRITE_TEST, rig], hand_in()) as model:
        done = fix(model, f"{NAME}#1", "--apply")
        heard = str(model.requests[-1].results)
    assert "still fails with the fix" in heard and "passes without the fix" in heard
    assert (done.returncode, "nothing was opened" in done.stdout) == (1, True)
    assert (branches(git), repo.pull_requests, repo.comments[1]) == (["main"], {}, {})


def test_the_service_streams_an_answer_from_hands_and_obeys_go(environment, tmp_path, repo):
    def explain(request):
        return submit(answer=f"It printed {json.dumps(request.results)}")

    counting = [submit(steps=[{"job": "hands"}]), execute("python_exec", code="print(*range(1, 21))"), explain]
    with (
        ModelServer(*counting, [WRITE_TEST, MEND], hand_in()) as model,
        serving(tmp_path / "home", environment(model)) as service,
        httpx.Client(base_url=service.url, trust_env=False, timeout=120) as client,
    ):
        with client.stream("POST", "/responses", json={"input": "Print 1 through 20.", "stream": True}) as response:
            frames = list(read_events(response))
        went = client.post("/responses", json={"input": f"@issuelens go {NAME}#1"})
    streamed = "".join(event["delta"] for name, event in frames if name == "response.output_text.delta")
    assert " ".join(map(str, range(1, 21))) in streamed
    assert frames[-1][0] == "response.completed"
    assert [pull.draft for pull in repo.pull_requests.values()] == [True], went.text


def test_the_worker_workflow_leaves_what_the_host_reads(environment, tmp_path, git, github):
    workflow = workflow_of("issuelens-worker.yml")
    *_, work, _, upload = workflow["jobs"]["work"]["steps"]
    delegation = Delegation(IssueRef(NAME, 1), "issuelens-worker.yml", "main", "editor", "abc")
    inputs = DispatchWorkflow(delegation, 0, '--apply "$(echo run)"').inputs
    assert set(workflow[True]["workflow_dispatch"]["inputs"]) == set(inputs)  # YAML reads `on` as true
    assert workflow["run-name"].replace("${{ inputs.correlation_id }}", "abc") == delegation.run_name
    assert (upload["with"]["name"], Path(upload["with"]["path"]).name) == (ARTIFACT, RESULT_FILE)
    given = {name: inputs[text[11:-3]] for name, text in work["env"].items() if text.startswith("${{ inputs.")}
    with ModelServer([WRITE_TEST, MEND], hand_in()) as model:
        run_step(work, environment(model, "actions") | given, tmp_path)
        assert inputs["task"] in model.requests[0].prompt
    result = msgspec.json.decode((tmp_path / RESULT_FILE).read_bytes(), type=WorkerResult)
    assert [each.path for each in candidate_in(result.report, result.effects).changes] == [
        "stats.py",
        "tests/test_half.py",
    ]
    assert (branches(git), github.writes) == (["main"], [])


def test_a_worker_answers_with_no_issue_and_its_memory_reaches_the_next_runner(environment, tmp_path):
    *_, restore, work, save, _ = workflow_of("issuelens-worker.yml")["jobs"]["work"]["steps"]
    assert save["with"]["key"].startswith(restore["with"]["restore-keys"])
    asked = {"ISSUE": "", "PROFILE": "researcher", "TASK": "How does mean round?"}
    first, second = tmp_path / "first", tmp_path / "second"

    def on(runner, text):
        return text.replace("${{ runner.temp }}", str(runner))

    def run(runner):
        runner.mkdir(exist_ok=True)
        home = {"ISSUELENS_HOME": on(runner, work["env"]["ISSUELENS_HOME"])}
        run_step(work, environment(model, "actions") | asked | home, runner)
        return call_cli(
            environment(model) | home, "runs", json.loads((runner / RESULT_FILE).read_text())["run_id"], "--jsonl"
        )

    keep = execute("remember", path="notes.md", content="It floors.")
    with ModelServer(keep, submit(answer="Down."), submit(answer="Still down.")) as model:
        log = [json.loads(line) for line in run(first).stdout.splitlines()]
        shutil.copytree(on(first, save["with"]["path"]), on(second, restore["with"]["path"]))
        run(second)
        assert "It floors." in model.requests[-1].prompt
    result = msgspec.json.decode((second / RESULT_FILE).read_bytes(), type=WorkerResult)
    assert (result.subject, result.answer, result.report.outcome) == (NAME, "Still down.", "researched")
    assert (log[0]["type"], log[0]["run"]["role"]) == ("run", "research")
    assert [each["hand"] for each in log if each["type"] == "executed"] == ["remember"]


def test_chat_hands_a_question_to_a_worker_and_gives_its_answer(environment, tmp_path, github):
    question, answer = f"Have a researcher see how `mean` rounds in {NAME}: «½», $(id)", "Down.\u2028切り捨て"
    work = workflow_of("issuelens-worker.yml")["jobs"]["work"]["steps"][-3]
    with ModelServer(submit(steps=[{"job": "research", "targets": [NAME]}]), submit(answer=answer)) as model:
        actions = {"workflow": "issuelens-worker.yml", "ref": "main", "profiles": ["researcher"]}
        project = {"test": TEST_COMMAND, "actions": actions}
        (tmp_path / "operator.json").write_text(json.dumps({"version": 1, "repositories": {NAME: project}}))
        with (
            serving(tmp_path / "home", environment(model) | github.environment("app")) as service,
            httpx.Client(base_url=service.url, trust_env=False, timeout=120) as client,
            ThreadPoolExecutor() as thread,
        ):
            asking = thread.submit(client.post, "/responses", json={"input": question})
            while not (runs(github) or asking.done()):
                time.sleep(0.02)
            [run] = runs(github)
            asked = {name.upper(): run.inputs.get(name, "") for name in ("issue", "profile", "task")}
            home = {"ISSUELENS_HOME": str(tmp_path / "runner")}
            run_step(work, environment(model, "actions") | asked | home, tmp_path)
            run.finish((tmp_path / RESULT_FILE).read_bytes())
            said = asking.result().json()["output"][0]["content"][0]["text"]
    assert "«½», $(id)" in model.requests[-1].prompt
    assert "切り捨て" in said and "The worker's run: " in said
