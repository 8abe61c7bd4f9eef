"""Plain commands, `apply` and `undo` in jobs that share no database."""

import io
import sqlite3
import zipfile
from contextlib import closing
from datetime import timedelta

import msgspec
import pytest

from issuelens.adapters.history.local import LocalHistory
from issuelens.domain.clock import now
from issuelens.domain.history.advice import Advice, Suggestion
from issuelens.domain.history.mirror import Mark
from tests.rigs.follow_up import let_pass
from tests.rigs.github.routes.actions import runs

LOOP = "issue-loop.yml"
POLICY = """\
version: 1
limits: {review: [label]}
rules: [{title: "*crash*", label: bug, reply: Please attach the log.}]
"""


@pytest.fixture
def say(runner, repo):
    def say(text):
        job = runner.example(LOOP, *runner.commented(repo.comment(1, text, by="ana")))
        assert job.code == 0, job.log
        return repo.issues[1].labels

    return say


@pytest.fixture
def triaged(runner, repo):
    def triaged(policy=POLICY, **inputs):
        repo.commit({".github/issuelens.yml": policy})
        issue = repo.open_issue("It crashes on start", "Every time.", created_at=now() - timedelta(minutes=1))
        return runner.example(LOOP, *runner.opened(issue), also=inputs)

    return triaged


def last_reply(repo):
    return [each.body for each in repo.comments[1].values() if each.author.is_bot][-1]


def test_what_was_shown_is_applied_and_undone_in_later_jobs(triaged, say, repo):
    assert "`@issuelens apply`" in triaged().summary
    repo.commit({".github/issuelens.yml": POLICY.replace("label: bug", "label: p1")})
    assert say("@issuelens apply") == ("bug",)
    assert (say("@issuelens undo"), "attach the log" in last_reply(repo)) == ((), True)
    assert (say("@issuelens undo"), "Withdrawn" in last_reply(repo)) == ((), True)
    assert (say("@issuelens apply"), "nothing waiting" in last_reply(repo)) == ((), True)


def test_historys_guess_is_shown_and_then_applied(runner, repo, say, monkeypatch):
    async def advise(*_):
        return Advice(labels=(Suggestion("p1", 0.6, "on similar issues"),))

    monkeypatch.setattr(LocalHistory, "advise", advise)
    job = runner.example(LOOP, *runner.opened(repo.open_issue("It is slow to start", "Every single time.")))
    assert ("- label p1" in job.summary, repo.issues[1].labels) == (True, ()), job.summary
    assert say("@issuelens apply") == ("p1",)


def test_a_dismissed_suggestion_is_not_applied(triaged, say, repo):
    repo.suggestions.enabled = True
    triaged(POLICY + "suggestions: true")
    [suggestion] = repo.suggestions.on_issue[1]
    repo.suggestions.resolve(1, suggestion.id, approve=False)
    assert say("@issuelens apply") == ()


def test_a_dismissal_is_final_in_later_jobs(triaged, say, repo):
    repo.suggestions.enabled = True
    triaged(POLICY + "suggestions: true")
    repo.suggestions.resolve(1, repo.suggestions.on_issue[1][0].id, approve=False)
    assert (say("@issuelens retriage"), [each.state for each in repo.suggestions.on_issue[1]]) == ((), ["dismissed"])


def learned(runner, tmp_path):
    """The labels that count as people's in the history that a sync leaves in the cache."""
    assert runner.example("issue-history.yml", "schedule", {}).code == 0
    [saved] = (tmp_path / "cache").iterdir()
    with closing(sqlite3.connect(saved / "issuelens.db")) as database:
        [(marks,)] = database.execute("select marks from mirrored_issues where number = 1")
    return {each.subject for each in msgspec.json.decode(marks, type=list[Mark]) if each.standing == "maintainer"}


def test_history_learns_what_was_approved_or_commanded_and_not_our_own_picks(triaged, say, runner, repo, tmp_path):
    repo.suggestions.enabled = True
    triaged('version: 1\nsuggestions: true\nlimits: {review: [label]}\nrules: [{title: "*", label: bug, assign: bo}]')
    [suggestion] = (each for each in repo.suggestions.on_issue[1] if each.state == "pending")
    repo.suggestions.resolve(1, suggestion.id, approve=True)
    say("@issuelens label p1")
    assert (repo.issues[1].assignees, learned(runner, tmp_path)) == (("bo",), {"bug", "p1"})


def test_history_learns_what_apply_wrote(triaged, say, runner, repo, tmp_path):
    triaged()
    say("@issuelens apply")
    repo.label(1, "p1", by="other[bot]")
    assert learned(runner, tmp_path) == {"bug"}


@pytest.mark.parametrize("summary", ["full", "none"])
def test_undo_dismisses_our_suggestion(triaged, say, repo, summary):
    repo.suggestions.enabled = True
    triaged(POLICY.replace(", reply: Please attach the log.", "") + "suggestions: true", **{"summary-mode": summary})
    say("@issuelens undo")
    assert [each.state for each in repo.suggestions.on_issue[1]] == ["dismissed"]


def test_a_dropped_command_is_made_up_for_once(repo, say):
    repo.open_issue("It is slow")
    repo.comment(1, "@issuelens label bug p1", by="ana")
    assert say("@issuelens unlabel bug") == ("p1",)
    assert say("@issuelens assign me") == ("p1",)


@pytest.mark.parametrize("origin", [{"event": "pull_request"}, {"workflow": "ci.yml"}, {"ref": "topic"}])
def test_only_this_workflows_own_record_is_believed(triaged, say, repo, github, origin):
    triaged()
    vars(runs(github)[0]).update(origin)
    assert (say("@issuelens apply"), "no triage" in last_reply(repo)) == ((), True)


def test_what_the_summary_hides_does_not_travel(triaged, github):
    assert "`@issuelens apply`" not in triaged(**{"summary-mode": "status"}).summary
    record = zipfile.ZipFile(io.BytesIO(runs(github)[0].artifact)).read("record.json")
    assert (b"attach the log" in record, b'"bug"' in record) == (True, False)


def test_a_job_without_the_permission_says_which(runner, repo, github):
    repo.open_issue("It is slow")
    permissions = {"contents": "read", "issues": "write"}
    token = github.accounts.issue("actions", "github-actions[bot]", permissions, ["acme/widgets"])
    event = runner.commented(repo.comment(1, "@issuelens undo", by="ana"))
    job = runner.run(*event, {"request-type": "issue-loop"}, token=token)
    assert ("`actions: read`" in job.error, "`actions: read`" in last_reply(repo)) == (True, True)


def test_a_comment_that_was_deleted_is_not_posted_again_by_a_later_job(triaged, runner, repo):
    triaged()
    let_pass(repo, 1)  # GitHub's times are whole seconds, and all of this may fit into one
    del repo.comments[1][next(iter(repo.comments[1]))]

    job = runner.example(LOOP, *runner.commented(repo.comment(1, "It still crashes.", by=repo.issues[1].author.login)))

    assert job.code == 0 and not any(each.author.is_bot for each in repo.comments[1].values()), job.log
