"""Lays a change of any size out in pages that a model can take."""

from collections.abc import Iterable, Iterator

from issuelens.domain.prompts import size, trim
from issuelens.domain.tracker.pull_requests import ChangedFile


def describe_file(file: ChangedFile) -> str:
    origin = f" from {file.previous_path}" if file.previous_path else ""
    return f"{file.path} ({file.status}{origin}, +{file.additions} -{file.deletions})"


def diff_pages(files: Iterable[ChangedFile], page_bytes: int) -> list[str]:
    pages: list[list[str]] = []
    room = 0
    for part in (part for file in files for part in _parts(file, page_bytes)):
        if size(part) > room:
            pages.append([])
            room = page_bytes
        pages[-1].append(part)
        room -= size(part)
    return ["".join(page) for page in pages]


def _parts(file: ChangedFile, page_bytes: int) -> Iterator[str]:
    """A long patch continues under its heading again. Only a line longer than half a page is cut."""
    heading = trim(f"### {describe_file(file)}", page_bytes // 2 - 1) + "\n"
    lines, room = [heading], page_bytes - size(heading)
    for whole in (file.patch or "(no patch: binary, too large or only moved)").split("\n"):
        line = trim(whole, page_bytes // 2 - 1) + "\n"
        if size(line) > room:
            yield "".join(lines)
            lines, room = [heading], page_bytes - size(heading)
        lines.append(line)
        room -= size(line)
    yield "".join(lines)
