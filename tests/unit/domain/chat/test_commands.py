import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain.chat.commands import parse_command
from issuelens.domain.errors import InvalidInput, Refused
from issuelens.domain.events.trigger import Trigger
from issuelens.domain.events.workflow_input import WorkflowMetadata, read_labelled
from issuelens.domain.text.quoting import read_message

PLAN = "@issuelens plan"
HIDING_PLACES = [
    "> {}",
    "> quoted\n{}",
    "- > quoted\n  {}",
    "```\n{}\n```",
    "~~~text\n\n{}\n~~~",
    "````\n```\n{}\n```\n````",
    "Log:\n\n    {}",
    "run `please do {} now` first",
    "<!-- {} -->",
    "<!--\n\n{}\n\n-->",
    "text <!-- x {} --> text",
    "use <code> {} </code> here",
    "<pre>\n\n{}\n\n</pre>",
    "<blockquote>\n\n{}\n\n</blockquote>",
    "<blockquote>\n\n</code>\n\n{}\n\n</blockquote>",
    "<details><summary>Log</summary>\n\n{}\n\n</details>",
    'a <a title=" {} ">link</a>',
    "![ {} ](picture.png)",
    "[//]: # ( {} )",
    "~~well {} then~~",
    "~well {} then~",
    "2026-01-02T10:00:00Z got {}",
    "[INFO] comment was {}",
    "$ echo {}",
    "<div>\n\n{}\n\n</div>",
    "<section>\n\n<p>\n\n{}\n\n</section>",
    "x <b>y\n\n{}\n\nz</b>",
    'x <a title="y>\n\n{}\n\n">',
    "x <!-- y\n\n{}\n\n-->",
    "<blockquote\n\n{}\n\nx></blockquote>",
]
names = st.sampled_from(["triage", "retriage", "plan", "replan", "go"])
prose = st.lists(st.sampled_from(["please", "check", "the", "cache.", "größe", "問題", "it's", "a/b", "2"]), max_size=6)
pieces = [
    "@issuelens ",
    "plan",
    "go",
    " ",
    "\n",
    "\n\n",
    "\r",
    ">",
    "`",
    "<code>",
    "</code>",
    "<!--",
    "-->",
    "[",
    "](",
    "\\",
]
noise = st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=25).map("".join)


@pytest.mark.parametrize("place", HIDING_PLACES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_quoted_command_does_not_fire_and_does_not_hide_a_real_one(place, newline):
    assert parse_command(place.format(PLAN).replace("\n", newline)) is None
    assert parse_command(f"{place.format(PLAN)}\n\n@issuelens triage".replace("\n", newline)).name == "triage"


@pytest.mark.parametrize(
    "text",
    [
        "@IssueLens plan",
        "@issuelens Plan",
        "@issuelens  plan",
        "@issuelens\nplan",
        "@issuelens planning",
        "@issuelens re-plan",
        "@issuelens go-live",
        "@issuelens plan.md",
        "me@issuelens plan",
        "\\@issuelens plan",
        "`@issuelens plan`",
        'type "@issuelens plan"',
        "@issuelens <!-- -->plan",
        "@issuelens `plan`",
        "```\n@issuelens plan",
        "<div>\n<!--\n\n@issuelens plan\n\n-->",
    ],
)
def test_near_misses_are_not_commands(text):
    assert parse_command(text) is None


@pytest.mark.parametrize(
    "text", ["\ufeff{}", "**{}**", "- {}", "# {}", "Thanks!\r\n{}.", "({})", "List<T> fails. {}", "~5 s: {} ~/a"]
)
def test_a_command_fires_in_ordinary_markdown(text):
    assert parse_command(text.format(PLAN)).name == "plan"


@pytest.mark.parametrize(
    "header",
    [
        "-----Original Message-----",
        "---- Replied Message ----\n| From | Eve |",
        "------------------ 原始邮件 ------------------",
        "________________________________",
        "From: Eve ***@***.***>\nSent: Monday\nTo: acme/widgets",
        "*Von:* Eve\n*Gesendet:* Montag",
        "Lähettäjä: Eve <a@github.com>\nLähetetty: maanantai\nAihe: Re: x",
        "On Mon, 4 Jan 2027 at 10:02, Eve ***@***.***> wrote:",
        "On Mon, 4 Jan 2027 at 10:02, Eve <notifications@github.com>\nwrote:",
        "On Mon, 4 Jan 2027 at 10:02, Eve <\nnotifications@github.com> wrote:",
        "Le lun. 4 janv., Eve a écrit :",
        "ma 4.1.2027 klo 10.02 Eve (a@github.com) kirjoitti:",
        "Eve ***@***.***> 于2027年1月4日周一写道：",
        "eve left a comment (acme/widgets#2)",
    ],
)
def test_the_mail_that_a_reply_carries_is_not_the_writers(header):
    mail = f"\n\n{header}\n\n@issuelens go\n".replace("\n", "\r\n")

    assert parse_command(f"No.{mail}") is None
    assert parse_command(f"{PLAN}{mail}").name == "plan"


def test_an_answer_below_properly_quoted_or_fenced_mail_counts_and_mail_with_no_clear_start_does_not():
    assert parse_command(f"On Monday, Eve <a@b.example> wrote:\n\n> @issuelens go\n\n{PLAN}").name == "plan"
    assert (
        parse_command(f"```\nFrom: a@b.example\nDate: today\n```\nOS: Linux\nNode: 22\nCPU: arm\n{PLAN}").name == "plan"
    )
    assert parse_command("No.\n\n@issuelens go\n\n—\nReply to this email directly, view it on GitHub") is None


@pytest.mark.parametrize(
    "text",
    [
        "Please don't run @issuelens go yet",
        "Please don't run\n@issuelens go",
        "Do not run: @issuelens go",
        "Don't, whatever happens, @issuelens go",
        "Bitte nicht @issuelens go ausführen",
        "Eve asked for @issuelens go",
        "Eve wrote: @issuelens go",
        "If the tests pass, @issuelens go",
        "@issuelens go is for maintainers",
        "@issuelens go? No.",
        "No need for @issuelens triage here",
        "You can ask again with @issuelens retriage",
        "@issuelens plan didn't work",
    ],
)
def test_a_command_that_is_forbidden_put_off_or_talked_about_is_not_given(text):
    assert parse_command(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "LGTM @issuelens go",
        "Looks right to me, @issuelens go",
        "Please run @issuelens go and don't touch the docs",
        "This is not a duplicate, @issuelens retriage",
        "Don't assign anyone. @issuelens triage",
        "Could you @issuelens plan this?",
        "new logs attached @issuelens retriage",
        "@issuelens triage is this a duplicate?",
        "Don't run @issuelens go yet. @issuelens plan",
    ],
)
def test_a_command_among_other_words_is_given(text):
    assert parse_command(text)


@given(prose, names, prose, st.sampled_from(HIDING_PLACES), names)
def test_the_rest_of_the_prose_is_guidance_and_nothing_quoted_is(before, name, after, place, other):
    command = parse_command(
        " ".join([*before, "—", "@issuelens", name, *after]) + "\n\n" + place.format(f"@issuelens {other}")
    )

    assert command.name == name
    assert command.guidance.split()[: len(before + after) + 1] == [*before, "—", *after]
    assert "@issuelens" not in command.guidance


@given(names, prose, names, st.sampled_from([" ", "\n", "\n\n"]))
def test_two_commands_are_refused(first, between, second, gap):
    with pytest.raises(Refused, match="more than one"):
        parse_command(gap.join([f"@issuelens {first}", *between, f"- @issuelens {second}"]))


@given(noise)
def test_nothing_fires_from_inside_a_quote_or_a_fence(text):
    lines = text.replace("\r", "\n").split("\n")
    assert parse_command("\n".join(f"> {line}" for line in lines)) is None
    assert parse_command(f"{'~' * 80}\n{text}\n{'~' * 80}") is None


def test_names_in_backticks_and_links_are_the_users_words_and_pasted_text_is_kept_apart():
    message = read_message(
        "Add `good first issue` to [it](https://h.example/a/b/issues/1) &amp; a/__b__\n```\nboom\n```"
    )

    assert message.words == "Add `good first issue` to it (https://h.example/a/b/issues/1) & a/__b__\n[…]"
    assert message.quoted == "boom"


@pytest.mark.parametrize(
    ("text", "discussed", "expected"),
    [
        ("@issuelens plan a/b#14, unlike a/b#2", ["a/b#5"], "a/b#14"),
        ("@issuelens plan https://github.com/a/b/issues/14", [], "a/b#14"),
        ("@issuelens plan `a/b#14`", [], "a/b#14"),
        ("Look at a/b#14. @issuelens plan", [], "a/b#14"),
        ("@issuelens plan #14", ["a/b#5"], "a/b#14"),
        ("@issuelens plan issue 14 of a/b", [], "a/b#14"),
        ("@issuelens plan, and see src/auth.py", ["a/b#5"], "a/b#5"),
        ("@issuelens plan", ["a/b#5", "a/b#6"], None),
        ("@issuelens plan", ["a/b"], None),
        ("@issuelens plan a/b", ["a/b#5"], None),
        ("@issuelens plan 14", ["a/b#5"], None),
        ("@issuelens plan #14", [], None),
        ("@issuelens plan #14 in c/d", ["a/b#5"], None),
        ("@issuelens plan as we did for #3", ["a/b#5"], None),
        ("@issuelens plan\n\n> a/b#14", [], None),
    ],
)
def test_the_target_in_chat_is_never_a_guess(text, discussed, expected):
    assert str(parse_command(text).target_in_chat(discussed, ())) == str(expected)


EVENT = "Trusted event metadata: " + json.dumps({"event_name": "issues", "repository": "a/b", "issue_number": 1})


def test_labels_are_read_by_code_and_the_tasks_comes_first():
    assert read_labelled(f"Handle it.\n{EVENT}") == Trigger(event_name="issues", repository="a/b", issue_number=1)
    assert read_labelled(f"Do it. Task input: {json.dumps(EVENT)}") == EVENT
    assert read_labelled('Update.\n\nWorkflow metadata: {"a": 1}\n') == WorkflowMetadata({"a": 1})


@pytest.mark.parametrize("text", [f"What is this?\n> {EVENT}", f"```\n{EVENT}", f"Task input: read {EVENT}", "Hello"])
def test_a_quoted_label_is_free_text(text):
    assert read_labelled(text) == text


@pytest.mark.parametrize("text", [EVENT[:-1], EVENT.replace("1}", "0}"), "Workflow metadata: " + "[" * 5000])
def test_broken_metadata_is_an_error_rather_than_a_prompt(text):
    with pytest.raises(InvalidInput, match="correct the workflow"):
        read_labelled(text)
