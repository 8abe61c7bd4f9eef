"""GitHub's issue forms, and which of their questions a report leaves unanswered."""

import re
from collections.abc import Sequence
from functools import lru_cache

import msgspec
from msgspec import Struct

from issuelens.domain.refs import words_of
from issuelens.domain.text.answers import says_nothing
from issuelens.domain.text.markdown import Node, parse, prose
from issuelens.domain.text.plain_yaml import read_yaml
from issuelens.domain.text.strict_yaml import InvalidFile

_ESSENTIAL = re.compile(r"\bversion|reproduc|\bsteps\b|what happened|actual|current behaviou?r", re.I)
_BOX = re.compile(r"^[-*] \[([ xX])\] (.+)", re.MULTILINE)
_NAME_OR_TITLE = re.compile(r"^(?:name|title):(.*)", re.MULTILINE)
_HEADER = re.compile(r"\A---\s.*?^---", re.DOTALL | re.MULTILINE)
_OPTIONAL = re.compile(r"\boptional|\bif\b", re.I)
_VERSION = re.compile(r"\bversion\b", re.I)
_YES_OR_NO = re.compile(r"(?:is|are|do|does|did|have|has|was|can)\b", re.I)
_NOT_NUMBERED = re.compile(r"os\b|\b(?:system|platform|browser|distr\w+|device|control)\b", re.I)
"""The version of one of these may have only a name."""
_NAMES_A_VERSION = re.compile(
    r"\d|https?:|!\[|<img|\b(?:main|master|trunk|head|git|dev\w*|nightly|canary|insiders?|beta|all|[a-f]{7,})\b", re.I
)


class Field(Struct, frozen=True):
    label: str
    required: bool = False
    prefilled: str = ""
    kind: str = "input"
    """GitHub's name for it, such as `dropdown`."""


class Form(Struct, frozen=True):
    name: str
    fields: tuple[Field, ...]

    @property
    def needed(self) -> list[Field]:
        """The required fields. A form that requires none still needs those without which no bug can be found."""
        questions = [each for each in self.fields if each.kind != "checkboxes"]
        required = [each for each in questions if each.required]
        return required or [it for it in questions if _ESSENTIAL.search(it.label) and not _OPTIONAL.search(it.label)]


class Template(Struct, frozen=True):
    """What a new issue holds before its reporter types anything."""

    titles: str
    """The template's name, and the title that it fills in."""
    body: str
    form: Form | None = None


class _Attributes(Struct):
    label: str = ""
    value: str = ""


class _Validations(Struct):
    required: str = ""


class _Element(Struct):
    type: str
    attributes: _Attributes | str = ""  # a key with nothing under it
    validations: _Validations | str = ""


class _File(Struct):
    body: list[_Element]
    name: str = ""


def parse_template(text: str, path: str) -> Template:
    """An issue form, or a Markdown template with its optional header."""
    titles = " ".join(_NAME_OR_TITLE.findall(text))
    if not path.lower().endswith(".md"):
        form = parse_form(text, path)
        return Template(titles, "\n".join(each.prefilled for each in form.fields), form)
    return Template(titles, _HEADER.sub("", text))


def parse_form(text: str, path: str) -> Form:
    try:
        file = msgspec.convert(read_yaml(text), _File)
    except msgspec.ValidationError:
        raise InvalidFile(path, "it is not an issue form") from None
    fields = (
        Field(
            " ".join(it.label.split()),
            isinstance(each.validations, _Validations) and each.validations.required.lower() in ("true", "yes"),
            it.value,
            each.type,
        )
        for each in file.body
        if isinstance(it := each.attributes, _Attributes) and it.label.strip()
    )
    return Form(file.name or path, tuple(fields))


def unanswered_fields(body: str, forms: Sequence[Form]) -> list[str] | None:
    """The labels of the needed fields that say nothing. None if the report follows none of the forms."""
    headings = _headings(body)
    present = {words_of(name) for name, _ in headings}

    def fit(form: Form) -> tuple[float, int]:
        found = sum(question_key(each.label) in present for each in form.fields)
        return found / max(len(form.fields), 1), found

    if (form := max(forms, key=fit, default=None)) is None or fit(form)[0] < 0.5:
        return None
    # A reporter's own heading inside an answer does not end that answer.
    labels = {question_key(each.label) for each in form.fields}
    sections = _sections(body, [each for each in headings if words_of(each[0]) in labels])
    answers = {words_of(name): text for name, text in sections.items()}
    return [each.label for each in form.needed if _is_unanswered(each, answers.get(question_key(each.label), ""))]


def answers_in(body: str) -> dict[str, list[str]]:
    """Maps each question to its whole answer and to each choice in it, whether joined by commas or ticked."""
    found = {}
    for question, text in _sections(body, _headings(body)).items():
        answer = text.strip()
        if _BOX.search(answer):
            found[question] = [choice.strip() for ticked, choice in _BOX.findall(answer) if ticked != " "]
        elif answer and answer != "_No response_":
            found[question] = list(dict.fromkeys([answer, *(() if "\n" in answer else answer.split(", "))]))
    return found


def _headings(body: str) -> list[tuple[str, Node]]:
    return [(prose(each).strip(), each) for each in parse(body).children if each.kind == "heading"]


def _sections(body: str, headings: Sequence[tuple[str, Node]]) -> dict[str, str]:
    sections, end = {}, len(body)
    for name, heading in reversed(headings):
        sections[name], end = body[heading.end : end], heading.start
    return sections


def _is_unanswered(field: Field, answer: str) -> bool:
    if field.kind == "dropdown":  # whatever the form offers is an answer
        return words_of(answer) in ("", "no response")
    # A prefilled outline is a prompt, but a prefilled word may be a default that the reporter agreed with.
    if "\n" in field.prefilled.strip() and words_of(answer) == words_of(field.prefilled):
        return True
    if _YES_OR_NO.match(field.label):
        return says_nothing(answer)
    if _VERSION.search(field.label) and not _NOT_NUMBERED.search(field.label) and not _NAMES_A_VERSION.search(answer):
        return True
    return says_nothing(answer, needs_facts=bool(_ESSENTIAL.search(field.label)))


@lru_cache(1024)
def question_key(label: str) -> str:
    """Normalises a question, so that its spellings in the form, in policy and in a report compare equal."""
    return words_of(prose(parse(f"### {label}")))
