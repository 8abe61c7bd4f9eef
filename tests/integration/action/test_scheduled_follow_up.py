"""The loop for missing information in Actions, through the example workflows."""

from issuelens.domain.tracker.issues import Label
from tests.rigs.follow_up import FILES, WAITING, filled, let_pass

LOOP = "issue-loop.yml"


def test_the_follow_up_asks_reminds_proposes_closing_and_hears_an_edit(runner, repo):
    repo.labels.append(Label(WAITING))
    repo.commit(FILES)
    issue = repo.open_issue("Saving fails", filled(version="idk"))
    runner.example(LOOP, *runner.opened(issue))
    let_pass(repo, 15)
    runner.example("issue-follow-up.yml", "schedule", {})
    assert (len(repo.comments[1]), repo.issues[1].labels) == (2, (WAITING,))

    let_pass(repo, 16)
    job = runner.example("issue-follow-up.yml", "workflow_dispatch", {})
    assert (job.code, "closing is proposed" in job.summary, repo.issues[1].state) == (0, True, "open"), job.log

    name, payload = runner.opened(repo.update(1, body=filled()))
    runner.example(LOOP, name, payload | {"action": "edited"})
    assert repo.issues[1].labels == ()


def test_a_command_approves_a_due_closing_and_a_lost_edit_is_found(runner, repo):
    repo.labels.append(Label(WAITING))
    repo.commit(FILES)
    for title in ("Saving fails", "Printing hangs"):
        repo.label(repo.open_issue(title, filled(version="idk")).number, WAITING, by="ana")
    let_pass(repo, 31)
    repo.edit(2, filled(steps="Print a long note."), by="reporter")
    job = runner.example("issue-follow-up.yml", "schedule", {})
    assert (job.summary.count("`@issuelens close`"), repo.issues[2].labels) == (1, ()), job.log

    runner.example(LOOP, *runner.commented(repo.comment(1, "@issuelens close", by="ana")))
    assert (repo.issues[1].state_reason, len(repo.comments[1])) == ("not_planned", 2)


def test_a_closing_that_was_dismissed_on_the_issue_is_not_proposed_again(runner, repo):
    repo.suggestions.enabled = True
    repo.commit({".github/issuelens.yml": FILES[".github/issuelens.yml"] + "suggestions: true"})
    repo.label(repo.open_issue("Saving fails").number, WAITING, by="ana")
    let_pass(repo, 31)
    assert "closing is proposed" in runner.example("issue-follow-up.yml", "schedule", {}).summary
    repo.suggestions.resolve(1, repo.suggestions.on_issue[1][0].id, approve=False)
    assert "Something was due on 0" in runner.example("issue-follow-up.yml", "schedule", {}).summary
