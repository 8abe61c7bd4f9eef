import pytest

from issuelens.domain.follow_up.forms import parse_form
from issuelens.domain.text.plain_yaml import read_yaml
from issuelens.domain.text.strict_yaml import InvalidFile


def test_values_stay_text_and_aliases_are_followed():
    text = "on: [issues]\na: &a {b: 1, c: }\nd: *a\ne: &e no\nf: *e"
    inner = {"b": "1", "c": ""}
    assert read_yaml(text) == {"on": ["issues"], "a": inner, "d": inner, "e": "no", "f": "no"}


@pytest.mark.parametrize(
    "text",
    ["", "a: [", "a: *b", "&a [*a]", "{[a]: b}", b"\xff", "\ud800", "- " * 40, f"- &a {'a' * 9000}\n" + "- *a\n" * 99],
    ids=lambda text: ascii(text[:9]),
)
def test_what_is_invalid_or_multiplies_itself_is_not_read(text):
    assert read_yaml(text) is None


def test_a_form_cannot_multiply_its_questions():
    question = f"- &a {{type: input, attributes: {{label: {'a ' * 9000}}}}}\n"
    with pytest.raises(InvalidFile):
        parse_form(f"body:\n{question}" + "- *a\n" * 99, "bug.yml")
