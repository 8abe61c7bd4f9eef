"""One rule, as policy writes it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Outcome = Literal["label", "type", "assign", "reply"]
PARTS = ("title", "body", "path")
_Text = Annotated[str, Meta(pattern=r"\S", max_length=200)]
_Texts = _Text | Annotated[tuple[_Text, ...], Meta(min_length=1)] | None


class Rule(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One condition, and what an issue that meets it gets. In a pattern, `*` matches anything."""

    field: Annotated[_Text | None, Meta(description="A question of an issue form; or title, body or path.")] = None
    matches: Annotated[_Texts, Meta(description="Patterns for `field`, of which one must fit.")] = None
    title: Annotated[_Texts, Meta(description="Patterns for the title.")] = None
    body: Annotated[_Texts, Meta(description="Patterns for the body, or for any one line of it.")] = None
    path: Annotated[_Texts, Meta(description="Patterns for a file that the issue names.")] = None
    label: _Texts = None
    type: _Text | None = None
    assign: Annotated[_Texts, Meta(description="The first of them who can be assigned.")] = None
    reply: Annotated[str, Meta(pattern=r"\S", description="Markdown, posted once.")] | None = None

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.field, self.title, self.body, self.path)) != 1:
            raise ValueError("a rule needs exactly one of `field`, `title`, `body` and `path`")
        if (self.field is None) != (self.matches is None):
            raise ValueError("`field` and `matches` go together; `title`, `body` and `path` take the pattern itself")
        if not self.outcomes:
            raise ValueError("a rule needs `label`, `type`, `assign` or `reply`")

    @property
    def subject(self) -> str:
        """One of `PARTS`, or a form's question."""
        return self.field or next(part for part in PARTS if getattr(self, part))

    @property
    def patterns(self) -> tuple[str, ...]:
        return _listed(self.matches or self.title or self.body or self.path)

    @property
    def condition(self) -> str:
        return f"{self.subject} matches {' or '.join(self.patterns)}"

    @property
    def outcomes(self) -> dict[Outcome, tuple[str, ...]]:
        given: dict[Outcome, tuple[str, ...]] = {
            "label": _listed(self.label),
            "type": _listed(self.type),
            "assign": tuple(login.removeprefix("@") for login in _listed(self.assign)),
            "reply": _listed(self.reply),
        }
        return {outcome: names for outcome, names in given.items() if names}


def _listed(texts: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (texts,) if isinstance(texts, str) else texts or ()
