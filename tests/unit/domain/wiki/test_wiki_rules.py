import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain.clock import now
from issuelens.domain.effects.base import Receipt
from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.domain.prompts import size
from issuelens.domain.team_memory.editing import Edit, WorkingCopy
from issuelens.domain.team_memory.requests import MemoryRequest, MergedPull, request_from_metadata
from issuelens.domain.team_memory.results import MemoryReport, PullResult, settled, workflow_result
from issuelens.domain.text.lines import lines_of
from issuelens.domain.wiki.pages import PageChange, Replacement, check_pages, replaced, unified_diff
from issuelens.domain.wiki.safety import adds_live_markup, safe_page
from issuelens.domain.wiki.search import excerpt, most_relevant, terms_of
from issuelens.domain.wiki.snapshots import WikiSnapshot

SHA = "a" * 40
FILES = dict.fromkeys(["Home.md", "Guide/Café.md", "Link.md", "old.md/logo.png"], SHA)
WIKI = WikiSnapshot("acme/widgets", "master", SHA, FILES, frozenset({"Link.md"}))


@pytest.mark.parametrize(
    "path",
    [
        *("Home.txt", "", "/A.md", "a//A.md", "../A.md", "./A.md", ".git/A.md", ".GIT/A.md", "git~1/A.md", "-A.md"),
        *(
            "a\\b.md",
            "C:A.md",
            "Why?.md",
            "a /A.md",
            "nul.md",
            "COM1.tar.md",
            "A\n.md",
            "A\u200b.md",
            "é" * 119 + ".md",
        ),
        *("home.md", "guide/New.md", "Guide/Cafe\u0301.md", "Link.md", "old.md", "Home.md/A.md"),
    ],
)
def test_paths_that_are_refused(path):
    with pytest.raises(InvalidInput):
        check_pages({path: "x"}, WIKI)


def test_a_folder_does_not_make_a_title_new_but_may_have_its_own_sidebar():
    with pytest.raises(InvalidInput, match="same title"):
        check_pages({"Café.md": "x"}, WIKI)
    wiki = WikiSnapshot("acme/widgets", "master", SHA, {"_Sidebar.textile": SHA})
    assert check_pages({"Guide/_Sidebar.md": "x"}, wiki) is None
    with pytest.raises(InvalidInput, match="same title"):
        check_pages({"_Sidebar.md": "x"}, wiki)


def test_paths_and_sizes_up_to_the_limits():
    names = ["Home.md", "Guide/New page.md", "_Sidebar.md", "console/設計.MD"]
    assert check_pages(dict.fromkeys(names, "x" * 65_536), WIKI) is None
    with pytest.raises(InvalidInput, match="collide"):
        check_pages({"New.md": "x", "new.md": "x"}, WIKI)
    for pages in (
        {"A.md": "é" * 32_769},
        {f"{n}.md": "" for n in range(21)},
        {f"{n}.md": "x" * 60_000 for n in range(5)},
    ):
        with pytest.raises(LimitExceeded):
            check_pages(pages, WIKI)


def test_replacements_apply_to_the_original_text_whatever_its_line_ends():
    swaps = [Replacement("a\nb", "c\nd"), Replacement("c", "a")]
    assert replaced("P.md", "a\nb\nc\n", swaps) == "c\nd\na\n"
    assert replaced("P.md", "\ufeffa\r\nb\r\nc\r\n", swaps) == "\ufeffc\r\nd\r\na\r\n"


@pytest.mark.parametrize("olds", [["x"], [""], ["aa"], ["ab", "bc"]])
def test_a_replacement_must_pick_out_one_place(olds):
    with pytest.raises(InvalidInput):
        replaced("P.md", "aaabc", [Replacement(old, "new") for old in olds])


def test_diffs_are_gits():
    changes = [PageChange("A.md", None, "new"), PageChange("B.md", "old\n", None)]
    assert unified_diff(changes) == (
        "--- /dev/null\n+++ b/A.md\n@@ -0,0 +1 @@\n+new\n\\ No newline at end of file\n"
        "--- a/B.md\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n"
    )


def test_adding_what_a_page_already_says_changes_nothing():
    copy = WorkingCopy(WIKI, {"Home.md": b"We use Redis."})
    assert copy.trial([Edit("Home.md", "We use Redis.\n")], "") == {}
    assert copy.trial([Edit("Home.md", "One."), Edit("Home.md", "Two.")], "") == {
        "Home.md": "We use Redis.\n\nOne.\n\nTwo.\n"
    }


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("```java\nint a;\n```\n", "```java\nint a;\n@Override List<T> b;\n```\n"),
        ("| ![ok](https://x.example/ok.png) @ana<br> | 1 |\n", "| ![ok](https://x.example/ok.png) @ana<br> | 2 |\n"),
        ("", "- One  \n  - `<b>` and [a link](https://example.com/a?b=c)\n\n---\n"),
    ],
)
def test_code_and_peoples_markup_survive_an_edit(before, after):
    assert safe_page(before, after, "acme/widgets", ()) == after
    assert not adds_live_markup(before, after)


def test_new_lines_lose_images_tags_and_keys_even_when_indented():
    key = "-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----"
    after = f"- a\n\n    ![x](https://x.example/p.png) <script>\n{key}\n"
    assert safe_page("- a\n", after, "acme/widgets", ()) == (
        "- a\n\n    [x](https://x.example/p.png) &lt;script>\n***REDACTED***\n"
    )


PIECES = ["\n", "\r\n", "\n\n", "```", "`", "    ", "- ", "> ", "@ana", "<b>", "![x](y)", "word", " ", "\u200b", "é"]
markdown = st.lists(st.sampled_from(PIECES), max_size=15).map("".join)


@given(markdown, markdown, markdown)
def test_peoples_lines_are_never_disturbed(start, new, end):
    start, end = f"{start}\n", f"\n{end}"
    safe = safe_page(start + end, f"{start}{new}.{end}", "acme/widgets", ())
    assert safe.startswith(start)
    assert safe.endswith(end)


@given(st.text())
def test_lines_lose_nothing(text):
    assert "".join(lines_of(text)) == text


def test_rare_words_and_titles_decide_relevance():
    pages = {f"Page-{n}.md": "The server handles requests." for n in range(20)}
    pages |= {"Sessions.md": "The server expires them.", "Misc.md": "A session.", "認証.md": "認証の設計"}
    assert most_relevant(pages, terms_of("Sessions expire on the server"), 3)[0] == "Sessions.md"
    assert most_relevant(pages, terms_of("認証に失敗"), 3) == ["認証.md"]
    assert most_relevant(pages, terms_of("this is about zebras"), 3) == most_relevant({}, ["zebra"], 3) == []


@given(st.integers(200, 3000), st.integers(0, 99))
def test_an_excerpt_fits_and_keeps_the_paragraph_that_matters(limit, place):
    paragraphs = ["Filler. " * 10] * 100
    paragraphs[place] = "Redis holds the sessions."
    shown = excerpt("\n\n".join(paragraphs), ["redis"], limit)
    assert size(shown) <= limit
    assert "Redis holds the sessions." in shown


def test_batch_metadata():
    pulls = [{"pull_number": n, "merge_commit_sha": SHA, "merged_at": "2026-01-01T00:00:00Z"} for n in (1, 2)]
    metadata = {"repository": "a/b", "repository_id": "7", "push_before": SHA, "push_after": SHA, "base_ref": None}
    assert request_from_metadata(metadata | {"pull_requests": pulls}) == MemoryRequest(
        "a/b", (MergedPull(1, SHA), MergedPull(2, SHA)), 7, push_before=SHA, push_after=SHA
    )


@pytest.mark.parametrize(
    "metadata",
    [
        [],
        {"repository": "a/b"},
        {"repository": "a/b", "pull_number": 1},
        {"repository": "a/b", "pull_number": 1, "merge_commit_sha": "abc1234"},
        {"repository": "https://x/a/b", "pull_number": 1, "merge_commit_sha": SHA},
        {"repository": "a/b", "pull_requests": []},
        {"repository": "a/b", "pull_requests": [{"pull_number": 1, "merge_commit_sha": SHA}] * 2},
        {"repository": "a/b", "pull_requests": [{"pull_number": n + 1, "merge_commit_sha": SHA} for n in range(101)]},
    ],
)
def test_bad_metadata(metadata):
    with pytest.raises(InvalidInput):
        request_from_metadata(metadata)


@given(
    st.lists(st.sampled_from(["edited", "no-change", "needs-review", "failed"]), min_size=1, max_size=6),
    st.sampled_from(["completed", "not_applied", "unknown"]),
    st.booleans(),
    st.sampled_from(["", "Why.\n" * 2000]),
)
def test_every_result_is_one_that_the_action_accepts(drafted, outcome, changed, reason):
    findings = tuple(PullResult(n + 1, SHA, status, reason) for n, status in enumerate(drafted))
    request = MemoryRequest("a/b", tuple(MergedPull(each.pull_number, SHA) for each in findings), push_after=SHA)
    receipt = Receipt(effect_id="e", outcome=outcome, at=now(), changed=changed, result={"sha": "b" * 40})

    result = workflow_result(request, settled(MemoryReport(findings, "a/b", SHA), receipt))

    statuses = [each["status"] for each in result["results"]]
    complete = [status in ("updated", "no-change") for status in statuses]
    assert [each["pull_number"] for each in result["results"]] == [each.pull_number for each in findings]
    assert ("updated" in statuses) == ("edited" in drafted and outcome == "completed" and changed)
    assert "edited" not in statuses
    assert (result["status"] in ("updated", "no-change")) == all(complete)
    assert (result["status"] == "partial") == (any(complete) and not all(complete))
    assert (result["wiki_sha"] is not None) == (result["wiki_repository"] is not None) == any(complete)
    assert 1 <= len(result["reason"]) <= 4096
    assert all(1 <= len(each["reason"]) <= 512 for each in result["results"])
