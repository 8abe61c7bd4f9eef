from tests.rigs.github import call_cli, cli_environment


def test_the_list_names_only_what_still_waits(github, repo, tmp_path):
    rule = "rules: [{title: '*crash*', label: bug, assign: ana}]"
    repo.commit({".github/issuelens.yml": f"version: 1\nlimits: {{review: [assign]}}\n{rule}\n"})
    repo.open_issue("A crash on start", "It stops when I open the first note.")
    environment = cli_environment(github, tmp_path)

    call_cli(environment, "triage", "acme/widgets#1", "--apply")

    assert repo.issues[1].labels == ("bug",)
    assert call_cli(environment, "inbox").stdout.splitlines()[1].strip() == "assign ana"
