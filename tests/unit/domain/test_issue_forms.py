import pytest

from issuelens.domain.errors import Misconfigured
from issuelens.domain.follow_up.forms import Field, Form, parse_form, unanswered_fields
from tests.rigs.follow_up import BUG_FORM, filled

FORMS = [
    parse_form("name: Wish\nbody:\n- {type: textarea, attributes: {label: Your idea}}", "wish.yml"),
    parse_form(BUG_FORM, "bug.yml"),
]


@pytest.mark.parametrize(
    "answer",
    [
        "_No response_",
        "",
        "idk",
        "I don’t know.",
        "???",
        "-",
        "N/A",
        "xxx",
        "latest",
        "```shell\n\n```",
        "<!-- here -->",
    ],
)
def test_an_answer_that_says_nothing(answer):
    assert unanswered_fields(filled(version=answer).replace("\n", "\r\n"), FORMS) == ["Version"]


@pytest.mark.parametrize(
    "answer", ["2", "v1.4.0", "main", "最新の2.0", "![about](https://example.com/a.png)", "### Mine\n\n1.0"]
)
def test_an_answer_that_says_something(answer):
    assert unanswered_fields(filled(version=answer), FORMS) == []


def test_an_untouched_outline_and_a_deleted_field_are_missing():
    assert unanswered_fields(filled(steps="1. Go to\n2. Click"), FORMS) == ["Steps to **reproduce**"]
    assert unanswered_fields(filled().replace("### Version\n\n1.2\n\n", ""), FORMS) == ["Version"]


def test_a_report_is_held_only_to_the_form_that_it_follows():
    assert unanswered_fields("### Your idea\n\nA dark theme", FORMS) == []
    assert unanswered_fields("It crashes.\n\n### Version\n\nidk", FORMS) is None


def test_a_form_that_requires_nothing_still_needs_the_essentials():
    form = parse_form(BUG_FORM.replace("true", "false"), "bug.yml")
    assert unanswered_fields(filled(version="_No response_"), [form]) == ["Version"]


@pytest.mark.parametrize("text", ["", "[", "name: x", "body: 3"])
def test_a_file_that_is_no_form_is_named(text):
    with pytest.raises(Misconfigured, match=r"^bug\.yml"):
        parse_form(text, "bug.yml")


@pytest.mark.parametrize("answer", ["the current one", "can't remember", "keine Ahnung", "不知道", "see above"])
def test_a_version_needs_a_number_in_any_language(answer):
    assert unanswered_fields(filled(version=answer), FORMS) == ["Version"]


@pytest.mark.parametrize(
    ("label", "kind", "answer", "is_missing"),
    [
        ("What happened?", "textarea", "I'm really not sure, sorry!", True),
        ("What happened?", "textarea", "It doesn't work, please fix", True),
        ("What happened?", "textarea", "see title", True),
        ("What happened?", "textarea", "I am not sure, but it froze.", False),
        ("Your idea", "textarea", "sdfsdf", True),
        ("Your idea", "textarea", "¯\\_(ツ)_/¯", True),
        ("Any workaround?", "input", "None", False),
        ("Any workaround?", "input", "No", False),
        ("macOS version", "input", "Sonoma", False),
        ("Does the latest version have it?", "input", "Yes", False),
        ("Did this work in an earlier version?", "input", "No", False),
        ("Version", "dropdown", "Latest", False),
        ("Regression", "dropdown", "I don't know", False),
        ("Version", "dropdown", "_No response_", True),
    ],
)
def test_what_counts_as_an_answer_depends_on_the_question(label, kind, answer, is_missing):
    form = Form("Bug", (Field(label, required=True, kind=kind),))
    assert unanswered_fields(f"### {label}\n\n{answer}", [form]) == [label] * is_missing
