import json

from tests.rigs.github.cli import call_cli, cli_environment


def test_a_backlog_takes_a_transferred_issue_and_reads_each_workflow_once(github, tracker, repo, tmp_path):
    repo.commit({f".github/workflows/{name}.yml": "on: push" for name in "ab"})
    old = tracker.add_repository("acme/old", maintainers=["ana"])
    old.comment(old.open_issue("Sync stops at night").number, "This belongs in widgets.", by="ana")
    old.transfer(1, repo)
    repo.open_issue("The window stays blank")

    result = call_cli(cli_environment(github, tmp_path), "triage", "acme/widgets", "--json")

    assert len(json.loads(result.stdout)["issues"]) == 2
    assert len([each for each in github.requests if each.path.endswith(".yml")]) == 2


def test_config_check_and_doctor_report_a_limit_that_names_nothing(github, repo, tmp_path):
    policy = "version: 1\nlimits:\n  never_label: [Bugg]\n"
    repo.commit({".github/issuelens.yml": policy})
    (file := tmp_path / "policy.yml").write_text(policy)

    for command in (("config", "check", file, "--repository"), ("doctor",)):
        assert "the nearest is “bug”" in call_cli(cli_environment(github, tmp_path), *command, "acme/widgets").stdout


def test_config_check_and_doctor_report_what_an_owner_file_hides(github, repo, tmp_path):
    files = {".github/issuelens.yml": "version: 1\n", ".github/area_owners.md": "## Audio\nOwners: Ana Silva\n"}
    repo.commit(files)
    (tmp_path / ".github").mkdir()
    for path, text in files.items():
        (tmp_path / path).write_text(text)

    for command in (("config", "check", tmp_path / ".github/issuelens.yml"), ("doctor", "acme/widgets")):
        assert '"Ana Silva" is not a login' in " ".join(
            call_cli(cli_environment(github, tmp_path), *command).stdout.split()
        )
