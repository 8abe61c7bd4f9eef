"""The telling parts of a report: error lines, stack frames and file names."""

import re

_ERROR = re.compile(
    r"(?:error|exception|panic(?:ked)?|fatal|assertion|segfault|segmentation fault)\b[^\n]{0,80}?[:']", re.I
)
_FRAME = re.compile(r'\s*(?:at \S.*[(:]|File ".*", line \d|#?\d+:? +(?:0x[0-9a-f]+|\S+::)|from \S+:\d+:in )')
_VOLATILE = re.compile(r"0x[0-9a-f]+|\b[0-9a-f]{8,}\b|\d+|(?:[a-z]:)?(?:[\\/][\w.@~-]+)*[\\/](?=[\w.-])")
_PATH = re.compile(
    r"(?<![\w.@/\\-])([\\/]?(?:[\w.@-]{1,80}[\\/]){0,20}[\w-][\w.-]{0,80}\.[A-Za-z][A-Za-z0-9]{0,5})\b"
    r"(?:(?::|\", line |#L)(\d{1,6}))?"
)
_LONGEST_LINE = 400


def is_error_line(line: str) -> bool:
    return bool(_ERROR.search(line[:_LONGEST_LINE])) and not is_frame(line)


def is_frame(line: str) -> bool:
    return bool(_FRAME.match(line[:_LONGEST_LINE]))


def error_lines(text: str) -> dict[str, str]:
    """Each error line, under a key that is the same wherever and whenever that error occurs."""
    return {stable(line): line.strip()[:_LONGEST_LINE] for line in text.splitlines() if is_error_line(line)}


def top_frames(text: str, count: int = 3) -> tuple[str, ...]:
    """The innermost frames, without line numbers, addresses or folders."""
    frames = [stable(line) for line in text.splitlines() if is_frame(line)]
    innermost_last = bool(frames) and frames[0].startswith("file ")  # Python prints them that way
    return tuple((frames[::-1] if innermost_last else frames)[:count])


def paths_named_in(text: str) -> dict[str, int | None]:
    """Whatever looks like a file's path, with the first line number given for it."""
    paths: dict[str, int | None] = {}
    for path, line in _PATH.findall(text):
        path = path.replace("\\", "/").removeprefix("./").lstrip("/")
        paths[path] = paths.get(path) or (int(line) if line else None)
    return paths


def stable(line: str) -> str:
    """Without numbers, addresses and folders."""
    return " ".join(_VOLATILE.sub("", line[:_LONGEST_LINE].lower()).split()).strip("`> ")
