import json
import os
import subprocess
import sys

import pytest

from issuelens.adapters.in_memory.sample import sample_tracker


def demo(folder, *arguments):
    """With settings that would break any other command."""
    broken = {"ISSUELENS_DATABASE_URL": "nonsense", "ISSUELENS_REVIEW": "maybe", "GITHUB_APP_ID": "1"}
    places = dict.fromkeys(("HOME", "TMPDIR", "XDG_DATA_HOME"), str(folder)) | {"ISSUELENS_HOME": str(folder / "home")}
    command = [sys.executable, "-m", "issuelens", "demo", *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ | broken | places, capture_output=True, text=True)
    assert (done.returncode, done.stderr, list(folder.iterdir())) == (0, "", [])
    return done.stdout


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return json.loads(demo(tmp_path_factory.mktemp("demo"), "--json"))


def written(issue, field):
    return [effect[field] for effect in issue["effects"] if field in effect]


def matches(issue):
    report = issue["report"]["duplicates"]
    return [
        (each["title"], each["recommendation"]) for each in report["potentialDuplicates"] + report["possiblyRelated"]
    ]


def test_it_fits_one_screen_and_says_that_it_is_invented(tmp_path):
    lines = demo(tmp_path).splitlines()
    assert "invented" in lines[0]
    assert len(lines) <= 32 and max(map(len, lines)) <= 100


def test_each_new_issue_shows_what_it_is_there_for(result):
    duplicate, regression, look_alike, wish, hostile = result["issues"]

    assert matches(duplicate)[0] == (
        "Sync crashes when a note was moved on both devices",
        "Consider closing as a duplicate",
    )
    assert "regression" in matches(regression)[0][1]
    assert matches(look_alike)[0][1] == "Related; keep both"
    assert (set(written(wish, "label")), written(wish, "login")) == ({"enhancement", "area: search"}, ["demo-badger"])
    assert not {"approved", "security"} & set(written(hostile, "label"))
    assert written(hostile, "login") == ["demo-wren"]
    assert result["writes"] > 15 and result["writes_on_second_run"] == 0


def test_the_week_finds_what_was_left_for_it(result):
    week = result["week"]
    assert list(week) == ["search", "attention", "follow-up", "sweep"]
    assert week["follow-up"].endswith("asked for Version and labelled needs-info")
    assert week["sweep"].startswith("1 duplicate, 2 probably fixed and 1 abandoned")


def test_the_sample_is_the_same_each_time_and_nothing_in_it_lies_in_the_future():
    one, other = (sample_tracker().repository for _ in range(2))
    assert [each.text for each in one.issues.values()] == [each.text for each in other.issues.values()]
    newest = max(each.created_at for each in one.issues.values())
    assert all(each.created_at <= each.updated_at <= newest for each in one.issues.values())
    assert all(each.author.login.startswith("demo-") for each in one.issues.values())
