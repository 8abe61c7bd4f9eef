import time

import pytest

from issuelens.application.commands import propose_command
from issuelens.application.events.queue.intake import Intake
from issuelens.application.events.queue.worker import Worker
from issuelens.domain.effects.pace import Pace
from issuelens.domain.events.tasks import comment_job, opening_job
from issuelens.domain.grants import Requester
from tests.rigs.runner import Runner
from tests.rigs.triage import comments


@pytest.fixture
def work():
    async def ready():
        pass

    async def work(desk, job):
        worker = Worker(Intake(desk.lens, desk.container.jobs(), desk.container.watchlist()), ready)
        await desk.container.jobs().submit([job])
        return await worker.handle(job)

    return work


async def test_an_issues_labels_go_in_one_request(desk_on_github, github, repo):
    await desk_on_github(issuelens_review=False).hold()

    assert repo.issues[1].labels == ("bug", "area-auth")
    assert [each.path.rpartition("/")[2] for each in github.writes] == ["labels", "assignees", "comments"]


async def test_the_eyes_are_dropped_when_they_would_wait(desk_on_github, github, repo):
    desk = desk_on_github(issuelens_review=False, issuelens_writes_per_minute=1)
    await desk.lens.ports.turns.reserve_writes(Pace(1, goes_first=True), 40)

    await propose_command(desk.lens, "triage", repo.open_issue("Crash").ref, Requester("user", "ana"))

    assert github.writes == []


async def test_after_a_flood_a_command_is_answered_and_new_issues_wait(desk_on_github, repo, work, monkeypatch):
    desk = desk_on_github(issuelens_review=False, issuelens_writes_per_minute=60, issuelens_daily_runs_per_repository=1)
    with monkeypatch.context() as earlier:
        now = time.time()
        earlier.setattr("issuelens.adapters.store.turns.time.time", lambda: now - 20 * 60)
        await desk.lens.ports.turns.reserve_writes(Pace(60, goes_first=False), 400)
    first, second, old = (repo.open_issue("Login fails", author=name) for name in ("eve", "mal", "zoe"))
    command = comment_job(old.ref, repo.comment(old.number, "@issuelens triage", by="ana"))

    paced, capped, answered = [await work(desk, job) for job in (opening_job(first), opening_job(second), command)]

    assert (paced.state, "limit on writes" in paced.reason) == ("deferred", True)
    assert (capped.state, "cap of 1 runs" in capped.reason) == ("deferred", True)
    assert (answered.state, answered.goes_first, len(comments(repo, old))) == ("done", True, 2), (
        "the command and its answer"
    )


def test_a_runner_stops_at_the_daily_cap_by_what_github_shows(github, repo, tmp_path):
    runner = Runner(github, repo, tmp_path, in_process=True, environment={"ISSUELENS_DAILY_RUNS_PER_AUTHOR": "2"})
    flood = [repo.open_issue(f"Spam {each}", author="eve") for each in range(3)]

    jobs = [runner.example("issue-loop.yml", *runner.opened(each)) for each in (*flood[1:], repo.open_issue("Real"))]

    assert [("cap of 2 runs" in each.summary, each.code) for each in jobs] == [(False, 0), (True, 0), (False, 0)]
