"""The actions' real steps in real processes: in the runner, and against a real `issuelens serve`."""

import json
import re
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from issuelens.adapters.in_memory.model import submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.git_server import GitServer
from tests.rigs.github import Simulator
from tests.rigs.github.routes.actions import runs
from tests.rigs.github.routes.coordination import push_run
from tests.rigs.model_server import ModelServer
from tests.rigs.runner import ACTIONS, Runner
from tests.rigs.server import serving
from tests.rigs.wiki import keep_memory_in, merged, records

TOKEN = "the-servers-own-token"
WORDS = "The cause is here.\n::error::forged ##[warning]forged"
FACT = "Sessions live in Redis"


def verdict(request):
    fields = request.tools["submit"]["properties"]
    if "steps" in fields:
        return submit(steps=[{"job": "criticals", "targets": re.findall(r"hours in (acme/\w+)", request.prompt)}])
    if "edits" in fields:
        return records(FACT)(request)
    if "labels" in fields and "analysis" in fields:
        return submit(labels=[{"name": "bug"}], analysis=WORDS, question="Which version?")
    return submit()


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Shared, since a service takes seconds to start. Each test has a repository of its own."""
    folder = tmp_path_factory.mktemp("world")
    with (
        Simulator(InMemoryTracker()) as github,
        GitServer(folder / "git", token=github.accounts.tokens.__contains__) as git,
        ModelServer(always=verdict) as model,
    ):
        settings = offline_environment() | model.environment | {"GITHUB_SERVER_URL": git.url}
        own = github.environment("app") | settings | {"ISSUELENS_API_TOKEN": TOKEN}
        with serving(folder / "home", own) as server:
            yield github, git, settings, {"agent-url": f"{server.url}/invocations", "agent-token": TOKEN}


@pytest.fixture
def git(world):
    return world[1]


@pytest.fixture(params=["runner", "agent"])
def place(request):
    return request.param


@pytest.fixture
def runner(world, git, tmp_path):
    github, _, settings, _ = world
    name = f"acme/project{len(github.tracker.repositories)}"
    repo = github.tracker.add_repository(name, labels=["bug"], maintainers=["ana"])
    git.commit(f"{name}.wiki", {"Home.md": "# Home\n"})
    return Runner(github, repo, tmp_path, environment=settings)


@pytest.fixture
def also(world, place):
    return world[3] if place == "agent" else {}


def test_a_new_issue_is_triaged(runner, place, also):
    issue = runner.repo.open_issue("$(touch pwned) ::error::title", '"; exit 3 #\nstatus=forged')
    job = runner.example("issue-loop.yml", *runner.opened(issue), also=also)

    [comment] = runner.repo.comments[1].values()
    assert comment.author.login == {"runner": "github-actions[bot]", "agent": "issuelens[bot]"}[place]
    assert (runner.repo.issues[1].labels, "The cause is here." in comment.body) == (("bug",), True)
    assert (job.code, job.outputs["status"], job.commands) == (0, "completed", [])
    assert ("triage started" in job.log, "Done: label bug" in job.summary) == (True, True)
    assert ("install-all" in job.seconds) == (place == "runner")
    assert not list(runner.temp.rglob("pwned"))


def test_the_daily_report_is_a_task(runner, also):
    runner.repo.open_issue("Login is slow")
    job = runner.example("daily-report.yml", "schedule", {}, also=also | {"output-mode": "quiet"})

    answer = Path(job.outputs["response-path"]).read_text()
    assert (job.code, job.outputs["status"]) == (0, "completed"), job.log
    assert json.loads(answer[answer.index("{") :])["totalIssues"] == 1
    assert ("Login is slow" in job.summary, "Login is slow" in job.log) == (True, False)


@pytest.mark.parametrize("visibility", ["public", "private"])
def test_an_agents_answer_is_shown_in_public_only_if_its_sources_are_public(runner, world, visibility):
    other = runner.github.tracker.add_repository(f"acme/{visibility}core", visibility=visibility)
    other.open_issue("The canary leaks")
    task = {"request-type": "task", "input": f"Report the critical issues of the last 24 hours in {other.info.name}"}
    job = runner.run("schedule", {}, task | world[3])

    assert "canary" in Path(job.outputs["response-path"]).read_text(), job.log
    assert {"canary" in job.log, "canary" in job.summary, "is not shown" not in job.log} == {visibility == "public"}


def test_a_push_goes_through_the_queue_and_the_coordinator_into_the_wiki(runner, git, also):
    repo, github = runner.repo, runner.github
    before = repo.commit({".github/workflows/team-memory-coordinator.yml": ""})
    merged(repo), merged(repo)
    push_run(github, repo, runner.run_id)
    assert runner.example("team-memory-post-merge.yml", *runner.pushed(before)).code == 0
    dispatch = runner.dispatched(by="github-actions[bot]", **runs(github)[-1].inputs)
    job = runner.example("team-memory-coordinator.yml", *dispatch, also=also)

    wiki = f"{repo.info.name}.wiki"
    assert (job.code, job.outputs["status"], job.outputs["wiki-sha"]) == (0, "updated", git.head(wiki)), job.log
    assert git.files(wiki)["Home.md"].decode().count(FACT) == 2


def test_a_held_wiki_edit_is_never_shown_and_a_run_by_hand_applies_it(runner, git):
    repo, wiki = runner.repo, f"{runner.repo.info.name}.wiki"
    before, original = repo.commit({".github/issuelens.yml": "version: 1\nlimits: {review: [wiki]}"}), git.head(wiki)
    merged(repo)
    held = runner.example("team-memory.yml", *runner.pushed(before))

    assert (held.code, held.outputs["status"], git.head(wiki)) == (1, "needs-review", original), held.log
    assert ("Held for review" in held.summary, FACT in held.log + held.summary) == (True, False)
    by_hand = runner.example("team-memory.yml", *runner.dispatched(pull_request_number=1))
    assert by_hand.outputs == {"status": "updated", "wiki-repository": repo.info.name, "wiki-sha": git.head(wiki)}


def test_an_agent_records_another_repositorys_merge_in_the_coordinators_wiki(runner, git, world):
    home = runner.repo.info.name
    source = runner.github.tracker.add_repository(f"{home}tools")
    keep_memory_in(source, home)
    merged(source)
    also = world[3] | {"source-repositories": json.dumps({source.info.name: source.info.id})}
    dispatch = runner.dispatched(source_repository=source.info.name, pull_request_number=1)
    job = runner.example("team-memory-coordinator.yml", *dispatch, also=also)

    assert job.outputs == {"status": "updated", "wiki-repository": home, "wiki-sha": git.head(f"{home}.wiki")}, job.log


def test_all_but_the_work_in_the_runner_needs_only_the_light_packages():
    light = {*re.findall(r"^[\w-]+", (ACTIONS / "light.txt").read_text(), re.MULTILINE), "issuelens"}
    theirs = {"anyio", "certifi", "h11", "httpcore", "idna", "typing_extensions"}
    absent = [name for name, [package, *_] in packages_distributions().items() if package.lower() not in light | theirs]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent})); import issuelens.entrypoints.action.steps"
    done = subprocess.run([sys.executable, "-I", "-c", script], capture_output=True, text=True, check=False)
    assert ("numpy" in absent, done.stderr) == (True, "")
