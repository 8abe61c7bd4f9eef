"""Finding literal text in files."""

import hashlib
from itertools import islice

from msgspec import Struct

from issuelens.domain.tracker.pull_requests import CodeMatch

MAX_SCANNED_FILE_BYTES = 2 << 20
_LINES_SHOWN = 3
_CHARACTERS_AROUND = 100


class CodeScan(Struct, frozen=True):
    sha: str
    matches: tuple[CodeMatch, ...]
    skipped: tuple[str, ...] = ()
    """What was not read: `large_files`, or the `rest_of_archive` of a huge repository."""


def match_in(path: str, content: bytes, text: str) -> CodeMatch | None:
    """The first few lines that hold `text` in any letter case, each as `number: line`."""
    wanted = text.lower()
    if b"\0" in content or wanted not in (source := content.decode(errors="replace")).lower():
        return None
    lines = ((number, line, line.lower().find(wanted)) for number, line in enumerate(source.split("\n"), 1))
    shown = (
        f"{number}: {line[max(at - _CHARACTERS_AROUND, 0) : at + len(wanted) + _CHARACTERS_AROUND].strip()}"
        for number, line, at in lines
        if at >= 0
    )
    return CodeMatch(path, blob_sha(content), tuple(islice(shown, _LINES_SHOWN)))


def blob_sha(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
