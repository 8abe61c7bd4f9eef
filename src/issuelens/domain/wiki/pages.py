"""What may be written to a wiki: paths, sizes, and edits that cannot land in the wrong place."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

from msgspec import Struct

from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.domain.prompts import size
from issuelens.domain.text.diffs import hunks
from issuelens.domain.text.lines import lines_of, with_line_ends_of
from issuelens.domain.wiki.snapshots import WikiSnapshot, WikiUnusable, is_markdown, title_of

MAX_PAGES = 20
MAX_PAGE_BYTES = 64 * 1024
MAX_TOTAL_BYTES = 256 * 1024
_MAX_PATH_BYTES = 240
# People clone wikis on every system, and Git guards its own names, also in their short Windows forms.
_BAD_SEGMENT = re.compile(
    r"""(?ix) | -.* | .*[.\ ] | \.git.* | .*~\d+ | .*[\\:<>"|?*].*
            | (?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[1-9¹²³])\ *(?:\..*)?"""
)


class PageChange(Struct, frozen=True):
    """None stands for no such page."""

    path: str
    before: str | None
    after: str | None


class Replacement(Struct, frozen=True, forbid_unknown_fields=True):
    old: str
    new: str


def check_pages(pages: Mapping[str, str], snapshot: WikiSnapshot) -> None:
    """Raises unless these pages, with this text, can be written in one commit."""
    if len(pages) > MAX_PAGES or sum(map(size, pages.values())) > MAX_TOTAL_BYTES:
        raise LimitExceeded(f"One write holds at most {MAX_PAGES} pages and 256 KiB; split it up.")
    taken = {_folded(name): name for path in snapshot.files for name in _names_along(path)}
    existing = snapshot.pages
    for path, text in pages.items():
        if path in snapshot.links:
            raise InvalidInput(f"{path} is a link, not a page; edit what it points to.")
        if path not in existing:
            _check_new_path(path, taken)
            if twin := next((other for other in existing if _are_twins(path, other)), None):
                raise InvalidInput(f"{path} would have the same title as {twin}; choose another name.")
            existing.append(path)
        if not is_markdown(path):
            raise InvalidInput(f"{path} is not Markdown, so only a person can edit it; use another page.")
        if size(text) > MAX_PAGE_BYTES:
            raise LimitExceeded(f"{path} would be over 64 KiB; move part of it to another page.")


def why_read_only(path: str, text: str) -> str | None:
    if not is_markdown(path):
        return "it is not Markdown"
    return "it is over 64 KiB" if size(text) > MAX_PAGE_BYTES else None


def editable(path: str, content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise WikiUnusable(f"{path} is not UTF-8, so an edit would damage it; save it as UTF-8 first.") from None


def replaced(path: str, text: str, replacements: Sequence[Replacement]) -> str:
    """Each `old` must occur exactly once in `text`, and no two may overlap."""
    spans = []
    for each in replacements:
        old = each.old if each.old in text else with_line_ends_of(text, each.old)
        start = text.find(old)
        if not old or start < 0 or text.find(old, start + 1) >= 0:
            problem = "is not in" if start < 0 else "does not pick out one place in"
            raise InvalidInput(f"{each.old[:80]!r} {problem} {path}; quote text that occurs there exactly once.")
        spans.append((start, start + len(old), with_line_ends_of(text, each.new)))
    spans.sort()
    if any(later[0] < earlier[1] for earlier, later in pairwise(spans)):
        raise InvalidInput(f"Two replacements overlap in {path}; merge them into one.")
    for start, end, new in reversed(spans):
        text = text[:start] + new + text[end:]
    return text


def unified_diff(changes: Iterable[PageChange]) -> str:
    lines: list[str] = []
    for change in changes:
        if changed := list(hunks(lines_of(change.before or ""), lines_of(change.after or ""))):
            old = "/dev/null" if change.before is None else f"a/{change.path}"
            new = "/dev/null" if change.after is None else f"b/{change.path}"
            lines += [f"--- {old}\n", f"+++ {new}\n", *changed]
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _check_new_path(path: str, taken: dict[str, str]) -> None:
    """Checks a new page's path, and adds its names to `taken`. Existing pages are exempt from these rules."""
    if not path.lower().endswith(".md") or size(path) > _MAX_PATH_BYTES:
        raise InvalidInput(f"{path[:80]!r} is not a page; give a path of at most 240 bytes that ends in .md.")
    if not path.isprintable() or any(map(_BAD_SEGMENT.fullmatch, path.split("/"))):
        raise InvalidInput(f"{path!r} is not safe as a file name; use letters, digits and hyphens, with / for folders.")
    for name in _names_along(path):
        if (other := taken.setdefault(_folded(name), name)) != name:
            raise InvalidInput(f"{path} would collide with {other}; use that spelling, or another name.")


def _are_twins(new: str, other: str) -> bool:
    """Whether two pages would get one address. Folders do not count, but each may have its own sidebar and footer."""
    title, apart = _folded(title_of(new)), new.rpartition("/")[0] != other.rpartition("/")[0]
    return title == _folded(title_of(other)) and not (apart and title in ("_sidebar", "_footer"))


def _names_along(path: str) -> Iterator[str]:
    """Its folders, each with a closing slash, and then itself."""
    return accumulate(re.findall(r"[^/]+/?", path))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.rstrip("/").casefold())
