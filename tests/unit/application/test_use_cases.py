"""The function of each role, as another program calls it."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import pytest

from issuelens import api
from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.notifier import InMemoryNotifier

SOURCE = Path(api.__file__).parent
ANA = api.Requester("cli")


def critical(*numbers):
    return submit(
        critical=[{"number": n, "kind": "blocking", "priority": "High", "summary": "Broken."} for n in numbers]
    )


@pytest.fixture
def scan(wire, repo):
    """Its model finds #1 the first time that it is asked, and #2 the second."""
    repo.open_issue("Crash on start")
    repo.open_issue("Data loss")
    lens = wire(ScriptedModel(critical(1), critical(2))).lens()
    return lambda **more: api.find_criticals(lens, "acme/widgets", ANA, labels=["bug"], **more)


def labelled(repo):
    return [number for number, issue in repo.issues.items() if "bug" in issue.labels]


async def test_a_label_that_reads_like_a_limit_is_only_a_name(wire, tracker):
    repo = tracker.add_repository("acme/other", labels=["dry-run"])
    repo.open_issue("Crash on start")
    await api.find_criticals(wire(ScriptedModel(critical(1))).lens(), "acme/other", ANA, labels=["dry-run"], apply=True)
    assert repo.issues[1].labels == ("dry-run",)


async def test_a_scan_labels_what_its_preview_showed(scan, repo):
    preview = await scan()
    assert preview.receipts is None
    assert [each.issue_number for each in preview.report.critical_issues_summary] == [1]

    assert (await scan(apply=True)).report == preview.report
    assert labelled(repo) == [1]
    await scan(apply=True)
    assert labelled(repo) == [1, 2]


async def test_a_scan_labels_nothing_unseen_when_a_previewed_issue_changes(scan, repo):
    await scan()
    repo.update(1, title="Never mind")

    assert [each.outcome for each in (await scan(apply=True)).receipts] == ["not_applied"]
    assert labelled(repo) == []


async def test_a_scan_of_another_window_is_another_request(scan, repo):
    await scan()
    await scan(apply=True, hours=48)

    assert labelled(repo) == [2]


async def test_a_question_is_answered(wire, repo):
    lens = wire(ScriptedModel(submit(answer="It crashes."))).lens()
    asker = api.Requester("user", words="What is wrong?")

    assert (await api.answer_question(lens, asker, issues=[repo.open_issue("Crash").ref])).report == "It crashes."


async def test_a_message_is_sent_only_when_applied(wire):
    notifier = InMemoryNotifier()
    ports = replace(wire(None).lens().ports, notifier=notifier)
    lens = api.IssueLens(ports, api.Options(recipients=("team@example.test",)))

    await api.send_notification(lens, "Released.", ANA)
    assert not notifier.sent
    await api.send_notification(lens, "Released.", ANA, apply=True)
    assert len(notifier.sent) == 1


def test_no_entry_point_proposes_by_itself():
    modules = list(Path(api.__file__).with_name("entrypoints").rglob("*.py"))

    assert modules
    assert [each.name for each in modules if ".propose(" in each.read_text(encoding="utf-8")] == []


def calls_in_the_source():
    """The name of everything that is called, with the file that calls it."""
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call):
                yield ast.unparse(node.func), path


def test_a_job_is_made_only_beside_its_role_and_no_entry_point_makes_a_grant_or_proposes():
    jobs = {
        name: path.parent
        for path in (SOURCE / "application").rglob("*.py")
        for name in re.findall(r"(?m)^class (\w+)\(\w*Job\)", path.read_text(encoding="utf-8"))
    }
    assert {"TriageJob", "WritePagesJob"} <= jobs.keys()
    strays = [
        (name, path.name)
        for name, path in calls_in_the_source()
        if jobs.get(name, path.parent) != path.parent
        or (path.is_relative_to(SOURCE / "entrypoints") and re.search(r"^Grant\b|\.propose$", name))
    ]
    assert strays == []
