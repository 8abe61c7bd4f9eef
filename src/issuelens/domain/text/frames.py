"""Reads one line of a stack trace.

Each format is recognised by its own shape, anywhere in the line, so whatever a logger put in front does not matter.
"""

import re

from msgspec import Struct

_LONGEST_LINE = 600
_DEEPEST_BRACKETS = 6


class Frame(Struct, frozen=True):
    language: str
    function: str = ""
    path: str = ""
    """The source file, or else the binary."""
    line: int | None = None
    wording: str = ""
    """The word for "at" in a .NET trace, which tells the language of its message."""


_LINE = r"(?P<line>\d{1,7})"
_DOTNET_AT = "at|bei|à|en|em|in|v|w|\u0432|在|於|場所|위치:|konum:|vid|ved|bij|hely:"
_GO_ARGUMENTS = r"\((?:0x|\{|\.\.\.|_)[0-9a-fx{}?_., ]*+\)"
# Each row has text that the line must hold, which spares most lines the search.
_FORMATS = [
    (language, hint, re.compile(pattern))
    for language, hint, pattern in (
        ("python", '", line ', rf'File "(?P<path>[^"]++)", line {_LINE}(?:, in (?P<function>\S+)|\s*$)'),
        ("faulthandler", '", line ', rf'File "(?P<path>[^"]++)", line {_LINE} in (?P<function>\S+)'),
        ("python", ".py:", rf"(?<!\S)(?P<path>[^\s:]++(?::[^\s:]++)?)(?<=\.py):{_LINE}[:,]? in (?P<function>[\w.<>]+)"),
        (
            "ruby",
            ") ",
            rf"(?<!\S)(?P<gem>[\w-]++) \(\d[\w.]*+\) (?P<path>[^\s:]++):{_LINE}:in [`'](?P<function>[^']++)'",
        ),
        ("ruby", ":in ", rf"(?<![^\s\"])(?P<path>(?:<internal:|\w:)?[^\s:\"]++):{_LINE}:in [`'](?P<function>[^']++)'"),
        ("php", ".php(", rf"#\d++ (?P<path>[^(#]++)\({_LINE}\): (?P<function>[^(]++)"),
        ("php", "[internal function]", r"#\d++ (?P<path>\[internal function\]): (?P<function>[^(]++)"),
        (
            "jvm",
            "at ",
            r"\bat (?P<function>[^\s(]++) ?\((?:Native Method|Unknown Source|SourceFile|"
            rf"(?P<path>[\w$-]++\.(?:java|kts?|scala|groovy|clj)))(?::{_LINE})?\)",
        ),
        (
            "node",
            "at ",
            r"\bat (?:async |new )?(?P<function>[^\s(]++)(?: \[as \S+\])? "
            rf"\((?P<path><anonymous>|native|index \d+|(?:(?! at ).)+?(?=:\d+:\d+\)))(?::{_LINE}:\d+)?\)",
        ),
        ("location", "at ", rf"(?:^|\s\s|\t|[|:\]>] )at (?:async )?(?P<path>(?:(?! at )[^(])+?):{_LINE}(?::\d+)?\s*$"),
        ("node", "@", rf"(?<!\S)(?P<function>[\w$.<>/]*+)@(?P<path>[a-z-]++://[^\s@]+?):{_LINE}:\d+\s*$"),
        (
            "dotnet",
            "(",
            rf"(?<!\S)(?P<wording>{_DOTNET_AT}) (?P<function>[^\s(.]++\.[^\s(]++) ?\([^()]*+\)(?:\+\w+\(\))?"
            rf"(?: \[0x\w+\])?(?: \S{{1,8}} (?P<path>(?:\w:)?[^:]++):(?:\S{{1,12}} )?{_LINE}\S?\.?)?\s*$",
        ),
        ("dotnet", "(at ", rf"(?<!\S)(?P<function>[^\s(]++) ?\([^()]*+\) \(at (?P<path>(?:\w:)?[^:]++):{_LINE}\)"),
        ("native", "<signal ", r"#\d++ ++<(?P<function>signal) handler called>"),
        ("go", ".go:", rf"(?:^|\s\s|\t|\s(?=/|\S++ \+0x))(?P<path>(?:\w:)?[^\s:]++)(?<=\.go):{_LINE}(?: \+0x.*|\s*)$"),
        ("go", ")", rf"(?<!\S)(?P<function>[\w./%-]++(?:\(\*[\w.\[\]]++\))?[\w.\[\]-]*+){_GO_ARGUMENTS}\s*$"),
        (
            "rust",
            ": ",
            r"(?<!\S)\d{1,3}: ++(?:0x[0-9a-f]++ - |(?=<?[\w\[\]]++::|<[\w&]++ as |rust_begin))(?P<function>\S.*)",
        ),
    )
]
_NUMBERED = re.compile(r"(?<!\S)#\d{1,4}:? ++(?P<address>(?:0x|pc )[0-9a-f]++ *+)?(?:in )?(?P<rest>.*)")
_MACOS = re.compile(r"\s*+\d{1,3} ++(?P<path>\S++)\s++0x[0-9a-f]{8,16} (?P<function>.+) \+ \d")
_SOURCE = re.compile(rf"(?<![^\s(])(?P<path>(?:\w:|package:|dart:)?[^\s:(]++):{_LINE}(?::\d+)?\)?(?=\s|$)")
_BINARY = re.compile(r" from (\S++)\s*$|\(([^\s()+]++) ?\+ ?0x|^(/\S++)")
_BRACKETS = re.compile(r"<[^<>]*+>|\[[^\[\]]*+\]")
_GENERATED = re.compile(r"::h[0-9a-f]{16}\w*|::h\d+\w*$|::_?\{+closure[^:]*|\$\$Lambda.*|(?<=[$_#.`])\d+|(?<=func)\d+")


def read_frame(line: str) -> Frame | None:
    """Go, Rust and gdb may spread a frame over two lines; each then gives a part of it."""
    line = line[:_LONGEST_LINE]
    for language, hint, pattern in _FORMATS:
        if hint in line and (match := pattern.search(line)):
            found = match.groupdict("")
            if gem := found.pop("gem", ""):  # Rails puts a gem's name in place of its folder
                found["path"] = f"gems/{gem}/{found['path']}"
            return _frame(language, **found)
    if "#" in line and (match := _NUMBERED.search(line)):
        return _native_frame(match["rest"], has_address=bool(match["address"]))
    if "0x" in line and (match := _MACOS.match(line)):
        return _frame("native", match["function"], match["path"])
    return None


def _native_frame(text: str, *, has_address: bool) -> Frame | None:
    """From gdb, lldb, a sanitizer or systemd. Prose also has `#1`, so it takes an address or a place."""
    source, binary = [*_SOURCE.finditer(text)][-1:], _BINARY.search(text)
    is_call = re.match(r"[^\s(]++ ?\((?:\)|\w++=)|[^\s(]*::", text)
    if not (has_address or is_call or ((source or binary) and "(" in text)):
        return None
    if source:
        return _frame("native", text[: source[0].start()].removesuffix("at "), source[0]["path"], source[0]["line"])
    if text.startswith("/"):  # Android puts the library first
        text = text.partition(" (")[2].partition("+")[0]
    return _frame("native", text, binary[binary.lastindex or 0] if binary else "")


def _frame(language: str, function: str = "", path: str = "", line: str = "", wording: str = "") -> Frame:
    path = path.strip().replace("\\", "/")
    if language == "jvm":
        function = function.partition("$$Lambda")[0].rpartition("/")[2]  # after the class loader and the module
        folders = function.split(".")[:-2]
        path = path and "/".join([*folders, path])
    elif language == "dotnet" and path.startswith("<"):  # Mono without debugging symbols
        path = line = ""
    elif language == "ruby":
        function = re.split(r"[ #.]", function)[-1]  # only Ruby 3.4 and later name the class
    elif language in ("native", "rust"):
        function = _symbol(function)
    return Frame(language, _GENERATED.sub("", function).strip(), path, int(line) if line else None, wording)


def _symbol(text: str) -> str:
    """Without arguments, type parameters and the return type."""
    text = text.replace("(anonymous namespace)::", "").rpartition("`")[2].partition("(")[0]
    if text.startswith("<") and "::" in text:  # Rust's `<Type as Trait>::method`
        text = (
            f"{text.lstrip('<&').partition(' as ')[0].partition('<')[0].partition('>')[0]}::{text.rpartition('>::')[2]}"
        )
    for _ in range(_DEEPEST_BRACKETS):
        text = _BRACKETS.sub("", text)
    words = text.partition("<")[0].partition(" + ")[0].split()
    return "" if not words or words[-1] in ("??", "n/a") else words[-1]
