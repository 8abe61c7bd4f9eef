import pytest

from issuelens.domain.errors import Misconfigured
from issuelens.domain.follow_up.forms import parse_form, unanswered_fields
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
