"""Finds the stack traces in a report, each with the error that it belongs to."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from issuelens.domain.text.frames import Frame, read_frame

_LONGEST_LINE = 600
_LINES_BETWEEN_FRAMES = 6  # source, carets, wrapped arguments
_LINES_OF_PYTHON_SOURCE = 14  # IPython and Rich show the lines around each frame
_LINES_TO_THE_ERROR = 12
_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_BREAK_IN_JSON = re.compile(r"\\n(?:\\t|(?= {2}))")
_ERROR = re.compile(
    r"(?<![\w.$\\])(?:[\w.$\\]++(?:(?<=Error)|(?<=Exception))(?=:|\s*$| [(\[])|(?:[a-z_]\w*+\.)++[A-Z][\w$]*+(?=: ))"
    r"|\b(?:panic|fatal error|runtime error): |\b[A-Z][a-z]++Sanitizer: |(?<!\[)\bsignal SIG[A-Z]+|\bAssertion [`'f]"
)
_PYTHON_ERROR = re.compile(r"(?<!\S)[A-Z][a-z]\w*+(?:: |\s*$)")
_RUBY_ERROR = re.compile(r":in [`'][^']*+': (.+)")
_PHP_PLACE = re.compile(r" (?:in|at) ((?:\w:)?[^\s:]++)(?<=\.php):(\d{1,7})")
_RUST_PANIC = re.compile(
    r"(?:panicked|failed) at (?:'(?P<message>.*)', )?(?P<path>(?:\w:)?[^\s:]++)(?<=\.rs):(?P<line>\d{1,7})"
)
_PANICKING = re.compile(r"begin_(?:unwind|panic)|::panic_(?:fmt|bounds_check)|^(?:runtime\.go)?panic$")
_SIGNALLED = ("signal", "_sigtramp", "__restore_rt")
RUST_NO_MESSAGE = ("Box<dyn Any>", "Box<Any>", "~Any", "explicit panic", "explicit failure")
"""What Rust, in its various versions, prints for a panic that was given no message."""
_NEW_STACK = re.compile(r"Traceback \(most|goroutine \d+ \[|Caused by: |Suppressed: |stack backtrace:|(?<!\S)#0+:? ")
_GO_FUNCTION = re.compile(r"(?<!\S)([\w./%-]++(?:\(\*[\w.\[\]]++\))?[\w.\[\]-]*+)\(")


class Trace(Struct, frozen=True):
    error: str
    """From the error's name on, so without a log's prefix. Empty if none was pasted."""
    frames: tuple[Frame, ...]
    """Innermost first."""
    supersedes: bool = False
    """Whether it tells more than the trace before it, as Java's "Caused by" does."""


@lru_cache(64)  # one report is compared with each candidate
def traces_in(text: str) -> tuple[Trace, ...]:
    lines = [
        line[:_LONGEST_LINE] for line in _BREAK_IN_JSON.sub("\n\t", _COLOUR.sub("", text)).splitlines() if line.strip()
    ]
    traces, end = [], 0
    for stack in _stacks(lines):
        first, last = min(stack), max(stack)
        before = lines[max(end, first - _LINES_TO_THE_ERROR) : first]
        traces.append(_trace(list(stack.values()), before, lines[first], lines[last : last + _reach(stack[last])]))
        end = last + 1
    return tuple(traces or _rust_panics(lines))


def _stacks(lines: Sequence[str]) -> Iterator[dict[int, Frame]]:
    """Each run of frames, by the index of their last lines."""
    stack: dict[int, Frame] = {}
    last = 0
    for index, line in enumerate(lines):
        frame = read_frame(line)
        starts_anew = _NEW_STACK.search(line) or (not frame and _ERROR.search(line))
        if stack and (starts_anew or index - last > _reach(stack.get(last))):
            # Above its backtrace, gdb says where it stopped, and may wrap the place onto a line of its own.
            if not (frame and frame.language == "native" and [it.language for it in stack.values()] == ["location"]):
                yield stack
            stack = {}
        if frame and frame.language == "go" and frame.path:
            stack.pop(index - 1, None)
            calls = _GO_FUNCTION.findall(lines[index - 1]) if index else []
            frame = replace(frame, function=re.sub(r"(?<=func)[\d.]+", "", calls[-1])) if calls else None
        elif frame and frame.language == "location" and stack:
            earlier = stack.get(last, frame)
            if earlier.language in ("rust", "native"):
                del stack[last]
                frame = earlier if earlier.line else replace(earlier, path=frame.path, line=frame.line)
        if frame:
            stack[last := index] = frame
    if stack:
        yield stack


def _reach(frame: Frame | None) -> int:
    """How many lines below a frame its trace may go on."""
    return _LINES_OF_PYTHON_SOURCE if frame and frame.language == "python" else _LINES_BETWEEN_FRAMES


def _from_the_fault(frames: list[Frame]) -> list[Frame]:
    """Drops the frames that only handle a panic or a signal, since those are the same for every fault."""

    def raises(frame: Frame) -> bool:
        if frame.language == "native":
            return frame.function in _SIGNALLED
        return frame.language in ("rust", "go") and bool(_PANICKING.search(frame.function))

    return frames[max((place + 1 for place, each in enumerate(frames[:-1]) if raises(each)), default=0) :]


def _trace(frames: list[Frame], before: Sequence[str], opening: str, after: Sequence[str]) -> Trace:
    """`after` starts with the last frame's line."""
    if frames[0].language == "python":
        chained = any("above exception" in line for line in before)
        error = _first_error(after[1:]) or _first_error(after[2:] or after[1:], _PYTHON_ERROR)
        return Trace(error, tuple(frames[::-1]), chained)
    if ruby := _RUBY_ERROR.search(opening):
        return Trace(ruby[1], tuple(frames))
    if ruby := _RUBY_ERROR.search(after[0]):  # Ruby 2.5 to 2.7 print the innermost frame last
        return Trace(ruby[1], tuple(frames[::-1]))
    frames = _from_the_fault(frames)
    if frames[0].language == "rust" and (panics := _rust_panics(before)):
        return Trace(panics[-1].error, tuple(frames))
    error = _first_error(before[::-1]).rpartition("---> ")[2]
    if frames[0].language == "php" and (place := _PHP_PLACE.search(error)):  # the frames are only its callers
        frames.insert(0, Frame("php", "", place[1].replace("\\", "/"), int(place[2])))
    return Trace(error, tuple(frames), any("Caused by: " in line for line in before))


def _first_error(lines: Sequence[str], pattern: re.Pattern[str] = _ERROR) -> str:
    for line in lines:
        if found := [*pattern.finditer(line)]:
            # A logger's name looks like a class, and may stand before the error's.
            named = next((each for each in found if each[0].endswith(("Error", "Exception", ": "))), found[-1])
            return line[named.start() :].strip()
    return ""


def _rust_panics(lines: Sequence[str]) -> list[Trace]:
    """A panic tells its place even with no backtrace. Since Rust 1.73 its message is on the next line."""
    panics = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if ".rs:" in line and (panic := _RUST_PANIC.search(line)):
            prefix = max(line.find("thread '"), 0)  # a log puts one as long on the next line
            place = Frame("rust", "", panic["path"].replace("\\", "/"), int(panic["line"]))
            message = panic["message"] or following[prefix:].strip()
            panics.append(Trace("" if message in RUST_NO_MESSAGE else f"panic: {message}", (place,)))
    return panics
