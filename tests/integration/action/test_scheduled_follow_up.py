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
