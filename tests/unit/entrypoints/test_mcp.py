import json
from unittest.mock import AsyncMock

import pytest
from mcp import Client

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.wiki import InMemoryWiki
from issuelens.application.inbox import can_propose_again
from issuelens.application.undo import undo
from issuelens.domain.errors import OutcomeUnknown
from issuelens.domain.grants import Requester
from issuelens.entrypoints.mcp.server import build_server, offered
from tests.rigs.programs import ROOT
from tests.rigs.wiki import keep_memory_in

NAME = "acme/widgets"
WHERE = {"source_repository": NAME, "wiki_repository": NAME}


@pytest.fixture
def wiki():
    wiki = InMemoryWiki()
    wiki.edit(NAME, {"Home.md": "# Home\nSessions live in memory.\n", "logo.png": b"\0a"})
    return wiki


@pytest.fixture
def lens(wire, wiki, repo):
    repo.open_issue("Login fails: the token has expired", "TokenExpiredError in refresh_session")
    return wire(
        ScriptedModel(always=submit(answer="A bug.", labels=[{"name": "bug", "reason": "It fails."}])), wiki=wiki
    ).lens()


@pytest.fixture
def call(lens):
    async def call(tool, *, tools=None, **arguments):
        tools = tools or offered(issue_writes=True, wiki_writer="wiki" in tool)
        async with Client(build_server(lens, tools)) as client:
            reply = await client.call_tool(tool, {"repository": NAME, **arguments})
        assert json.loads(reply.content[0].text) == reply.structured_content
        assert reply.is_error != reply.structured_content["success"]
        return reply.structured_content

    return call


@pytest.fixture
async def on_the_wiki(wiki):
    return {
        "expected_wiki_repository": NAME.upper(),
        "expected_base": (await wiki.snapshot(NAME)).sha,
        "message": "Edit",
    }


def test_each_switch_offers_only_its_own_writers():
    def writers(**switches):
        return {tool.name for tool in offered(**switches) if tool.writes}

    assert writers() == set()
    assert writers(issue_writes=True) == {"add_labels", "set_assignees", "add_issue_comment", "add_eyes_reaction"}
    assert writers(issue_writes=True, wiki_writer=True) == {"write_wiki_pages", "patch_wiki_pages"}


def test_the_manual_names_every_tool():
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("mcp.md", "github.md"))
    assert [
        each.name
        for each in [*offered(issue_writes=True), *offered(wiki_writer=True)]
        if f"`{each.name}`" not in manual
    ] == []


async def test_a_writer_that_is_not_offered_cannot_be_called(call, tracker):
    reply = await call("add_labels", tools=offered(), issue_number=1, labels=["bug"])
    assert (reply["error"]["type"], tracker.writes) == ("not_found", [])


@pytest.mark.parametrize(
    ("tool", "arguments", "error"),
    [
        ("get_issue", {"issue_number": "one"}, "invalid_input"),
        ("get_issue", {"issue_number": 1, "repository": "../x"}, "invalid_input"),
        ("get_issue", {"issue_number": 9}, "not_found"),
        ("find_similar_issues", {}, "invalid_input"),
        ("add_issue_comment", {"issue_number": 1, "body": " "}, "invalid_input"),
        ("get_wiki_page", {"path": "logo.png"}, "not_found"),
        ("get_wiki_page", {"path": "Home.md", "ref": "master"}, "invalid_input"),
    ],
)
async def test_bad_calls(call, tool, arguments, error):
    reply = await call(tool, **arguments)
    assert (reply["outcome"], reply["error"]["type"]) == ("not_applied", error)


async def test_similar_issues_for_a_report_that_is_not_filed_and_for_one_that_is(call, repo, lens):
    report = {"title": "Cannot log in, token expired", "body": "TokenExpiredError in refresh_session"}
    repo.open_issue("Add a dark theme")
    unfiled = await call("find_similar_issues", **report)
    filed = await call("find_similar_issues", issue_number=repo.open_issue(**report).number)
    assert [each["result"]["similar"][0]["number"] for each in (unfiled, filed)] == [1, 1]
    assert await lens.ports.runs.recent() == []


async def test_similar_issues_do_not_follow_a_transfer(call, tracker, repo):
    repo.transfer(1, tracker.add_repository("acme/inside", visibility="private"))
    assert (await call("find_similar_issues", issue_number=1))["error"]["type"] == "not_found"


async def test_a_fault_of_our_own_is_an_envelope_too(call, tracker, monkeypatch):
    monkeypatch.setattr(tracker, "issue", AsyncMock(side_effect=RuntimeError("a detail")))
    replies = [await call("get_issue", issue_number=1), await call("add_labels", issue_number=1, labels=["bug"])]
    assert [(each["outcome"], each["error"]["type"]) for each in replies] == [
        ("not_applied", "internal_error"),
        ("unknown", "outcome_unknown"),
    ]
    assert "a detail" not in str(replies)


async def test_a_triage_preview_writes_nothing(call, tracker):
    reply = await call("preview_triage", issue_number=1)
    assert ([each["summary"] for each in reply["result"]["would_write"]], tracker.writes) == (["label bug"], [])


async def test_labels_obey_the_executors_rules_and_can_be_undone(call, repo, lens):
    reply = await call("add_labels", issue_number=1, labels=["bug", "invented", "lgtm"])

    assert [each["outcome"] for each in reply["result"]["writes"]] == ["completed", "not_applied", "not_applied"]
    assert (reply["error"]["type"], repo.issues[1].labels) == ("permission_denied", ("bug",))
    await undo(lens, reply["result"]["run_id"], Requester("cli"))
    assert repo.issues[1].labels == ()


@pytest.mark.parametrize("labels", [["p1"], ["area-sync", "area-auth", "p1"]])
async def test_labels_obey_the_repositorys_workflows_and_groups(call, repo, labels):
    workflow = "on: issues\njobs:\n  a:\n    if: github.event.label.name == 'p1'\n"
    policy = "version: 1\nexclusive_labels: [['area-*']]"
    repo.commit({".github/workflows/a.yml": workflow, ".github/issuelens.yml": policy})

    reply = await call("add_labels", issue_number=1, labels=labels)

    assert (reply["error"]["type"], len(reply["result"]["writes"])) == ("permission_denied", len(labels))
    assert "a.yml listens" in reply["error"]["message"]
    assert list(repo.issues[1].labels) == labels[:-2]


async def test_assignees_are_only_added(call, repo):
    repo.assign(1, "ana", by="ana")
    await call("set_assignees", issue_number=1, assignees=["@bo"])
    assert repo.issues[1].assignees == ("ana", "bo")


async def test_a_comment_pings_nobody_and_is_posted_once(call, repo):
    for _ in range(2):
        await call("add_issue_comment", issue_number=1, body="Thanks @ana")
    [comment] = repo.comments[1].values()
    assert comment.body.startswith("Thanks `@ana`")


async def test_a_lost_reply_is_unknown(call, tracker, monkeypatch):
    async def lost(*_):
        raise OutcomeUnknown("The reply was lost.")

    monkeypatch.setattr(tracker, "add_label", lost)
    reply = await call("add_labels", issue_number=1, labels=["invented", "bug"])
    assert (reply["outcome"], reply["error"]["type"]) == ("unknown", "outcome_unknown")


async def test_eyes_on_each_kind_of_target(call, repo):
    comment = repo.comment(1, "Hello", by="ana")
    pull = repo.open_pull_request("Fix", {"a.py": "x"})
    on_a_line = repo.review_comment(pull.number, "a.py", "Why?", by="ana")
    targets = {"issue": 1, "pull_request": 2, "issue_comment": comment.id, "pull_request_review_comment": on_a_line.id}
    for kind, target in targets.items():
        assert (await call("add_eyes_reaction", target_kind=kind, target_id=target))["success"]
    assert {key for key, each in repo.reactions.items() if each} == {
        (1, None),
        (2, None),
        (1, comment.id),
        (2, on_a_line.id),
    }


async def test_reading_the_wiki(call, wiki):
    first = (await call("get_wiki_snapshot"))["result"]["sha"]
    second = wiki.edit(NAME, {"New.md": "Straße\n", "logo.png": b"\0b"})

    async def listed(tool, **arguments):
        result = (await call(tool, **arguments))["result"]
        assert WHERE.items() <= result.items()
        return result["result"]

    assert [each["path"] for each in await listed("list_wiki_pages", ref=first)] == ["Home.md"]
    assert [each["path"] for each in await listed("search_wiki", query="STRASSE")] == ["New.md"]
    assert await listed("list_wiki_pages", page=2) == []
    assert await listed("list_wiki_history") == [second, first]
    assert await listed("get_wiki_diff", base=first) == (
        "--- /dev/null\n+++ b/New.md\n@@ -0,0 +1 @@\n+Straße\nBinary or large files a/logo.png and b/logo.png differ\n"
    )


async def test_a_private_wiki_is_not_read_for_a_public_project(call, tracker, repo, wiki):
    tracker.add_repository("acme/inside", visibility="private")
    wiki.edit("acme/inside", {"Home.md": "Secret"})
    keep_memory_in(repo, "acme/inside")
    assert (await call("get_wiki_page", path="Home.md"))["error"]["type"] == "permission_denied"


async def test_writing_pages_and_writing_them_again(call, wiki, on_the_wiki):
    first = await call("write_wiki_pages", pages={"New.md": "New\n"}, **on_the_wiki)
    again = await call("write_wiki_pages", pages={"New.md": "New\n"}, **on_the_wiki)
    partly = await call("write_wiki_pages", pages={"New.md": "New\n", "More.md": "x"}, **on_the_wiki)

    sha = (await wiki.snapshot(NAME)).sha
    expected = {"status": "updated", "sha": sha, "branch": "master", "pages": ["New.md"], "repository": NAME, **WHERE}
    assert expected.items() <= first["result"].items()
    assert (again["result"]["status"], again["result"]["sha"]) == ("no-change", sha)
    assert (partly["error"]["type"], "More.md" in wiki.files(NAME)) == ("conflict", False)


async def test_reading_a_page_and_writing_it_back_keeps_the_bytes_that_were_not_shown(call, wiki, on_the_wiki):
    saved = f"\ufeff# Home\r\nAn example key: AKIA{'A' * 16}\r\nzero\u200bwidth\r\n"
    on_the_wiki["expected_base"] = wiki.edit(NAME, {"Home.md": saved})
    shown = (await call("get_wiki_page", path="Home.md"))["result"]["content"]
    await call("write_wiki_pages", pages={"Home.md": f"{shown}More\n"}, **on_the_wiki)
    assert (shown != saved, wiki.files(NAME)["Home.md"].decode()) == (True, f"{saved}More\r\n")


@pytest.mark.parametrize(
    "saved",
    [
        f"# Test\nkey: AKIA{'A' * 16}\n# Staging\nkey: AKIA{'B' * 16}\n",
        "-----BEGIN PRIVATE KEY-----\nan example\n-----END PRIVATE KEY-----\n",
    ],
)
async def test_hidden_text_that_cannot_be_put_back_is_not_overwritten(call, wiki, on_the_wiki, saved):
    on_the_wiki["expected_base"] = wiki.edit(NAME, {"Home.md": saved})
    shown = (await call("get_wiki_page", path="Home.md"))["result"]["content"]
    reply = await call("write_wiki_pages", pages={"Home.md": f"{shown}More\n"}, **on_the_wiki)
    assert ("patch_wiki_pages" in reply["error"]["message"], wiki.files(NAME)["Home.md"].decode()) == (True, saved)


async def test_the_client_is_told_when_its_text_was_made_safe(call, on_the_wiki):
    reply = await call("write_wiki_pages", pages={"Plain.md": "Plain\n", "Tags.md": "<b>Bold</b>\n"}, **on_the_wiki)
    assert ["Tags.md" in note for note in reply["result"]["notes"]] == [True]


async def test_the_same_edit_can_be_made_and_undone_twice(call, wiki, on_the_wiki, lens):
    for _ in range(2):
        on_the_wiki["expected_base"] = (await wiki.snapshot(NAME)).sha
        reply = await call("write_wiki_pages", pages={"New.md": "New\n"}, **on_the_wiki)
        await undo(lens, reply["result"]["run_id"], Requester("cli"))
        assert "New.md" not in wiki.files(NAME)
    replayed = await call("write_wiki_pages", pages={"New.md": "New\n"}, **on_the_wiki)
    assert replayed["error"]["type"] == "conflict"
    assert not can_propose_again(await lens.stored_proposal(reply["result"]["run_id"]))


async def test_patching_a_page(call, wiki, on_the_wiki):
    page = (await call("get_wiki_page", path="Home.md"))["result"]
    patch = {"expected_sha": page["sha"], "replacements": [{"old": "memory", "new": "Redis"}]}
    await call("patch_wiki_pages", patches={"Home.md": patch}, **on_the_wiki)
    assert wiki.files(NAME)["Home.md"] == b"# Home\nSessions live in Redis.\n"


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"expected_wiki_repository": "acme/other"}, "destination_changed"),
        ({"expected_base": "0" * 40}, "conflict"),
        ({"message": "Two\nlines"}, "invalid_input"),
        ({"pages": {".git/x.md": "x"}}, "invalid_input"),
        ({"pages": {"New.md": "[[https://raw.githubusercontent.com/pixel.png|alt=x]]"}}, "permission_denied"),
        ({"pages": {"Big.md": "x" * 70_000}}, "limit_exceeded"),
        ({"patches": {"Home.md": {"expected_sha": "0" * 40, "replacements": []}}}, "conflict"),
        (
            {"patches": {"Home.md": {"expected_sha": "", "replacements": [{"old": "a", "new": ""}] * 41}}},
            "invalid_input",
        ),
    ],
)
async def test_wiki_writes_that_are_refused(call, wiki, on_the_wiki, arguments, error):
    before = wiki.files(NAME)
    if "patches" in arguments:
        reply = await call("patch_wiki_pages", **on_the_wiki | arguments)
    else:
        reply = await call("write_wiki_pages", **{"pages": {"New.md": "x"}} | on_the_wiki | arguments)
    assert (reply["error"]["type"], wiki.files(NAME)) == (error, before)
