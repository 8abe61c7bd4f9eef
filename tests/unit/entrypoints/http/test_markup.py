import re
from datetime import timedelta
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain.clock import now
from issuelens.entrypoints.http.pages import markup

PIECES = [
    *("<script>", "<img src=x onerror=a>", "<!--", "-->", "&lt;", '"', "\n", "\n\n", "`", "```diff\n+", '```"a=b\n'),
    *("[a]", "![a]", "[![a](https://x.example/a)]", "(https://x.example)", "(javascript:a)", "(/sign-out)", ": //x"),
    *("(data:image/png;base64,a)", "<https://x.example>", "|a|b|\n|-:|:-|\n", "#1", "*", "> ", "1. ", ' "title"'),
]
TAGS = re.compile("a|blockquote|br|code|em|h[r1-6]|li|[ou]l|p|pre|s|span|strong|t(able|body|head|[dhr])")


class Inspector(HTMLParser):
    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        assert TAGS.fullmatch(tag) and attributes.keys() <= {"href", "class", "rel", "target", "title", "start"}
        assert attributes.get("href", "https://").startswith("https://")


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_text_makes_a_page_run_load_or_link_into_the_service(text):
    for html in (markup.markdown(text, {"#1": "<img src=x>"}), markup.message(text), markup.link(text, text)):
        Inspector().feed(html)


def test_an_image_is_a_link_to_it():
    html = markup.markdown("![the error](https://x.example/a.png)")
    assert 'href="https://x.example/a.png"' in html and ">Image: the error</a>" in html


def test_a_diff_is_coloured_by_line():
    html = markup.markdown("```diff\n--- a\n-old\n+<new>\n```")
    assert '"line file">--- a' in html and '"line removed">-old' in html and '"line added">+&lt;new&gt;' in html


def test_a_templates_comments_are_hidden():
    assert markup.without_comments("<!-- Describe\nit -->\nIt fails on `<!-- a -->`") == "It fails on `<!-- a -->`"


@pytest.mark.parametrize(("seconds", "words"), [(5, "just now"), (3700, "1 hour ago"), (-200, "in 3 minutes")])
def test_times_are_relative(seconds, words):
    assert markup.when(now() - timedelta(seconds=seconds)).striptags() == words


def test_no_estimate_looks_surer_than_it_is():
    assert [markup.chance(each) for each in (0.001, 0.29, 0.879, 1)] == ["<1%", "29%", "87%", "99%"]


def test_a_command_in_our_message_is_code_and_the_rest_is_text():
    assert markup.message("<b> is unknown; run `ls <x>`.") == "&lt;b&gt; is unknown; run <code>ls &lt;x&gt;</code>."
