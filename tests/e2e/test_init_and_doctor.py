"""`init` and `doctor` at the command line."""

import json

import msgspec
import pytest

from issuelens.adapters.in_memory.model import submit
from issuelens.entrypoints.cli import main
from issuelens.entrypoints.settings import Settings
from tests.rigs.clones import clone_of
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.github import cli_environment, run_cli
from tests.rigs.model_server import ModelServer
from tests.rigs.runner import Runner

POLICY, WORKFLOW = ".github/issuelens.yml", ".github/workflows/issue-loop.yml"
HISTORY = ".github/workflows/issue-history.yml"
FOLLOW_UP = ".github/workflows/issue-follow-up.yml"


@pytest.fixture
def clone(github, repo, tmp_path, monkeypatch):
    for setting in msgspec.structs.fields(Settings):
        monkeypatch.delenv(setting.encode_name, raising=False)
    for name, value in cli_environment(github, tmp_path / "home").items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(clone_of(tmp_path / "clone", "git@github.example:acme/widgets.git"))
    return tmp_path / "clone"


@pytest.fixture
def init(clone, capsys):
    def init(*arguments):
        assert main(["init", "--json", *arguments]) == 0
        return json.loads(capsys.readouterr().out)

    return init


def test_from_nothing_to_a_workflow_and_a_valid_policy(clone, github, capsys):
    assert main(["init", "--action", "acme/lens@abc123"]) == 0
    for workflow in (WORKFLOW, HISTORY, FOLLOW_UP):
        assert "uses: acme/lens/.github/actions/issuelens@abc123" in (clone / workflow).read_text()
    assert main(["config", "check"]) == 0
    assert "issuelens doctor acme/widgets" in capsys.readouterr().out
    assert github.writes == []


def test_on_enterprise_server_the_workflows_run_and_keep_their_records(init, clone, github, repo, tmp_path):
    assert any("self-hosted" in each for each in init("--action", "acme/lens@abc123")["next_steps"])
    runner = Runner(github, repo, tmp_path, in_process=True, server_url="https://github.example")
    repo.commit({POLICY: "version: 1\nlimits: {review: [label]}\nrules: [{title: '*crash*', label: bug}]\n"})
    issue = repo.open_issue("It crashes on start", "Every time.")

    jobs = [runner.example(clone / each, "schedule", {}) for each in (HISTORY, FOLLOW_UP)]
    jobs.append(runner.example(clone / WORKFLOW, *runner.opened(issue)))
    assert repo.issues[1].labels == ()
    jobs.append(runner.example(clone / WORKFLOW, *runner.commented(repo.comment(1, "@issuelens apply", by="ana"))))
    assert ([each.code for each in jobs], repo.issues[1].labels) == ([0] * 4, ("bug",))


@pytest.mark.parametrize("command", [["doctor", "--no-model"], ["config", "check"]])
def test_a_clone_from_another_server_is_not_taken_for_its_namesake(
    clone, github, tmp_path, monkeypatch, capsys, command
):
    monkeypatch.setattr(
        "issuelens.entrypoints.wiring.github.addresses", lambda _: (github.api_url, "https://github.com")
    )
    monkeypatch.chdir(elsewhere := clone_of(tmp_path / "elsewhere", "git@git.example:acme/other.git"))
    (elsewhere / ".github").mkdir()
    (elsewhere / POLICY).write_text("version: 1\nrules: [{title: '*crash*', label: bug}]\n")

    main(command)

    assert "origin is on git.example; set GITHUB_SERVER_URL" in "".join(capsys.readouterr())
    assert not any("acme/other" in each.path for each in github.requests)


def test_an_unknown_source_is_left_for_the_user(init, clone, monkeypatch):
    monkeypatch.setattr("issuelens.entrypoints.cli.init.own_source", lambda: None)
    assert "replace OWNER and REF" in init()["next_steps"][0]
    assert "OWNER/issuelens/.github/actions/issuelens@REF" in (clone / WORKFLOW).read_text()


@pytest.mark.parametrize(
    "mine",
    [
        {POLICY: "mine", WORKFLOW: "mine"},
        {".github/IssueLens.yml": "mine", ".github/workflows/triage.yaml": "with:\r\n  request-type: 'issue-loop'\r\n"},
    ],
)
def test_nothing_is_overwritten_or_doubled(init, clone, mine):
    (clone / WORKFLOW).parent.mkdir(parents=True)
    for name, text in mine.items():
        (clone / name).write_bytes(text.encode())
    outcome = init()
    assert (outcome["written"], outcome["kept"]) == ([], list(mine))
    assert {name: (clone / name).read_bytes().decode() for name in mine} == mine


def test_a_policy_that_is_only_on_github_is_kept(init, repo):
    repo.commit({POLICY: "not: valid"})
    assert init()["written"] == [WORKFLOW, HISTORY, FOLLOW_UP]


def test_an_older_set_up_gains_the_schedule_once_policy_asks_for_follow_up(init, clone):
    init()
    (clone / FOLLOW_UP).unlink()
    assert init()["written"] == []
    (clone / POLICY).write_text("version: 1\nfollow_up:\n  label: needs-info\n")
    assert init()["written"] == [FOLLOW_UP]


def test_the_server_route_has_an_app_and_no_workflow(init):
    outcome = init("--app", "https://lens.example", "--wiki")
    assert outcome["written"] == [POLICY]
    assert outcome["manifest"]["hook_attributes"]["url"] == "https://lens.example/webhooks/github"
    assert outcome["manifest"]["default_permissions"]["contents"] == "write"


@pytest.mark.parametrize(("flags", "actions"), [(["--fixes"], None), (["--fixes", "--delegate"], "write")])
def test_only_an_app_that_delegates_may_start_workflows(init, flags, actions):
    permissions = init("--app", "https://lens.example", *flags)["manifest"]["default_permissions"]
    assert (permissions["pull_requests"], permissions.get("actions")) == ("write", actions)


def test_an_app_for_fixes_gets_what_the_operators_file_needs(init, tmp_path, monkeypatch):
    project = {"test": ["true"], "actions": {"workflow": "worker.yml", "ref": "main", "profiles": ["editor"]}}
    file = tmp_path / "operator.yml"
    file.write_text(json.dumps({"version": 1, "repositories": {"acme/widgets": project}}))
    assert any("--delegate" in each for each in init("--app", "https://lens.example", "--fixes")["next_steps"])
    monkeypatch.setenv("ISSUELENS_OPERATOR_CONFIG", str(file))
    assert init("--app", "https://lens.example", "--fixes")["manifest"]["default_permissions"]["actions"] == "write"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["widgets"], 2),
        (["--action", "acme/lens@v1\nrun: x"], 2),
        (["--app", "http://lens.example"], 2),
        (["--app", "https://lens.example", "--action", "acme/lens@v1"], 2),
        (["--wiki"], 2),
        (["acme/typo"], 1),
    ],
)
def test_bad_input_writes_nothing(clone, capsys, arguments, code):
    assert main(["init", *arguments]) == code
    assert capsys.readouterr().err.count("\n") == 1
    assert not (clone / ".github").exists()


def test_doctor_looks_at_this_clone_and_fails_with_its_policy(clone, repo, capsys):
    repo.commit({POLICY: "version: 2"})
    assert main(["doctor"]) == 1
    assert "acme/widgets\n! permissions maintainer is not known as a writer" in (out := capsys.readouterr().out)
    assert "✗ policy" in out and "1 to mend." in out


def test_doctor_with_the_real_runtime(github, repo, tmp_path):
    with ModelServer(submit()) as model:
        environment = cli_environment(github, tmp_path, "app", **offline_environment(), **model.environment)
        done = run_cli(environment, "doctor", "acme/widgets", "--json")
    found = {each["check"]: each["status"] for each in json.loads(done.stdout)["findings"]}
    assert (done.returncode, found["runtime"], found["model"], found["permissions"]) == (0, "ok", "ok", "ok")
    assert model.calls == 1 and b"widgets" not in model.requests[0].raw
