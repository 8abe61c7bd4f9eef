"""Real service processes that take webhooks, through crashes, upgrades and the loss of their database."""

import json
import resource
import shutil
import time
from pathlib import Path

import httpx
import psutil
import pytest

import issuelens
from issuelens.application.asking import agents
from tests.rigs.github import call_cli, run_cli
from tests.rigs.server import environment_of, serving
from tests.rigs.soak import soak
from tests.rigs.webhooks import ENVIRONMENT, comment_event, until_settled


@pytest.fixture
def settings(github, tmp_path):
    database = {"ISSUELENS_DATABASE_URL": f"sqlite:///{tmp_path / 'jobs.db'}", "ISSUELENS_LEASE_SECONDS": "2"}
    return ENVIRONMENT | github.environment("app") | database


@pytest.fixture
def command(repo):
    def command(name="triage"):
        return comment_event(repo, repo.comment(repo.open_issue("Login fails").number, f"@issuelens {name}", by="ana"))

    return command


def deliver(server, event):
    with httpx.Client(base_url=server.url, trust_env=False, verify=False, timeout=30) as client:
        return client.post(**event.request())


def answers(repo):
    return [sum(each.author.is_bot for each in repo.comments[number].values()) for number in repo.issues]


def wait_for(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


def cli(home, settings, *arguments):
    return call_cli(environment_of(home, settings), *arguments)


def test_a_small_soak_loses_nothing_and_repeats_nothing(tmp_path, database_url):
    nodes = 2 if database_url.startswith("postgresql") else 1
    outcome = soak(tmp_path, database_url, openings=0, commands=18, approvals=6, kills=3 - nodes, nodes=nodes)

    assert (outcome.lost, outcome.repeated, outcome.jobs.keys()) == (0, 0, {"done"}), outcome.faults
    assert outcome.failed_replies > 0


def upgraded(folder):
    """A copy of the program with one more migration, and other code in the workflow, which DBOS would notice."""
    package = Path(shutil.copytree(Path(issuelens.__file__).parent, folder / "issuelens"))
    shutil.copytree(agents.FOLDER, package / "agents", dirs_exist_ok=True)
    versions, queue = package / "adapters/store/migrations/versions", package / "adapters/store/queue/scheduler.py"
    latest = max(versions.glob("[0-9]*.py")).name[:4]
    change = "op.add_column('jobs', sa.Column('note', sa.Text))"
    head = f"import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = '9000', '{latest}'\n"
    (versions / "9000_next.py").write_text(f"{head}def upgrade(): {change}\n")
    signature = "def workflow(job_id: str, ticket: str) -> None:\n"
    assert signature in queue.read_text()
    queue.write_text(queue.read_text().replace(signature, f"{signature}            assert job_id\n"))
    return {"PYTHONPATH": str(folder)}


def test_an_upgrade_finishes_the_jobs_in_flight_and_the_old_program_is_refused(
    tmp_path, github, repo, settings, command
):
    home, old = tmp_path / "home", settings | {"ISSUELENS_MAX_JOBS": "1", "ISSUELENS_DRAIN_SECONDS": "0"}
    github.fail("POST", "/comments$", status=None, after=True, delay=30)
    with serving(home, old, "--no-model") as server:
        assert [deliver(server, command()).status_code for _ in range(3)] == [202] * 3
        wait_for(lambda: sum(answers(repo)))
    assert (sum(answers(repo)), server.process.returncode) == (1, 0)

    with serving(home, settings | upgraded(tmp_path / "next"), "--no-model") as server:
        wait_for(lambda: answers(repo) == [1, 1, 1])
    assert answers(repo) == [1, 1, 1]

    refused = run_cli(environment_of(home, settings), "serve", "--port", "0")
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "newer than this program" in refused.stderr


def test_a_full_disk_gives_503_and_a_parked_job_is_listed_and_retried(tmp_path, github, repo, settings, command):
    url = settings["ISSUELENS_DATABASE_URL"]
    with serving(tmp_path, settings, "--no-model") as server:
        process, event = psutil.Process(server.process.pid), command()
        usual = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (4096, usual[1]))
        reply = deliver(server, event)
        process.rlimit(resource.RLIMIT_FSIZE, usual)
        assert (reply.status_code, "check its disk" in reply.text) == (503, True)

        refusal = github.fail("POST", "/comments$", status=403, message="Resource not accessible", times=100)
        job = deliver(server, event).json()["job"]
        assert (until_settled(url, 60), answers(repo)) == ({"parked": 1}, [0])
        assert f"{job}  event acme/widgets#1  parked" in cli(tmp_path, settings, "jobs").stdout

        refusal.times = 0
        [retried] = json.loads(cli(tmp_path, settings, "jobs", "retry", "--all", "--json").stdout)
        assert (retried["id"], until_settled(url, 60), answers(repo)) == (job, {"done": 1}, [1])


def test_a_lost_database_gives_503_and_its_jobs_go_on_afterwards(tmp_path, github, repo, settings, command, postgres):
    url = postgres.new_database()
    github.fail("POST", "/comments$", status=None, after=True, delay=1)
    with serving(tmp_path, settings | {"ISSUELENS_DATABASE_URL": url}, "--no-model") as server:
        deliver(server, command())
        wait_for(lambda: answers(repo) == [1])
        postgres.stop()
        try:
            refused = deliver(server, event := command())
            wait_for(lambda: "A job waits" in server.log)
        finally:
            postgres.start()

        assert (refused.status_code, deliver(server, event).status_code) == (503, 202)
        assert (until_settled(url, 90), answers(repo)) == ({"done": 2}, [1, 1])


def test_a_service_without_a_secret_does_not_load_dbos(tmp_path, github):
    with serving(tmp_path, github.environment("app") | {"PYTHONPROFILEIMPORTTIME": "1"}, "--no-model") as server:
        imported = {line.rpartition("|")[2].strip() for line in server.log.splitlines()}
    assert ("litestar" in imported, "dbos" in imported) == (True, False)
