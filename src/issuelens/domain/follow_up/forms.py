"""GitHub's issue forms, and which of their questions a report leaves unanswered."""

import re
from collections.abc import Sequence
from functools import lru_cache

import msgspec
import yaml
from msgspec import Struct

from issuelens.domain.text.markdown import Node, parse, prose
from issuelens.domain.text.strict_yaml import InvalidFile

_ESSENTIAL = re.compile(r"\bversion|reproduc|\bsteps\b|what happened|actual|current behaviou?r", re.I)
_BOX = re.compile(r"^[-*] \[([ xX])\] (.+)", re.MULTILINE)
_OPTIONAL = re.compile(r"\boptional|\bif\b", re.I)
_EVASION = re.compile(
    r"no response|idk|dunno|(?:i )?(?:do ?n.?t|do not) (?:know|remember)|(?:i have )?no (?:idea|clue)|not sure|unsure"
    r"|unknown|tb[ad]|todo|asdf\w*|qwerty?|(?:bla+h? ?)+|whatever|([a-z])\1{2,}|x"
)
_NON_ANSWER = re.compile(r"n ?a|none|nothing|no|any|help|test|latest|newest|(?:the )?(?:latest|last|newest) \w+")
"""These do answer "Any workaround?", but not "Which version?"."""


class Field(Struct, frozen=True):
    label: str
    required: bool = False
    prefilled: str = ""
    is_question: bool = True
    """Tick boxes are not."""


class Form(Struct, frozen=True):
    name: str
    fields: tuple[Field, ...]

    @property
    def needed(self) -> list[Field]:
        """The required fields. A form that requires none still needs those without which no bug can be found."""
        questions = [each for each in self.fields if each.is_question]
        required = [each for each in questions if each.required]
        return required or [it for it in questions if _ESSENTIAL.search(it.label) and not _OPTIONAL.search(it.label)]


class _Attributes(Struct):
    label: str = ""
    value: str | float | None = None


class _Validations(Struct):
    required: bool = False


class _Element(Struct):
    type: str
    attributes: _Attributes | None = None
    validations: _Validations | None = None


class _File(Struct):
    body: list[_Element]
    name: str = ""


def parse_form(text: str, path: str) -> Form:
    try:
        file = msgspec.convert(yaml.safe_load(text), _File, strict=False)
    except (yaml.YAMLError, ValueError, RecursionError):
        raise InvalidFile(path, "it is not an issue form") from None
    fields = (
        Field(
            " ".join(it.label.split()),
            bool(each.validations and each.validations.required),
            str(it.value or ""),
            each.type != "checkboxes",
        )
        for each in file.body
        if (it := each.attributes) and it.label.strip()
    )
    return Form(file.name or path, tuple(fields))


def unanswered_fields(body: str, forms: Sequence[Form]) -> list[str] | None:
    """The labels of the needed fields that say nothing. None if the report follows none of the forms."""
    headings = _headings(body)
    present = {_words(name) for name, _ in headings}

    def fit(form: Form) -> tuple[float, int]:
        found = sum(question_key(each.label) in present for each in form.fields)
        return found / max(len(form.fields), 1), found

    if (form := max(forms, key=fit, default=None)) is None or fit(form)[0] < 0.5:
        return None
    # A reporter's own heading inside an answer does not end that answer.
    labels = {question_key(each.label) for each in form.fields}
    sections = _sections(body, [each for each in headings if _words(each[0]) in labels])
    answers = {_words(name): text for name, text in sections.items()}
    return [each.label for each in form.needed if _is_unanswered(each, answers.get(question_key(each.label), ""))]


def answers_in(body: str) -> dict[str, list[str]]:
    """By question: the whole answer, and each choice in it. GitHub joins those by commas, or ticks their boxes."""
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


def says_nothing(markdown: str) -> bool:
    """A picture or a link says something."""
    page = parse(markdown)
    if any(page.find("image", "link")) or "<img" in markdown or "<video" in markdown:
        return False
    words = _words(prose(page))
    return not words or bool(_EVASION.fullmatch(words))


def _is_unanswered(field: Field, answer: str) -> bool:
    words, untouched = _words(answer), _words(field.prefilled)
    if says_nothing(answer):
        return True
    # A prefilled outline is a prompt, but a prefilled word may be a default that the reporter agreed with.
    is_outline = "\n" in field.prefilled.strip() and words == untouched
    return is_outline or bool(_ESSENTIAL.search(field.label) and _NON_ANSWER.fullmatch(words))


@lru_cache(1024)
def question_key(label: str) -> str:
    """The same for a question in a form's file, in policy and in a report."""
    return _words(prose(parse(f"### {label}")))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
