"""From `issuelens sweep` to a closed issue and back, against the simulator."""

import json

from issuelens.entrypoints.cli import main
from tests.rigs.github import cli_environment


def test_a_sweep_closes_nothing_until_the_inbox_approves(github, repo, tmp_path, monkeypatch, capsys):
    for name, value in cli_environment(github, tmp_path, "token").items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        repo.open_issue("Saving a note fails", "Press Save twice, and the note is empty.")

    def run(*arguments):
        assert main(list(arguments)) == 0
        return capsys.readouterr().out

    result = json.loads(run("sweep", "acme/widgets", "--apply", "--json"))
    assert [(each["number"], each["original"]) for each in result["duplicates"]] == [(2, 1)]
    assert (result["fixed"], result["abandoned"], github.writes) == ([], [], [])
    assert "The loop for missing information is off" in run("follow-up", "acme/widgets")

    run("inbox", "approve", result["held"]["2"])
    assert (repo.issues[2].state_reason, repo.originals, len(repo.comments[2])) == ("duplicate", {2: 1}, 1)
    run("undo", result["held"]["2"])
    assert "0 of 2 open issues" in run("sweep", "acme/widgets")
