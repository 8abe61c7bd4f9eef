"""What tells one failure from another: its error lines, and the project's own frames."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from msgspec import Struct

from issuelens.domain.text.frames import Frame, read_frame
from issuelens.domain.text.origins import installed_path, origin_of
from issuelens.domain.text.traces import RUST_NO_MESSAGE, Trace, traces_in

_ERROR = re.compile(
    r"(?:error|exception|panic(?:ked)?|fatal|assertion|segfault|segmentation fault)\b[^\n]{0,80}?[:']"
    r"|(?:received|with) signal sig"
)
"""For lower-case text, which is several times faster than ignoring case."""
_PRINTED = re.compile(
    r"(?i:error|exception|fatal|panic|failed)(?:\[\w+\])?[:\]] *+[^\s*]|panicked at '|\b(?:ERROR|FATAL) "
)
_VOLATILE = re.compile(
    r"0x[0-9a-f]+|\b[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}|\b[0-9a-f]{8,}\b|\d+|(?:[a-z]:)?(?:[\\/][\w.@~-]++)*[\\/](?=[\w.-])"
)
_STOCK_MESSAGE = re.compile(
    r"n[ui]ll?.?(?:pointer|reference|object|map|value)|nonetype|for nil|on null|of (?:undefined|null)|unwrap\(\)"
    r"|segmentation|sigsegv|overflow|out.?of.?(?:memory|range|bounds)|\boom\b|by zero|recursion depth|call stack size"
    r"|time.?out|timed out|refused|reset by peer|broken pipe|denied|no such file|is not a function|expecting value"
    r"|unexpected(?:ly)? (?:panic|fail|token|end of)|fatal exception|exit (?:code|status)"
    rf"|aborting due to|could not compile|(?:build|compilation|command) failed|{'|'.join(RUST_NO_MESSAGE)}",
    re.I,
)
_ENTRY_POINT = re.compile(r"(?:^|[.:])(?:[Mm]ain|<module>|<main>|<anonymous>|<Main>\$)$")
_NAMESPACE = {
    "jvm": re.compile(r"(?:[a-z]\w*\.){0,2}"),
    "go": re.compile(r"(?:[^/]*+/){0,2}[^./]*"),
    **dict.fromkeys(("dotnet", "rust", "native"), re.compile(r"\w++(?=\.|::)|")),
}
_LONGEST_LINE = 400
_SPECIFIC_ERROR_WORDS = 5
_FRAMES_COMPARED = 3
_NAMESPACES_COMPARED = 3


class Crash(Struct, frozen=True):
    """The trace that a report is about, without the runtime's frames."""

    error: str
    frames: tuple[Frame, ...]
    """Innermost first: the project's, or with none of those, its dependencies'."""
    in_project: bool

    def starts_like(self, other: "Crash") -> bool:
        return _same_place(self.frames[0], other.frames[0])

    def has_frames_of(self, other: "Crash") -> bool:
        """Lines move between versions, so they count only when nothing else names the place."""
        pairs = list(zip(_telling(self.frames), _telling(other.frames), strict=False))
        named = any(ours.function and theirs.function for ours, theirs in pairs)
        return all(_same_place(ours, theirs) and (named or ours.line == theirs.line) for ours, theirs in pairs)

    def has_error_of(self, other: "Crash") -> bool:
        if self.frames[0].wording != other.frames[0].wording:  # .NET translates its messages
            return self.error.partition(":")[0] == other.error.partition(":")[0]
        return stable(self.error) == stable(other.error)


@lru_cache(1024)  # one report is compared with each candidate, and crashes are each other's candidates
def crash_in(text: str, repository: str) -> Crash | None:
    crashes = [(trace, crash) for trace in traces_in(text) if (crash := _crash(trace, repository))]
    crashes = [each for each in crashes if each[1].in_project] or crashes
    chosen = None
    for trace, crash in crashes:
        if chosen and not trace.supersedes:
            break
        chosen = crash
    return chosen


def _crash(trace: Trace, repository: str) -> Crash | None:
    frames = [(frame, origin_of(frame, repository)) for frame in trace.frames]
    own = tuple(frame for frame, origin in frames if origin == "project")
    # Where the project is an installed package, what calls it is the reporter's own program.
    installed = [place for place, frame in enumerate(own) if installed_path(frame.path) is not None]
    own = own[: installed[-1] + 1] if installed else own
    if not all(_ENTRY_POINT.search(frame.function) for frame in own):  # every program has a `main`
        return Crash(trace.error, own, in_project=True)
    others = tuple(frame for frame, origin in frames if origin != "runtime")
    return Crash(trace.error, others, in_project=False) if others else None


def _telling(frames: Iterable[Frame]) -> list[Frame]:
    """The top frames of each namespace. If we mistook a library for the project, its caller is then still compared."""
    seen, telling = Counter[str](), []
    for frame in frames:
        pattern = _NAMESPACE.get(frame.language)
        namespace = found[0] if pattern and (found := pattern.match(frame.function)) else ""
        seen[namespace] += 1
        if len(seen) > _NAMESPACES_COMPARED:
            break
        if seen[namespace] <= _FRAMES_COMPARED:
            telling.append(frame)
    return telling


def _same_place(one: Frame, other: Frame) -> bool:
    """A build without debugging symbols names no files, and a panic without a backtrace no function."""
    files = {frame.path.rpartition("/")[2].partition("?")[0] for frame in (one, other) if frame.line}
    same_function = one.function == other.function or not (one.function and other.function)
    return same_function and len(files) <= 1


def is_error_line(line: str) -> bool:
    return bool(_ERROR.search(line[:_LONGEST_LINE].lower())) and not is_frame(line)


def is_frame(line: str) -> bool:
    return read_frame(line) is not None


def is_stock(error: str) -> bool:
    """Whether a runtime or a tool says this of many unrelated faults."""
    return bool(_STOCK_MESSAGE.search(error[:_LONGEST_LINE]))


def error_lines(text: str) -> dict[str, str]:
    """Each error line, under a key that is the same wherever and whenever that error occurs."""
    return {stable(line): line.strip()[:_LONGEST_LINE] for line in text.splitlines() if is_error_line(line)}


@lru_cache(64)
def specific_errors(text: str) -> Mapping[str, str]:
    """The error lines that could identify a fault: printed by a program, with a message of their own."""
    return {
        key: line
        for key, line in error_lines(text).items()
        if len(key.split()) >= _SPECIFIC_ERROR_WORDS and _PRINTED.search(line) and not is_stock(line)
    }


def causes_of(crash: Crash, text: str) -> set[str]:
    """The keys of the specific errors that a report has besides the crash's own message."""
    message = stable(crash.error.partition(": ")[2] or crash.error)
    return {key for key in specific_errors(text) if not (message and message in key)}


def top_frames(text: str, repository: str) -> Sequence[str]:
    """The names of the project's innermost frames."""
    crash = crash_in(text, repository)
    frames = crash.frames[:_FRAMES_COMPARED] if crash and crash.in_project else ()
    return tuple(frame.function or frame.path.rpartition("/")[2] for frame in frames)


def stable(line: str) -> str:
    """Without numbers, addresses and folders."""
    return " ".join(_VOLATILE.sub("", line[:_LONGEST_LINE].lower()).split()).strip("`> ")
