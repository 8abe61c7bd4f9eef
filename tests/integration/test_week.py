"""`search` and `attention` through the command line, the tools and a digest."""

import json
import re

import pytest

from issuelens.adapters.in_memory.notifier import InMemoryNotifier
from issuelens.api import Requester, find_attention, search_issues, send_digest
from issuelens.application.tools import read_tools
from tests.rigs.github import call_cli, cli_environment
from tests.rigs.history import rows

NAME, ME = "acme/widgets", Requester("cli")


@pytest.fixture(autouse=True)
def issues(repo):
    repo.commit({".github/issuelens.yml": "version: 1\nfollow_up:\n  label: question\n"})
    repo.open_issue("Upload stalls", "The upload stalls at once.", labels=("bug",))
    repo.open_issue("Dark theme", "Also for the upload page, the list of files and all the settings.")
    repo.label(2, "question", by="ana")


def numbers(entries):
    return [each["number"] for each in entries]


def test_the_commands_sync_first_and_honour_the_waiting_label(github, tmp_path):
    environment = cli_environment(github, tmp_path)
    found = json.loads(call_cli(environment, "search", NAME, "-label:p1 uploads", "--limit", "1", "--json").stdout)
    turns = json.loads(call_cli(environment, "attention", NAME, "--json").stdout)
    refused = call_cli(environment, "search", NAME, "lable:bug")

    assert (found["total"], numbers(found["issues"]), found["complete"]) == (2, [1], True)
    assert (numbers(turns["unanswered"]), numbers(turns["waiting_on_reporter"])) == ([1], [2])
    assert (refused.returncode, "`lable:` is not a qualifier" in refused.stderr) == (2, True)


def test_both_work_on_an_import_with_no_github(github, tmp_path):
    environment, said = cli_environment(github, tmp_path), {"createdAt": "2024-06-01T00:00:00Z", "body": "Zeppelin?"}
    asked = {"state": "open", "assignees": [], "comments": [said | {"author": "ana", "authorAssociation": "OWNER"}]}
    (file := tmp_path / "issues.json").write_text(json.dumps([rows(2)[0], rows(2)[1] | asked]))
    call_cli(environment, "import", NAME, str(file))

    assert '"zeppelin" in the comments' in call_cli(environment, "search", NAME, "zeppelin", "--offline").stdout
    assert "Waiting on the reporter (1)" in call_cli(environment, "attention", NAME, "--offline").stdout
    assert github.requests == []


async def test_a_search_follows_changes_and_a_tool_says_when_its_total_is_partial(wire, repo, monkeypatch):
    lens = wire().lens()
    assert (await search_issues(lens, NAME, "upload", ME)).total == 2
    repo.update(2, body="Please.")
    assert (await search_issues(lens, NAME, "upload", ME)).total == 1

    monkeypatch.setattr("issuelens.adapters.in_memory.tracker._PAGE_SIZE", 1)
    for _ in range(12):
        repo.open_issue("Upload fails")
    search, attention = read_tools(lens.reader(ME, NAME), ["search", "attention"])
    found = (await search.call({"repository": NAME, "query": "upload", "per_page": 2})).result
    turns = (await attention.call({"repository": NAME, "limit": 1})).result

    assert (len(found["issues"]), found["complete"], "issuelens sync" in found["notes"][0]) == (2, False, True)
    assert len(turns["unanswered"]) == 1 < turns["totals"]["unanswered"]


async def test_a_digest_is_previewed_and_then_sent(wire):
    lens = wire(notifier=(notifier := InMemoryNotifier()), recipients="team@acme.org").lens()
    report = await find_attention(lens, NAME, ME)
    await send_digest(lens, report, ME, channel="email")
    assert not notifier.sent

    await send_digest(lens, report, ME, channel="email", recipients=["ana@acme.org"], apply=True)

    [sent] = notifier.sent
    assert sent.recipients == ("ana@acme.org",)
    assert re.search(r"<a [^>]*acme/widgets/issues/1[^>]*>#1 Upload stalls</a>", sent.body)
