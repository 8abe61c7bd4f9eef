"""Issue types, and single-select issue fields such as Priority. An issue has at most one option of each.

The two differ only in GitHub's endpoints, so everywhere else the type is one more field, named Type.
"""

from msgspec import Struct

from issuelens.domain.refs import same_name

TYPE = "Type"
_ARROW = " → "


class Option(Struct, frozen=True):
    name: str
    description: str = ""


class IssueField(Struct, frozen=True):
    name: str
    options: tuple[Option, ...]
    id: int = 0
    """GitHub's number for it. The type has none."""
    description: str = ""
    members_only: bool = False
    """Whether the organization hides it from outsiders."""

    def option_named(self, name: str) -> str | None:
        return next((each.name for each in self.options if same_name(each.name, name)), None)


class FieldValue(Struct, frozen=True):
    field_id: int
    field: str
    """Empty if GitHub did not name it."""
    option: str | None
    """None for a field that is not single-select, such as a date."""


def option_name(field: str, option: str) -> str:
    """One name for both, such as "Type → Bug", which no label is likely to have."""
    return f"{field}{_ARROW}{option}"


def is_option(name: str) -> bool:
    return _ARROW in name


def field_and_option(name: str) -> tuple[str, str]:
    field, _, option = name.partition(_ARROW)
    return field, option
