"""The model's verdict on one change, and the working copy that its edits go to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from msgspec import Meta, Struct

from issuelens.domain.errors import InvalidInput
from issuelens.domain.model.verdicts import ANY_WORDS
from issuelens.domain.text.lines import lines_of, with_line_ends_of
from issuelens.domain.wiki.pages import PageChange, Replacement, check_pages, editable, replaced
from issuelens.domain.wiki.snapshots import WikiSnapshot

_FEW_LINES = 3
_MANY_LINES = 20


class Edit(Struct, frozen=True):
    path: Annotated[str, Meta(description="Such as Architecture.md. A path that does not exist starts a page.")]
    new: str
    old: Annotated[
        str, Meta(description="The text to replace, found once in the page. Empty adds to its end."), ANY_WORDS
    ] = ""


class MemoryVerdict(Struct, frozen=True):
    reason: Annotated[str, Meta(min_length=1, description="One sentence for the maintainers.")]
    edits: Annotated[tuple[Edit, ...], Meta(max_length=40)] = ()
    needs_review: Annotated[bool, Meta(description="A person must decide; no edit is made.")] = False


@dataclass
class WorkingCopy:
    """The wiki with a batch's edits so far. Each pull request sees the earlier edits, and all become one commit."""

    snapshot: WikiSnapshot
    published: Mapping[str, bytes]
    edited: dict[str, str] = field(default_factory=dict)

    @property
    def pages(self) -> dict[str, str]:
        return {path: each.decode(errors="replace") for path, each in self.published.items()} | self.edited

    @property
    def changes(self) -> tuple[PageChange, ...]:
        changes = (PageChange(path, self._published(path), text) for path, text in self.edited.items())
        return tuple(each for each in changes if each.before != each.after)

    def trial(self, edits: Sequence[Edit], citation: str) -> dict[str, str]:
        """The pages that the edits would change, with their new text. Raises if one of them cannot be made."""
        pages: dict[str, str] = {}
        for edit in edits:
            pages[edit.path] = _edited(pages[edit.path] if edit.path in pages else self._text(edit.path), edit)
        pages = {path: text for path, text in pages.items() if text != self._text(path)}
        check_pages(self.edited | pages, self.snapshot)
        if uncited := [path for path, text in pages.items() if citation not in text]:
            raise InvalidInput(f"The edit to {uncited[0]} does not cite the commit; write {citation} in full in it.")
        return pages

    def destroyed_by(self, pages: Mapping[str, str]) -> str | None:
        """The first page that would lose too much of its text, counting the whole batch's edits."""
        return next((path for path, text in pages.items() if _is_destructive(self._published(path) or "", text)), None)

    def _text(self, path: str) -> str:
        return self.edited[path] if path in self.edited else self._published(path) or ""

    def _published(self, path: str) -> str | None:
        return editable(path, self.published[path]) if path in self.published else None


def _edited(text: str, edit: Edit) -> str:
    if edit.old:
        return replaced(edit.path, text, [Replacement(edit.old, edit.new)])
    new = edit.new.strip("\r\n")
    if with_line_ends_of(text, new) in text:
        return text
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    return text + with_line_ends_of(text, f"{gap}{new}\n")


def _is_destructive(before: str, after: str) -> bool:
    lines = [line.strip() for line in lines_of(before) if line.strip()]
    kept = {line.strip() for line in lines_of(after)}
    lost = sum(line not in kept for line in lines)
    return len(after) * 2 < len(before) or lost > min(_MANY_LINES, max(_FEW_LINES, len(lines) // 2))
