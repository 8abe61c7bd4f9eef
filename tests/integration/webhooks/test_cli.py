import json
from contextlib import closing

import pytest
from msgspec.structs import asdict

from issuelens.adapters.store.database import Database
from issuelens.adapters.store.queue.tables import jobs
from issuelens.domain.events.queue import QueueItem
from issuelens.entrypoints.cli import main


@pytest.fixture(autouse=True)
def stalled(tmp_path, monkeypatch):
    monkeypatch.setenv("ISSUELENS_HOME", str(tmp_path))
    first, second = (QueueItem(id=name, key="k", kind="event", subject="acme/widgets#1", task="{}") for name in "ab")
    rows = [asdict(first.parked("[red]broken")), asdict(second.deferred("wait", 3600))]
    with closing(Database(f"sqlite:///{tmp_path}/issuelens.db")) as database:
        database.transact(lambda db: db.execute(jobs.insert(), rows))


def test_stalled_jobs_are_listed_until_they_are_dismissed(capsys):
    assert main(["jobs"]) == 0
    listing = capsys.readouterr().out
    assert "a  event acme/widgets#1  parked  [red]broken" in listing and "1 deferred, 1 parked." in listing

    assert main(["jobs", "dismiss", "--all", "--json"]) == 0
    assert {each["id"]: each["state"] for each in json.loads(capsys.readouterr().out)} == {"a": "done", "b": "done"}
    assert main(["jobs", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["jobs"] == []


def test_a_job_must_be_named_known_and_stalled(capsys):
    assert [main(["jobs", "dismiss", *ids]) for ids in ([], ["nobody"], ["a"], ["a"])] == [2, 1, 0, 1]
    errors = capsys.readouterr().err
    assert all(cause in errors for cause in ("give --all", "no job 'nobody'", "Job a is done"))
