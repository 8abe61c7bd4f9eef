"""The issue loop with no agent, through the example workflows and with the permissions that they ask for."""

import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from issuelens.adapters.in_memory.model import submit
from issuelens.domain.clock import now
from tests.rigs.model_server import ModelServer

LOOP = "issue-loop.yml"
TRACE = "TypeError: cannot read token\n    at refresh (auth.js:10)\n    at login (auth.js:20)\n    at main (app.js:3)"


@pytest.fixture
def issue(repo):
    """One that history alone has something to say about."""
    repo.open_issue("Login crashes when the token is refreshed", TRACE, author="first")
    return repo.open_issue("Login crashes when the token is refreshed", TRACE)


def ours(repo, issue):
    return [each.body for each in repo.comments[issue.number].values() if each.author.is_bot]


def hold_comments(repo):
    repo.commit({".github/issuelens.yml": "version: 1\nlimits:\n  review: [comment]\n"})


def test_a_second_run_for_the_same_event_writes_nothing(runner, repo, issue, github):
    first = runner.example(LOOP, *runner.opened(issue))
    writes = len(github.writes)
    second = runner.example(LOOP, *runner.opened(issue))

    assert (first.outputs["status"], "#1" in ours(repo, issue)[0]) == ("completed", True), first.log
    assert "shares " in first.summary.partition("### Closest issues: #1")[2]
    assert ("No action" in second.summary, len(github.writes)) == (True, writes)


def test_a_run_answers_the_command_whose_own_run_was_dropped(runner, repo, issue):
    dropped = repo.comment(issue.number, "@issuelens triage", by="ana")
    repo.comment(issue.number, "@issuelens triage", by="stranger")
    job = runner.example(LOOP, *runner.commented(repo.comment(issue.number, "Me too", by="stranger")))

    [answer] = ours(repo, issue)
    assert (job.code, f":{dropped.id}:triage:" in answer) == (0, True)


def test_held_effects_show_in_the_summary_until_a_person_dispatches(runner, repo, issue):
    hold_comments(repo)
    held = runner.example(LOOP, *runner.opened(issue))
    assert ("Held for review: 1" in held.summary, "#1" in held.summary.partition("Held for review")[2]) == (True, True)
    assert "run to approve" not in held.summary

    runner.example(LOOP, *runner.dispatched(by="github-actions[bot]", issue_number=issue.number))
    runner.example(LOOP, *runner.commented(repo.comment(issue.number, "@issuelens triage", by="reporter")))
    assert ours(repo, issue) == []

    applied = runner.example(LOOP, *runner.dispatched(by="ana", issue_number=issue.number))
    assert (len(ours(repo, issue)), "Held" in applied.summary) == (1, False)


def test_a_maintainers_command_applies_what_review_would_hold(runner, repo, issue):
    runner.environment = {"ISSUELENS_REVIEW": "true"}
    runner.example(LOOP, *runner.opened(issue))
    assert ours(repo, issue) == []
    runner.example(LOOP, *runner.commented(repo.comment(issue.number, "@issuelens triage", by="ana")))
    assert len(ours(repo, issue)) == 1


def test_a_write_that_fails_fails_the_job(runner, issue, github):
    github.fail("POST", "/comments$", status=403, message="Resource not accessible by integration")
    job = runner.example(LOOP, *runner.opened(issue))
    assert (bool(job.error), job.outputs["status"], "Not done" in job.summary) == (True, "failed", True)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [("version: 1\nlimit: {}", "limit"), ("version: 1\ninstructions: {labeling: {path: gone.md}}", "labeling policy")],
)
def test_invalid_policy_fails_the_job(runner, repo, issue, policy, cause):
    repo.commit({".github/issuelens.yml": policy})
    assert cause in runner.example(LOOP, *runner.opened(issue)).error


def test_a_command_that_needs_a_missing_model_says_so(runner, repo, issue):
    job = runner.example(LOOP, *runner.commented(repo.comment(issue.number, "@issuelens plan", by="ana")))
    assert "needs a model" in job.error


def test_the_cache_holds_one_mirror_and_spares_the_next_run_its_reading(runner, repo, issue, github, tmp_path):
    for number in range(250):
        repo.open_issue(f"Question {number}", created_at=now() - timedelta(days=300 - number))
    synced = runner.example("issue-history.yml", "schedule", {})
    assert "complete, with 252 issues" in synced.summary
    github.requests.clear()
    runner.example(LOOP, *runner.opened(issue))

    listings = sum(each.path.endswith("/issues") for each in github.requests)
    assert (listings, len(ours(repo, issue))) == (2, 1), "one for the history, and one for the daily cap"
    assert list((runner.temp / "issuelens-history").iterdir()) == []
    [saved] = (tmp_path / "cache").iterdir()
    assert {each.name for each in saved.iterdir()} == {"issuelens.db", "index"}
    assert [each.suffix for each in (saved / "index").iterdir()] == [".index"]
    with closing(sqlite3.connect(saved / "issuelens.db")) as database:
        tables = [name for (name,) in database.execute("select name from sqlite_master where type = 'table'")]
        rows = {table: database.execute(f"select count(*) from {table}").fetchone()[0] for table in tables}
    assert rows["mirrors"] == 1
    assert [table for table in rows if rows[table] and not table.startswith(("mirror", "alembic"))] == []


def test_a_private_partners_issues_reach_neither_the_cache_nor_a_record(runner, repo, github, tracker, tmp_path):
    repo.info = replace(repo.info, visibility="private")
    tracker.add_repository("acme/core", visibility="private").open_issue("Login crashes on a canary's token", TRACE)
    issue = repo.open_issue("Login crashes on a token", TRACE, author="another")
    runner.environment["ISSUELENS_RELATED_REPOSITORIES"] = "acme/widgets=acme/core"
    both = {"github-token": github.actions_token}

    runner.example("issue-history.yml", "schedule", {}, also=both)
    job = runner.example(LOOP, *runner.opened(issue), also=both)
    kept = [*runner.temp.glob("*/record.json")]
    runner.example("issue-history.yml", "schedule", {}, also=both)

    assert kept and "`acme/core#1`" in ours(repo, issue)[0]
    kept += [each for each in (tmp_path / "cache").rglob("*") if each.is_file()]
    assert [each.name for each in kept if b"canar" in each.read_bytes()] == []
    assert "canar" not in job.log + job.summary


def test_nothing_but_the_history_comes_out_of_the_cache(runner, repo, issue, tmp_path):
    runner.example("issue-history.yml", "schedule", {})
    [saved] = (tmp_path / "cache").iterdir()
    (saved / ".env").write_text("ISSUELENS_REVIEW=true")
    runner.example(LOOP, *runner.opened(issue))
    assert len(ours(repo, issue)) == 1


def test_the_weekly_summary_says_whose_turn_it_is(runner, issue, github):
    job = runner.example("weekly-attention.yml", "schedule", {})
    assert (job.code, "Unanswered (2)" in job.summary, github.writes) == (0, True, []), job.log
    unsent = runner.example("weekly-attention.yml", "schedule", {}, also={"digest": "email"})
    assert (unsent.code, "MAILING_URL" in unsent.summary) == (1, True)


@pytest.mark.parametrize(
    ("home", "other", "is_shown"),
    [("public", "private", False), ("public", "public", True), ("private", "private", True)],
)
def test_a_public_log_shows_nothing_from_a_private_repository(runner, repo, github, tracker, home, other, is_shown):
    repo.info = replace(repo.info, visibility=home)
    tracker.add_repository("acme/core", visibility=other).open_issue("The canary leaks")
    routed = submit(steps=[{"job": "answer", "targets": ["acme/core"]}])
    task = {"request-type": "task", "input": "What is open in acme/core?", "github-token": github.actions_token}
    with ModelServer(routed, submit(answer="The canary leaks.")) as model:
        runner.environment |= model.environment
        job = runner.run("schedule", {}, task)

    assert (job.code, "canary" in job.log, "canary" in job.summary) == (0, is_shown, is_shown), job.log
    assert ("is not shown" in job.log, "is not shown" in job.summary) == (not is_shown, not is_shown)
    assert "canary" in Path(job.outputs["response-path"]).read_text()
