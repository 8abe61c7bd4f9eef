"""The read tools, called as a model calls them."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from issuelens.application.job import Draft, Job
from issuelens.application.tools import CATALOGUE, read_tools
from issuelens.domain.grants import Grant, Requester

NAME = "acme/widgets"
THEN = datetime(2024, 1, 1, tzinfo=UTC)


@pytest.fixture
def envelope(wire, repo):
    lens = wire().lens()

    async def envelope(tool, /, **arguments):
        results = []

        @dataclass(frozen=True)
        class Calling(Job):
            role = "answer"
            subject = NAME

            async def draft(self, context):
                results.append(await read_tools(context, [tool])[0].call({"repository": NAME, **arguments}))
                return Draft(answer="")

        await lens.propose(Calling(), Grant(Requester("cli"), (NAME,)))
        return results[0]

    return envelope


@pytest.fixture
def call(envelope):
    async def call(tool, /, **arguments):
        reply = await envelope(tool, **arguments)
        assert reply.success, reply.error
        return reply.result

    return call


async def test_no_tool_reads_outside_the_grant(envelope, tracker):
    tracker.add_repository("acme/secret").open_issue("Secret")
    examples = {
        "path": "README.md",
        "query": "a",
        "domain": "labeling",
        "sha": "a" * 40,
        "base": "HEAD",
        "head": "HEAD",
    }
    for name, tool in CATALOGUE.items():
        required = [each.name for each in msgspec.structs.fields(tool.arguments) if each.required]
        arguments = {each: examples.get(each, 1) for each in required} | {"repository": "acme/secret"}
        assert (await envelope(name, **arguments)).error.type == "permission_denied", name


@pytest.mark.parametrize("tool", ["get_issue", "list_issue_comments", "list_issue_reactions"])
async def test_a_transfer_does_not_lead_out_of_the_grant(envelope, tracker, repo, tool):
    repo.transfer(repo.open_issue("Moved").number, tracker.add_repository("acme/secret"))

    assert "was transferred" in (await envelope(tool, issue_number=1)).error.message


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("get_file", {"path": "../secret"}),
        ("get_file", {"path": "README.md", "start_line": 5}),
        ("get_file", {"path": "logo.png"}),
        ("get_file", {"path": "README.md", "ref": "stranger:main"}),
        ("compare_commits", {"base": "main", "head": "stranger:fork:main"}),
        ("search_issues", {"query": "crash repo:acme/secret"}),
        ("list_issues", {"per_page": 101}),
        ("list_issues", {"since": "2024-01-01T00:00:00"}),
        ("get_commit", {"sha": "main"}),
        ("get_issue", {"issue_number": 1, "extra": True}),
    ],
)
async def test_bad_arguments_are_explained(envelope, repo, tool, arguments):
    repo.commit({"logo.png": b"\x89PNG\0"})
    reply = await envelope(tool, **arguments)

    assert (reply.success, reply.outcome, reply.error.type) == (False, "not_applied", "invalid_input")


async def test_an_issue_and_its_discussion(call, repo):
    repo.open_issue("error: std::vec fails", "See ghp_" + "a" * 36, labels=("bug",))
    comments = [repo.comment(1, text, by="ana") for text in ("First", "Second")]
    repo.react(1, "+1", by="dee")
    issue = await call("get_issue", issue_number=1)

    assert (issue["labels"], issue["comments"], issue["body"]) == ([{"name": "bug"}], 2, "See ***REDACTED***")
    assert [each["body"] for each in await call("list_issue_comments", issue_number=1, per_page=1, page=2)] == [
        "Second"
    ]
    assert (await call("get_issue_comment", issue_number=1, comment_id=comments[0].id))["body"] == "First"
    assert [each["user"]["login"] for each in await call("list_issue_reactions", issue_number=1)] == ["dee"]
    assert [each["number"] for each in await call("search_issues", query="error: std::vec")] == [1]
    assert [each["name"] for each in await call("list_labels", per_page=2)] == ["bug", "enhancement"]
    assert (await call("get_repository"))["default_branch"] == "main"


async def test_pages_of_issues_are_full_despite_pull_requests(call, repo):
    for number in range(1, 241):
        repo.open_issue("Long", "word " * 2000, is_pull_request=number % 2 == 0, created_at=THEN + timedelta(number))

    assert [each["number"] for each in await call("list_issues", per_page=100)] == list(range(239, 40, -2))
    assert [each["number"] for each in await call("list_issues", per_page=100, page=2)] == list(range(39, 0, -2))
    assert len(await call("list_issues", since=(THEN + timedelta(237)).isoformat())) == 2


async def test_a_large_file_is_read_in_ranges(call, repo):
    repo.commit({"big.txt": "".join(f"line {number}\r\n" for number in range(1, 200_001)), "empty.txt": ""})
    first = await call("get_file", path="big.txt")
    middle = await call("get_file", path="big.txt", start_line=150_000, end_line=150_001)

    assert (first["truncated"], first["total_lines"]) == (True, 200_000)
    assert first["decoded_content"].splitlines()[-1] == f"line {first['end_line']}"
    assert (middle["decoded_content"].splitlines(), middle["truncated"]) == (["line 150000", "line 150001"], False)
    assert (await call("get_file", path="empty.txt"))["decoded_content"] == ""


async def test_a_large_tree_is_listed_by_folder_and_page(call, envelope, repo):
    repo.commit({f"src/{number:04}.py": "" for number in range(600)})
    first, second = [await call("list_repository_tree", ref="main", path="src/", page=page) for page in (1, 2)]

    assert (await call("list_repository_tree", recursive=False))["tree"] == [
        {"path": "README.md", "type": "blob"},
        {"path": "src", "type": "tree"},
    ]
    assert (len(first["tree"]), first["truncated"], len(second["tree"]), second["truncated"]) == (500, True, 100, False)
    assert (await envelope("list_repository_tree", path="nowhere")).error.type == "not_found"


async def test_content_is_found_with_a_token_without_one_and_on_a_branch(call, tracker, repo):
    repo.commit({f"src/{number}.py": "pass" for number in range(200)} | {"src/z.py": "x\ndef Needle(): ..."})
    sha = repo.commit({"new.py": "needle()"}, "topic")
    indexed = await call("search_repository_content", query="needle")
    on_branch = await call("search_repository_content", query="needle", ref="topic")
    tracker.login = None
    anonymous = await call("search_repository_content", query="needle")

    assert [each["path"] for each in indexed["items"]] == ["src/z.py"]
    assert (on_branch["total_count"], on_branch["resolved_ref"], on_branch["incomplete_results"]) == (2, sha, False)
    assert [each["matches"] for each in anonymous["items"]] == [["2: def Needle(): ..."]]


async def test_a_pull_request_and_its_commits(call, repo):
    base = repo.branches["main"]
    repo.open_pull_request("Add", {"a.py": "one\n", "huge.py": "a long line of code\n" * 20_000})
    repo.review(1, "Fine", by="ana")
    repo.review_comment(1, "a.py", "Why?", by="bo")
    sha = repo.merge(1).merge_commit_sha
    files = await call("list_pull_request_files", pull_number=1)
    commits = {detail: await call("get_commit", sha=sha, detail=detail) for detail in ("none", "stats", "full_patch")}
    compared = await call("compare_commits", base=base, head="main")

    assert (await call("get_pull_request", pull_number=1))["merge_commit_sha"] == sha
    assert [(each["filename"], each["additions"]) for each in files] == [("a.py", 1), ("huge.py", 20_000)]
    assert files[0]["patch"].endswith("+one")
    assert [each["commit"]["message"] for each in await call("list_pull_request_commits", pull_number=1)] == ["Add"]
    assert [each["state"] for each in await call("list_pull_request_reviews", pull_number=1)] == ["APPROVED"]
    assert [each["path"] for each in await call("list_pull_request_review_comments", pull_number=1)] == ["a.py"]
    assert [each["number"] for each in (await call("list_merged_pull_requests", base="main"))["items"]] == [1]
    assert "files" not in commits["none"]
    assert ["patch" in commits[detail]["files"][0] for detail in ("stats", "full_patch")] == [False, True]
    assert (compared["status"], [each["sha"] for each in compared["commits"]]) == ("ahead", [sha])


async def test_policy_is_read_by_domain(call, envelope, repo):
    assert (await call("issuelens-config", domain="team_memory"))["wiki_repository"] == NAME
    config = "version: 1\ninstructions:\n  team_memory: {path: memory.md, wiki_repository: acme/notes}\n"
    repo.commit({".github/issuelens.yml": config, "memory.md": "Be brief.", ".github/label-instructions.md": "Few."})

    assert await call("issuelens-config", domain="team_memory") == {
        "repository": NAME,
        "domain": "team_memory",
        "configStatus": "loaded",
        "configPath": ".github/issuelens.yml",
        "source": "configured",
        "path": "memory.md",
        "content": "Be brief.",
        "wiki_repository": "acme/notes",
    }
    assert (await call("issuelens-config", domain="labeling"))["source"] == "legacy"
    repo.commit({".github/issuelens.yml": "version: 2"})
    assert (await envelope("issuelens-config", domain="labeling")).error.type == "configuration_error"


async def test_get_file_lists_a_folder(call, envelope, repo):
    repo.commit({"src/a.py": "", "src/deep/b.py": ""})
    for path in ("src", "src/"):
        listing = await call("get_file", path=path)
        assert listing["tree"] == [{"path": "src/a.py", "type": "blob"}, {"path": "src/deep", "type": "tree"}]
    assert {"path": "src", "type": "tree"} in (await call("get_file", path="."))["tree"]
    assert "has no file" in (await envelope("get_file", path="sr")).error.message
