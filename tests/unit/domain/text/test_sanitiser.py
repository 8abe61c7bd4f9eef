import re

import cmarkgfm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from issuelens.domain.text.redaction import REDACTED, redact
from issuelens.domain.text.sanitiser import sanitise

HOME = "acme/widgets"


@pytest.mark.parametrize(
    ("text", "published"),
    [
        ("Ask @someone or @org/team, see other/repo#9.", "Ask `@someone` or `@org/team`, see `other/repo#9`."),
        ("other/repo@abcdef1", "`other/repo@abcdef1`"),
        ("https://github.com/o/r/issues/9", "`https://github.com/o/r/issues/9`"),
        ("[it](https://github.com/o/r/pull/9)", "[it] (`https://github.com/o/r/pull/9`)"),
        ("&#64;someone", "&amp;`#64`;someone"),
        ("\\@someone", "\\ `@someone`"),
        ("@someone`x`", "`@someone` `x`"),
        ("![x](https://evil.example/x.png)", "[x](https://evil.example/x.png)"),
        ('<img src="x"> <!-- issuelens:v1 {} -->', '&lt;img src="x"> &lt;!-- issuelens:v1 {} -->'),
        ("/close\nthen /lgtm, bors r+\n.deploy", "`/close`\nthen `/lgtm`, `bors r+`\n`.deploy`"),
        ("``a `b` @ana", "\\`\\`a `b` `@ana`"),
        ("`@ana\n[^1]: `", "```text\n`@ana\n[^1]: `\n```"),
        ("r? compiler", "`r?` compiler"),
        ("Run:\n```\n/close\n\n```\nnow", "Run:\n> ```\n> /close\n> \n> ```\nnow"),
        ("1. Run\n   ```\n   /close\n   ```\n\nnow", "> 1. Run\n>    ```\n>    /close\n>    ```\n\nnow"),
        ("```\n@bors r+\n```", "> ```\n> @bors r+\n> ```"),
        ("```\n\xa0/close\n```", "> ```\n> \xa0/close\n> ```"),
        ("```\na\u2028/close\n```", "```\na/close\n```"),
        ("/close other/repo\\#9", "`/close` other/repo\\ `#9`"),
        ("/close [it](/o/r/issues/9)", "`/close` [it] (`/o/r/issues/9`)"),
        ("Duplicate of #7", "Duplicate of `#7`"),
        ("**duplicate of** acme/widgets#7", "**duplicate of** `acme/widgets#7`"),
        ("Closes: https://github.com/acme/widgets/issues/7", "Closes: `https://github.com/acme/widgets/issues/7`"),
        ("Do steps #1 and #2, as in #3 or #4.", "Do steps `#1` and `#2`, as in #3 or #4."),
        ("#0 main, colour #333, Schritt #2", "`#0` main, colour `#333`, Schritt `#2`"),
        ("```\nopen", "```\nopen\n```"),
        ("other/repo\\#9", "other/repo\\ `#9`"),
        ("/close\n!!!!!![x](y)", "> ```text\n> /close\n> !!!!!![x](y)\n> ```"),
        ("!!!!!![x](y)", "```text\n!!!!!![x](y)\n```"),
    ],
)
def test_what_is_live_is_defused(text, published):
    assert sanitise(text, HOME) == published


@pytest.mark.parametrize(
    "text",
    [
        "```xml\n<a href='@b'>&#64; other/repo#9</a>\n```\n\nUse `List<T>` and ``@property``.",
        "- step\n\n      @indented <code>",
        "See #5, Acme/Widgets#6, https://github.com/acme/widgets/issues/7 and <https://example.com>.",
        "The same problem as #7:\n- #8\n- #9 (closed)\n\nThere is a draft already: #10. Fixed by PR #11.",
        "```\n/usr/bin/env and/or\n```\n/etc/hosts",
        "Write to me@example.com if a < b && [this](https://example.com).",
        "می\u200cخواهم 👩\u200d💻 ❤\ufe0f 日本語",
    ],
)
def test_what_is_harmless_stays_byte_for_byte(text):
    assert sanitise(text, HOME) == text


@pytest.mark.parametrize(
    "secret",
    [
        "ghp_" + "a" * 36,
        "ghp_\u200b" + "a" * 36,
        "ghs_1_" + ".".join(["eyJ" + "b" * 40] * 3),
        "-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----",
        "our-own-secret",
    ],
)
def test_secrets_go_even_from_code(secret):
    assert redact(f"`{secret}`", ["our-own-secret", "a"]) == f"`{REDACTED}`"


@pytest.mark.parametrize(
    ("text", "published"),
    [
        ("See https://evil.example/a?b=1&c=2.", "See `https://evil.example/a?b=1&c=2`."),
        ("[fix](HTTP://evil.example) www.evil.example", "[fix] (`HTTP://evil.example`) `www.evil.example`"),
        ("[a](//evil.example) me@evil.example", "[a] (`//evil.example`) `me@evil.example`"),
        ("https://github.com.evil.example", "`https://github.com.evil.example`"),
        ("https://github.com@evil.example", "`https://github.com@evil.example`"),
        ("[a]\n\n[a]: https://evil.example", "[a]\n\n[a] : `https://evil.example`"),
        ("(https://docs.github.com/x), [https://acme.dev](https://acme.dev), **www.acme.dev**.", None),
        ("[a](#top) [b](../blob/main/a.py) `https://evil.example`", None),
    ],
)
def test_a_link_leads_only_to_github_or_a_trusted_host(text, published):
    assert sanitise(text, HOME, hosts={"acme.dev"}) == (published or text)


_PIECES = [
    *("/close", "#1", "step ", "https://", "github.com", "evil.example", "www.", "@", ".", "~", "_", "<", ">", "\t"),
    *("@ana", "o/r#9", "https://github.com/o/r/issues/9", "&#64;", "&commat;", "ana", "\\", "`", "``", "```", "~~~"),
    *(
        "\n",
        "\n\n",
        "    ",
        " ",
        "> ",
        "- ",
        "|",
        "|-|",
        "![",
        "[",
        "](",
        ")",
        "]: ",
        "<img src=x>",
        "<!--",
        "-->",
        "*",
    ),
    *("\u202e", "\U000e0041", "\ue0000\ue001", "[^1]: "),
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(_PIECES), max_size=14).map("".join))
def test_nothing_live_survives_rendering(text):
    published = sanitise(text, HOME, hosts=())
    options = cmarkgfm.Options.CMARK_OPT_UNSAFE | cmarkgfm.Options.CMARK_OPT_FOOTNOTES
    html = cmarkgfm.github_flavored_markdown_to_html(f"{published}\n\n<!-- stamp -->", options)
    prose = re.sub(r"<pre.*?</pre>|<code.*?</code>", " ", html, flags=re.DOTALL)

    assert prose.rstrip().endswith("<!-- stamp -->")
    visible = re.sub(r'<a href="(?![^"]*/o/r/issues/9)[^>]*>', " ", prose.replace("<!-- stamp -->", ""))
    assert not re.search(r"(?<!\w)@ana|(?<!\w)o/r#9|/o/r/issues/9|<img|<!--", visible)
    assert not set(published) & set("\u202e\U000e0041\ue000")
    assert not re.search(r'href="(https?:)?//[\w.@]*evil\.example[/"]|step #1\b', prose)
    assert "/close" not in map(str.strip, published.splitlines())
    assert sanitise(published, HOME, hosts=()) == published


def test_a_flood_of_mentions_is_fenced_whole():
    assert sanitise("@a " * 1001, HOME) == f"```text\n{' '.join(['@a'] * 1001)}\n```"
