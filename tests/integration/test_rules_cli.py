"""`init` proposes rules from the past, and `eval` scores them on it."""

import json

from issuelens.domain.policy import parse_config
from tests.rigs.github.cli import call_cli, cli_environment


def test_init_proposes_what_history_bears_out_and_eval_scores_it(github, repo, tmp_path, monkeypatch):
    for number in range(40):
        system = "Windows" if number < 12 else ("Linux", "macOS")[number % 2]
        labels = ["bug", *["os: windows"] * (0 < number < 12), *["lgtm"] * (system == "macOS")]
        labels += ["area-sync"] * (number >= 30 or (number % 4 == 1 and system == "Linux"))
        body = f"### Operating system\n\n{system}\n\n### Terms\n\n- [x] I agree"
        repo.open_issue(f"{'[Sync] ' * (number >= 30)}Fault {number}", body, labels=tuple(labels))
    environment = cli_environment(github, tmp_path, "token")
    monkeypatch.chdir(tmp_path)
    assert call_cli(environment, "init", "acme/widgets").returncode == 0

    file = tmp_path / ".github" / "issuelens.yml"
    rules = parse_config(file.read_bytes(), "issuelens.yml").rules
    assert [(each.condition, each.label) for each in rules] == [
        ("Operating system matches Windows", "os: windows"),
        ("title matches [Sync]*", "area-sync"),
    ]
    repo.commit({".github/issuelens.yml": file.read_bytes()})
    measures = json.loads(call_cli(environment, "eval", "acme/widgets", "--json").stdout)["measures"]
    scores = {each["name"]: (each["value"], each["out_of"]) for each in measures}
    assert scores["Rule 1: Operating system matches Windows"] == (0.3, 40)
    assert scores["Rule 1: label os: windows was right"] == (0.917, 12)


def test_init_proposes_one_rule_for_all_versions_of_an_answer(github, repo, tmp_path, monkeypatch):
    systems = [*["Windows 11"] * 8, "Windows", "windows 10 22H2", *(f"Ubuntu {20 + it}.04" for it in range(9))]
    for system in [*systems, *["macOS 15"] * 8]:
        label = {"w": "os: windows", "u": "os: linux", "m": "os: mac"}[system[0].lower()]
        repo.open_issue("It fails", f"### System\n\n{system}", labels=(label,))
    monkeypatch.chdir(tmp_path)
    assert call_cli(cli_environment(github, tmp_path, "token"), "init", "acme/widgets").returncode == 0

    rules = parse_config((tmp_path / ".github" / "issuelens.yml").read_bytes(), "issuelens.yml").rules
    assert {each.matches.lower(): each.label for each in rules} == {
        "windows*": "os: windows",
        "ubuntu*": "os: linux",
        "macos 15": "os: mac",
    }
