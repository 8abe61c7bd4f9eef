"""Wikis as people keep them: other markups, odd names, long pages, and links."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.wiki import InMemoryWiki
from issuelens.domain.effects.code import OpenDraft
from issuelens.domain.errors import InvalidInput
from issuelens.domain.refs import IssueRef
from issuelens.domain.text.diffs import hunks
from issuelens.domain.wiki.pages import PageChange, check_pages, unified_diff
from issuelens.domain.wiki.safety import safe_page
from tests.rigs.wiki import merged, records, remember

NAME = "acme/widgets"
LARGE = "Sessions live in memory.\n" * 3000


@pytest.fixture
def wiki():
    return InMemoryWiki()


@pytest.mark.parametrize("page", ["Home.asciidoc", "Home.rest", "Home.rst.txt", "home.mediawiki", "old/Home.textile"])
async def test_another_markup_is_read_but_neither_edited_nor_doubled(wire, wiki, repo, page):
    wiki.edit(NAME, {page: "Sessions live in memory."})
    model = ScriptedModel(records("Redis.", page), records("Redis.", "Home.md"), records("Redis.", "Sessions.md"))
    await remember(wire(model, wiki=wiki).lens(), merged(repo))
    assert f"{page} (read-only: it is not Markdown)\nSessions live in memory." in model.conversations[0].prompt
    assert set(wiki.files(NAME)) == {page, "Sessions.md"}


async def test_a_space_and_a_hyphen_make_the_same_title(wiki):
    wiki.edit(NAME, {"Getting-Started.markdown": ""})
    with pytest.raises(InvalidInput, match="same title"):
        check_pages({"Getting Started.md": ""}, await wiki.snapshot(NAME))


@pytest.mark.parametrize("page", ["Cloud:-Setup.md", "Why?.md", "Notes.markdown"])
async def test_a_page_is_edited_under_the_name_that_people_gave_it(wire, wiki, repo, page):
    wiki.edit(NAME, {page: "# Page\n"})
    await remember(wire(ScriptedModel(records("Redis.", page)), wiki=wiki).lens(), merged(repo))
    assert b"Redis." in wiki.files(NAME)[page]


@pytest.mark.parametrize("words", ["Add Redis to Session-Store.md.", "Add Redis to the session store page"])
async def test_a_request_to_edit_a_page_that_is_too_large_costs_no_model_call(wire, wiki, repo, words):
    wiki.edit(NAME, {"Session-Store.md": LARGE, "Home.md": ""})
    done = await remember(wire(model := ScriptedModel(), wiki=wiki).lens(), guidance=words)
    assert (done.result["status"], model.conversations) == ("needs-review", [])
    assert "Session-Store.md is over 64 KiB" in done.result["reason"]


async def test_the_model_is_told_of_a_page_that_is_too_large(wire, wiki, repo):
    wiki.edit(NAME, {"Sessions.md": LARGE})
    await remember(wire(model := ScriptedModel(submit(reason="No.")), wiki=wiki).lens(), merged(repo))
    assert "Sessions.md (read-only: it is over 64 KiB)" in model.conversations[0].prompt


def test_a_two_line_edit_previews_as_two_lines_among_lines_that_repeat():
    rows = ["| a | b |\n", "\n"] * 500
    edited = ["first\n", *rows[1:990], "second\n", *rows[991:]]
    diff = unified_diff([PageChange("A.md", "".join(rows), "".join(edited))])
    assert re.findall(r"(?m)^[+-](?![+-]).*", diff) == ["-| a | b |", "+first", "-| a | b |", "+second"]


@given(*[st.lists(st.sampled_from(["a\n", "b\n", "c\n"]), max_size=30)] * 2)
def test_a_diff_applies(before, after):
    result, at = [], 0
    for line in hunks(before, after):
        if header := re.match(r"@@ -(\d+)(,0 )?", line):
            start = int(header[1]) - (not header[2])
            result, at = result + before[at:start], start
            continue
        if line[0] != "+":
            assert before[at] == line[1:]
            at += 1
        result += [line[1:]] * (line[0] != "-")
    assert result + before[at:] == after


async def test_only_new_links_are_held_to_the_named_hosts(wire, wiki, repo):
    repo.info = replace(repo.info, homepage="https://widgets.example")
    theirs = "See [ours](https://theirs.example/a), www.theirs.example or ana@theirs.example for"
    wiki.edit(NAME, {"Home.md": f"{theirs} less.\n"})
    added = "more, [docs](https://widgets.example/d) and [this](https://other.example/x).\nwww.other.example"
    await remember(wire(ScriptedModel(records(added, old="less.")), wiki=wiki).lens(), merged(repo))
    assert (
        wiki.files(NAME)["Home.md"]
        .decode()
        .startswith(
            f"{theirs} more, [docs](https://widgets.example/d) and [this] (`https://other.example/x`).\n`www.other.example`"
        )
    )


@pytest.mark.parametrize("added", ["[a](https://theirs.example().other.example)", "[a](\n//other.example)"])
def test_a_link_that_no_single_line_gives_away_is_refused(added):
    before = "https://theirs.example\n\n"
    with pytest.raises(InvalidInput, match="no maintainer has named"):
        safe_page(before, before + added, NAME, (), hosts=())


def test_a_drafts_title_is_held_to_the_named_hosts():
    draft = OpenDraft(IssueRef(NAME, 1), "c", "main", "See https://other.example/x", "")
    assert draft.linking_only_to(()).title == "See `https://other.example/x`"
