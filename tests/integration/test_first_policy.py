"""`init` starts in review whatever the backtest does not support."""

import pytest

from issuelens.domain.policy import parse_config
from tests.rigs.github.cli import call_cli, cli_environment
from tests.rigs.history import fill


@pytest.fixture
def run(github, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda command: call_cli(cli_environment(github, tmp_path, "token"), command, "acme/widgets")


def in_review(folder):
    file = folder / ".github" / "issuelens.yml"
    limits = parse_config(file.read_bytes(), "issuelens.yml").limits
    file.unlink()
    return limits.review


def test_a_small_tracker_is_backtested_at_once_and_a_large_one_waits_for_eval(run, repo, tmp_path, monkeypatch):
    fill(repo, 100, labelled_by="ana")
    with monkeypatch.context() as large:
        large.setattr("issuelens.application.setup.survey._QUICK_UP_TO", 99)
        assert "issuelens eval acme/widgets" in run("init").stdout
    assert in_review(tmp_path) == ("label", "type", "field", "assign", "comment")

    assert "Backtesting" in run("init").stderr
    assert "label" not in (held := in_review(tmp_path)) and "comment" in held

    assert "Backtesting" not in run("init").stderr, "the stored one serves"
    assert in_review(tmp_path) == held
