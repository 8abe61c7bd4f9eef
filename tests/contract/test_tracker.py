"""The tracker port, on the in-memory adapter and on the GitHub adapter with each kind of credentials."""

from datetime import UTC, datetime, timedelta

import pytest

from issuelens.domain.errors import Conflict, Forbidden, NotFound
from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.issues import GHOST, Label

NAME = "acme/widgets"
ONE = IssueRef(NAME, 1)
THEN = datetime(2024, 1, 1, tzinfo=UTC)


@pytest.fixture(params=["in memory", "token", "app"])
def port(request, tracker, repo):
    return tracker if request.param == "in memory" else request.getfixturevalue("connect")(request.param)


async def every_page(listing, **first):
    page = await listing(NAME, **first)
    items = list(page.items)
    while page.next:
        page = await listing(NAME, cursor=page.next)
        items += page.items
    return items


async def test_an_issue_reads_as_it_is(port, repo):
    fields = {"labels": ("bug",), "assignees": ("ana",), "thumbs_up": 2, "locked": True, "created_at": THEN}
    full = repo.open_issue("Crash ☃", "It\r\ncrashes", author="bo", **fields)
    bare = repo.open_issue("Nothing", author="ghost", created_at=THEN)

    assert await port.issue(full.ref) == full
    assert await port.issue(IssueRef("ACME/Widgets", 2)) == bare
    assert (bare.body, bare.author) == ("", GHOST)


async def test_repository_labels_and_people(port, repo):
    repo.labels.append(Label("needs info", "A question is open"))
    found = await port.repository("Acme/Widgets")

    assert (found.id, found.name, found.visibility, found.default_branch) == (repo.info.id, NAME, "public", "main")
    assert await port.labels(NAME) == tuple(repo.labels)
    assert [await port.is_assignable(NAME, login) for login in ("ANA", "stranger", "a/../b")] == [True, False, False]
    assert [await port.can_write(NAME, login) for login in ("ana", "stranger")] == [True, False]


async def test_what_is_missing_is_not_found(port, repo):
    repo.open_issue("One")
    repo.delete(repo.open_issue("Two").number)
    other = repo.comment(repo.open_issue("Three").number, "Hello", by="ana")
    reads = [
        port.repository("acme/nothing"),
        port.issue(IssueRef(NAME, 2)),
        port.timeline(IssueRef(NAME, 9)),
        port.comment(ONE, other.id),
        port.commented_on(NAME, 1),
        port.pull_request(ONE),
        port.file(NAME, "nothing.txt"),
        port.commit_sha(NAME, "no-branch"),
        port.commit(NAME, "abcdef0"),
        port.compare(NAME, "main", "no-branch"),
    ]
    for read in reads:
        with pytest.raises(NotFound):
            await read


async def test_the_last_edit_names_its_editor(port, repo):
    repo.open_issue("One")
    assert await port.last_edit(ONE) is None
    edited = repo.edit(1, "More detail", by="dee")
    edit = await port.last_edit(ONE)
    assert (edit.editor.login, abs(edit.at - edited.updated_at) < timedelta(seconds=1)) == ("dee", True)


async def test_a_timeline_says_who_did_what(port, repo):
    repo.open_issue("One")
    comment = repo.comment(1, "Me too", by="dee")
    repo.react(1, "-1", by="ana", comment_id=comment.id)
    repo.label(1, "bug", by="helper[bot]")
    repo.assign(1, "bo", by="ana")
    repo.close(1, by="cy")
    timeline = await port.timeline(ONE)
    story = [("labeled", "bug", "helper[bot]"), ("assigned", "bo", "ana"), ("closed", "", "cy")]

    assert [(each.id, each.body, each.thumbs_down) for each in timeline.comments] == [(comment.id, "Me too", 1)]
    assert [(each.kind, each.subject, each.actor.login) for each in timeline.events] == story
    assert timeline.events[0].actor.is_bot
    assert (await port.list_events(NAME)).items == timeline.events[::-1]
    assert await port.comment(ONE, comment.id) == timeline.comments[0]
    assert await port.commented_on(NAME, comment.id) == ONE
    assert [(each.content, each.user.login) for each in await port.reactions(ONE, comment.id)] == [("-1", "ana")]


async def test_listings_page_by_cursor(port, repo):
    for day in range(105):
        repo.open_issue(f"Issue {day}", created_at=THEN + timedelta(days=day), state="closed" if day else "open")
    newest = await every_page(port.list_issues)
    recent = await every_page(port.list_issues, since=THEN + timedelta(days=102))

    assert [each.number for each in newest] == list(range(105, 0, -1))
    assert [each.number for each in recent] == [105, 104, 103]
    assert [each.number for each in await every_page(port.list_issues, state="open")] == [1]
    repo.comment(3, "Hello", by="ana")
    assert [each.issue_number for each in await every_page(port.list_comments, since=THEN)] == [3]


async def test_search_finds_issues_with_all_the_words(port, repo):
    repo.open_issue("Login fails", "token expired")
    repo.open_issue("Login is slow")
    repo.open_pull_request("Login token", {"a.py": ""})

    assert [each.number for each in await port.search_issues(NAME, "LOGIN token")] == [1]
    assert [each.number for each in await port.search_issues(NAME, "login", per_page=1, page=2)] == [1]


async def test_writes_take_effect_and_are_ours(port, repo):
    repo.open_issue("One", labels=("bug",))
    repo.labels.append(Label("area/a b?#%"))

    assert await port.add_label(ONE, "area/a b?#%") == ("bug", "area/a b?#%")
    assert await port.remove_label(ONE, "area/a b?#%") == ("bug",)
    assert await port.remove_label(ONE, "p1") == ("bug",)
    assert await port.add_assignee(ONE, "ana") == ("ana",)
    assert await port.add_assignee(ONE, "stranger") == ("ana",)
    assert await port.remove_assignee(ONE, "ana") == ()
    comment = await port.add_comment(ONE, "First")
    assert comment.author == await port.identity()
    assert (await port.edit_comment(ONE, comment.id, "Second")).body == repo.comments[1][comment.id].body == "Second"
    assert [await port.react_with_eyes(ONE, target) for target in (None, None, comment.id)] == [True, False, True]


async def test_an_issue_is_closed_with_its_reason_and_reopened(port, repo):
    original, copy = repo.open_issue("One"), repo.open_issue("Two").ref
    with pytest.raises(NotFound):
        await port.close_issue(copy, "duplicate", 9)

    closed = await port.close_issue(copy, "duplicate", original.number)
    assert (closed.state, closed.state_reason, repo.originals) == ("closed", "duplicate", {2: 1})
    assert (await port.close_issue(copy, "completed")).state_reason == "duplicate"
    assert (await port.close_issue(ONE, "not_planned")).state_reason == "not_planned"
    reopened = await port.reopen_issue(copy)
    assert (reopened.state, reopened.state_reason, reopened.closed_at) == ("open", "reopened", None)
    us = await port.identity()
    assert [(each.kind, each.actor) for each in (await port.timeline(copy)).events] == [
        ("closed", us),
        ("reopened", us),
    ]


async def test_a_locked_issue_takes_no_comment(port, repo):
    repo.open_issue("One", locked=True)
    with pytest.raises(Forbidden):
        await port.add_comment(ONE, "Hello")


async def test_reads_follow_a_rename_and_writes_do_not(port, tracker, repo):
    repo.open_issue("One")
    tracker.rename(NAME, "acme/gadgets")

    assert (await port.repository(NAME)).name == (await port.issue(ONE)).repository == "acme/gadgets"
    with pytest.raises(Conflict):
        await port.add_label(ONE, "bug")
    assert repo.issues[1].labels == ()


async def test_reads_follow_a_transfer_and_writes_do_not(port, tracker, repo):
    other = tracker.add_repository("acme/other")
    other.open_issue("Already there")
    repo.transfer(repo.open_issue("One").number, other)

    assert (await port.issue(ONE)).ref == IssueRef("acme/other", 2)
    with pytest.raises(Conflict):
        await port.add_comment(ONE, "Hello")
    assert not other.comments[2]


async def test_files_at_any_commit(port, repo):
    big = b"\xff\x00" * 600_000
    first = repo.commit({"src/a b#?.py": "one", "src/deep/list.json": "[1]", "big.bin": big})
    repo.commit({"src/a b#?.py": "two", "big.bin": None}, "topic/x")

    assert await port.commit_sha(NAME) == await port.commit_sha(NAME, first[:8]) == first
    assert [await port.file(NAME, "src/a b#?.py", ref) for ref in (None, "topic/x")] == [b"one", b"two"]
    assert await port.file(NAME, "big.bin") == big
    assert await port.paths(NAME, "topic/x") == ("README.md", "src/a b#?.py", "src/deep/list.json")
    assert await port.folder(NAME, "") == ("README.md", "big.bin", "src")
    assert [await port.folder(NAME, path) for path in ("src/deep", "missing", "big.bin")] == [("list.json",), (), ()]
    with pytest.raises(NotFound):
        await port.file(NAME, "src")


async def test_the_latest_commits_come_newest_first(port, repo):
    for count in range(102):
        repo.commit({"count": str(count)}, message=f"Count {count}")
    repo.commit({"a": ""}, "topic")
    assert [each.message for each in await port.latest_commits(NAME, limit=101)] == [
        f"Count {101 - n}" for n in range(101)
    ]


async def test_code_is_searched_and_scanned(port, repo):
    repo.commit({"a.py": "x = 1\ndef Parse(text): ...", "b.bin": b"\0parse", "huge.txt": "y" * (3 << 20)})
    sha = repo.commit({"c.py": "parse(it)"}, "topic")
    scan = await port.scan_code(NAME, "parse(", "topic")

    assert [(each.path, each.fragments) for each in await port.search_code(NAME, "def parse")] == [
        ("a.py", ("def Parse(text): ...",))
    ]
    assert [(each.path, each.fragments) for each in scan.matches] == [
        ("a.py", ("2: def Parse(text): ...",)),
        ("c.py", ("1: parse(it)",)),
    ]
    assert (scan.sha, scan.skipped) == (sha, ("large_files",))


async def test_a_pull_request_from_opening_to_merge(port, repo):
    ref = repo.open_pull_request("Mend", {"a.py": "new\n", "README.md": None}, head="mend", draft=True).ref
    repo.review(1, "Good", by="ana")
    remark = repo.review_comment(1, "a.py", "Why?", by="bo")
    opened = await port.pull_request(ref)

    assert (opened.draft, opened.head_ref, opened.base_ref, opened.merge_commit_sha) == (True, "mend", "main", None)
    assert (await port.issue(ref)).is_pull_request
    assert [await port.open_pull_requests(NAME, head=head) for head in ("mend", "other")] == [(opened,), ()]
    assert [(each.path, each.status) for each in await port.pull_request_files(ref)] == [
        ("README.md", "removed"),
        ("a.py", "added"),
    ]
    assert (await port.pull_request_files(ref, per_page=1, page=2))[0].patch.endswith("+new")
    assert [each.sha for each in await port.pull_request_commits(ref)] == [opened.head_sha]
    assert [(each.state, each.association) for each in await port.reviews(ref)] == [("APPROVED", "MEMBER")]
    assert [(each.path, each.body) for each in await port.review_comments(ref)] == [("a.py", "Why?")]
    assert await port.commented_on(NAME, remark.id, in_review=True) == ref
    assert await port.react_with_eyes(ref, remark.id, in_review=True)
    assert await port.react_with_eyes(ref)

    sha = repo.merge(1).merge_commit_sha
    repo.close(repo.open_pull_request("Dropped", {"b.py": ""}).number, by="ana")
    merged = await port.pull_request(ref)
    assert (merged.state, merged.merge_commit_sha) == ("closed", sha)
    assert await port.merged_pull_requests(NAME, "main") == await port.pull_requests_of_commit(NAME, sha) == (merged,)
    assert await port.merged_pull_requests(NAME, "main", since=merged.merged_at + timedelta(hours=1)) == ()
    assert await port.merged_pull_requests(NAME, "release") == ()


async def test_a_timeline_tells_what_fixed_the_issue(port, repo):
    sha, issue = repo.commit({"a.py": "1"}), repo.open_issue("Broken")
    repo.open_pull_request("An attempt", {"a.py": "2"}, body=f"Fixes #{issue.number}")
    merged = repo.merge(repo.open_pull_request("A fix", {"a.py": "3"}, body=f"Fixes #{issue.number}").number)
    repo.close(issue.number, by="ana", commit=sha)

    timeline = await port.timeline(issue.ref)

    assert [each.commit for each in timeline.events] == [sha]
    assert [abs(at - merged.merged_at) < timedelta(seconds=1) for at in timeline.merges] == [True]


async def test_the_commits_of_a_file_come_newest_first(port, repo):
    for login, path in (("ana", "a.py"), ("bo", "a.py"), ("cy", "a.py"), ("di", "b.py")):
        repo.commit({path: login}, by=login)

    assert [each.author.login for each in await port.commits_of_file(NAME, "a.py", limit=2)] == ["cy", "bo"]


async def test_commits_are_read_and_compared(port, repo):
    base = repo.branches["main"]
    side = repo.commit({"side.py": ""}, "side")
    shas = [repo.commit({f"{number}.py": "x\n"}, message=f"Step {number}", by="ana") for number in range(3)]
    commit = await port.commit(NAME, shas[1])
    first, second = [await port.compare(NAME, base, "main", per_page=2, page=page) for page in (1, 2)]

    assert (commit.message, commit.author.login, commit.parents) == ("Step 1", "ana", (shas[0],))
    assert [(each.path, each.additions) for each in commit.files] == [("1.py", 1)]
    assert (first.status, first.total_commits, first.merge_base_sha) == ("ahead", 3, base)
    assert [each.sha for each in first.commits + second.commits] == shas
    assert (len(first.files), len(second.files)) == (3, 0)
    others = [await port.compare(NAME, *pair) for pair in ((side, "main"), ("main", base), (base, base))]
    assert [each.status for each in others] == ["diverged", "behind", "identical"]
