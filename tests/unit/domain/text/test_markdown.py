import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain.text.images import image_urls
from issuelens.domain.text.markdown import links, parse, prose
from issuelens.domain.text.rendering import Renderer

PAGE = """\ufeff## Größe **now**
<!-- a template's hint -->
- [x] ~~@ana~~ @bo
  - [ ] see [it](https://a.example/x), or https://b.example/y.
- `code`

| Area | Lead |
|---|---|
| audio | <u>@cy</u> |

```py title
print(1)
```
"""
MANY_CELLS = ("|a" * 256 + "|\n" + "|-" * 256 + "|\n" + "x\n" * 255 + "\n") * 40


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_page_is_read_as_github_shows_it(newline):
    text = PAGE.replace("\n", newline)
    page = parse(text)

    [heading], [table], [code] = page.find("heading"), page.find("table"), page.find("code_block")
    assert (heading.number, prose(heading)) == (2, "Größe now")
    assert [item.checked for item in page.find("item")] == [True, False, None]
    assert prose(next(page.find("item")), without={"struck", "list"}) == "@bo"
    assert [[prose(cell) for cell in row.children] for row in table.children] == [["Area", "Lead"], ["audio", "@cy"]]
    assert (code.language, code.text) == ("py", "print(1)\n")
    assert links(page) == ["https://a.example/x", "https://b.example/y"]
    assert [text[each.start : each.end] for each in page.find("struck", "code")] == ["~~@ana~~", "`code`"]
    assert "hint" not in prose(page)


def test_a_node_knows_its_line():
    assert PAGE.count("\n", 0, next(parse(PAGE).find("table")).start) == 6


@pytest.mark.parametrize(
    "rest",
    [MANY_CELLS, "> " + MANY_CELLS.replace("\n", "\n> "), ">" * 9000 + "a\nb", "- " * 200 + "a", "- a\n" * 16000],
    ids=["cells", "quoted cells", "quotes", "lists", "items"],
)
def test_what_is_too_intricate_is_kept_as_plain_text_and_the_start_is_still_read(rest):
    text = f"![x](a.png)\n\n{rest}"
    unread = parse(text).children[-1]

    assert unread.kind == "unread" and unread.text and text.endswith(unread.text)
    assert image_urls(text) == ["a.png"]
    assert len(Renderer().render(text)) < 300_000


@pytest.mark.parametrize("rules", range(5))
def test_a_table_that_is_cut_short_has_only_whole_rows(rules):
    page = parse("***\n" * rules + "a|b\n-|-\n\n" * 2000)

    assert {tuple(len(row.children) for row in table.children) for table in page.find("table")} == {(2,)}


_PIECES = [*"\n\r\t \0\ud800é😀*_~`[]()<>!|-#&\\", "- [x] ", "1. ", "```", "|-|\n", "<b>", "](javascript:x)", "[a]: b"]


@given(st.lists(st.sampled_from(_PIECES), max_size=30).map("".join))
def test_any_text_renders_to_harmless_html(text):
    html = Renderer().render(text)

    assert not re.search(r"<(?!/?(p|a|s|em|strong|code|pre|br|hr|h\d|[uo]l|li|t[rdh]|table|blockquote)\b)|href", html)
    assert isinstance(prose(parse(text)), str)
