"""Which files and functions a plan is likely to need, and which of the files that it cites do not exist."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from issuelens.domain.text.lines import lines_of
from issuelens.domain.text.markdown import parse
from issuelens.domain.text.paths import paths_named_in

_WORD = re.compile(r"[A-Za-z]{3,}")
_WORD_PART = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_ENDING = re.compile(r"(?<=...)(?:ing|ers?|ed|es|e|s)$")
_TEST = re.compile(r"(?:^|[/_.-])(?:tests?|specs?)(?:[/_.-]|$)|[a-z]Tests?\.")
_NOT_SOURCE = re.compile(
    r"(?:^|/)(?:node_modules|vendor|third_party|dist|\.github/ISSUE_TEMPLATE)/"
    r"|\.(?:png|jpe?g|gif|ico|svg|pdf|zip|gz|jar|lock|snap|stderr|woff2?|ttf|min\.js|map)$"
)
_PROSE = re.compile(r"\.(?:md|rst|txt)$")
_AROUND_A_TESTS_NAME = re.compile(r"^test_?|_?(?:tests?|spec)$")
_BLOCK_LINES = 20
_NAME = r"[A-Za-z_]\w{2,79}"
_NAMED = re.compile(rf"\b({_NAME})[(`]|, in ({_NAME})$|\b(?=\w{{0,79}}?(?:[a-z][A-Z]|[a-z]_[a-z]))({_NAME})\b", re.M)
_DEFINITION = re.compile(
    rf"\b(?:def|fn|fun|func|function|sub|class|struct|interface|enum|trait) (?:\([^()]*\) |self\.)?({_NAME})"
    rf"|\b({_NAME}) ?[=:] ?(?:async )?(?:function\b|\([^()]*\)[^=]*=>)"
    # As in C, Java or a JavaScript class: types or modifiers, then the name, on a line that is no statement.
    rf"|^\s*+(?!(?:return|await|new|else|throw|yield|if|for|while|assert|raise|not)\b)"
    rf"(?:[\w<>\[\]*&:,]++ [*&]*+)++(?:\w+::)*({_NAME})\([^;]*$|^\s*+({_NAME})\([^;()]*\)[^;()]*\{{$"
)
_MAX_NAMES = 20
_LONGEST_LINE = 200
_LONGEST_DEFINITION = 100


def ranked_paths(title: str, body: str, paths: Iterable[str]) -> list[str]:
    """Paths that share words with the issue, best first. Rare words, the title's, and a file's own name count most."""
    weights = {**dict.fromkeys(words(body), 1), **dict.fromkeys(words(title), 3)}
    shared = {}
    for path in paths:
        folder, _, name = path.rpartition("/")
        in_name, in_folder = words(name.partition(".")[0]) & weights.keys(), _folder_words(folder) & weights.keys()
        if (in_name or in_folder) and not _NOT_SOURCE.search(path):
            shared[path] = {**dict.fromkeys(in_folder, 1), **dict.fromkeys(in_name, 2)}
    frequency = Counter(word for found in shared.values() for word in found)
    worth = {word: weights[word] * math.log(1 + len(shared) / count) for word, count in frequency.items()}

    def rank(path: str) -> tuple[float, int]:
        score = sum(worth[word] * place for word, place in shared[path].items())
        return -score / (2 if _PROSE.search(path) else 1), len(path)

    return sorted(shared, key=rank)


def files_to_read(named: Iterable[str], ranked: Sequence[str], paths: Iterable[str], count: int) -> list[str]:
    """The files that people named, then the likeliest others, then up to half as many of their tests."""
    source = list(dict.fromkeys([*named, *(path for path in ranked if not _TEST.search(path))]))[:count]
    stems = [_stem(path) for path in source]
    paired = (path for path in paths if _TEST.search(path) and _stem(path) in stems and not _NOT_SOURCE.search(path))
    tests = [*sorted(paired, key=lambda path: stems.index(_stem(path))), *filter(_TEST.search, ranked)]
    return [*source, *[path for path in dict.fromkeys(tests) if path not in source][: count // 2]]


def excerpt(text: str, topic: str, line: int | None, max_lines: int, functions: Sequence[str] = ()) -> str:
    """Numbered lines, with each gap marked. A short file is whole.

    Of a long one: its head, the place named, the `functions` in their order, and the parts nearest the topic.
    """
    lines = [line.rstrip() for line in lines_of(text)]
    wanted = words(topic)
    blocks = {start: lines[start : start + _BLOCK_LINES] for start in range(0, len(lines), _BLOCK_LINES)}
    defined = definitions(lines, functions)
    spans = [defined[name] for name in functions if name in defined]

    def rank(start: int) -> tuple[bool, int, int]:
        is_pinned = start == 0 or (line is not None and abs(start + _BLOCK_LINES // 2 - line) <= _BLOCK_LINES)
        inside = (n for n, span in enumerate(spans) if span.start < start + _BLOCK_LINES and start < span.stop)
        return not is_pinned, next(inside, len(spans)), -len(wanted & words("\n".join(blocks[start])))

    kept = sorted(sorted(blocks, key=rank)[: max_lines // _BLOCK_LINES])
    shown, end = [], 0
    for start in [*kept, len(lines)]:
        shown += [f"[lines {end + 1} to {start} left out]"] * (start > end)
        shown += [f"{number} {each}" for number, each in enumerate(lines[start : start + _BLOCK_LINES], start + 1)]
        end = start + _BLOCK_LINES
    return "\n".join(shown)


def is_own_code(path: str) -> bool:
    return not (_TEST.search(path) or _NOT_SOURCE.search(path) or _PROSE.search(path))


def absent_paths(markdown: str, paths: Collection[str]) -> list[str]:
    """Cited files that the tree lacks. Code blocks cite nothing, and `os.path` or `and/or` is no file."""
    endings = {path.rpartition(".")[2] for path in paths}
    folders = {path.partition("/")[0] for path in paths if "/" in path}
    cited = [
        name
        for name in _citations(markdown)
        if name.rpartition(".")[2] in endings or ("/" in name and name.partition("/")[0] in folders)
    ]
    by_file_name = defaultdict(list)
    for path in paths:
        by_file_name[path.rpartition("/")[2]].append(f"/{path}")
    namesakes = {name: by_file_name[name.rpartition("/")[2]] for name in cited}
    return [name for name, found in namesakes.items() if not any(path.endswith(f"/{name}") for path in found)]


def words(text: str) -> set[str]:
    """Roughly stemmed. A name such as `PostgreSQL` counts both whole and in parts."""
    return {_ENDING.sub("", word.lower()) for word in {*_WORD.findall(text), *_WORD_PART.findall(text)}}


_folder_words = lru_cache(maxsize=1024)(words)


def _stem(path: str) -> str:
    return _AROUND_A_TESTS_NAME.sub("", path.rpartition("/")[2].partition(".")[0].lower())


def _citations(markdown: str) -> Iterable[str]:
    for node in parse(markdown).find("text", "code"):
        if node.kind == "code":
            whole = re.split("[:#]", node.text.removeprefix("./"))[0]
            yield from (name for name in paths_named_in(node.text) if name == whole)
        else:
            for word in (word for word in node.text.split() if "/" in word):
                yield from (name for name in paths_named_in(word) if "/" in name and f"/{name}" not in word)


def functions_named_in(text: str) -> list[str]:
    """Whatever is written like code: called, in backticks, in a traceback, in snake case or in camel case."""
    return list(dict.fromkeys("".join(groups) for groups in _NAMED.findall(text)))[:_MAX_NAMES]


def definitions(lines: Sequence[str], names: Collection[str]) -> dict[str, range]:
    """The indexes of the lines of each name's first definition. Indentation shows its end, in most languages."""
    found: dict[str, range] = {}
    for start, line in enumerate(lines):
        if any(name in line for name in names) and (match := _DEFINITION.search(line[:_LONGEST_LINE])):
            name = "".join(match.groups(""))
            if name in names and name not in found:
                found[name] = range(start, _end(lines, start))
    return found


def _end(lines: Sequence[str], start: int) -> int:
    last = min(start + _LONGEST_DEFINITION, len(lines))
    for index in range(start + 1, last):
        code = lines[index].strip()
        if code and _indent(lines[index]) <= _indent(lines[start]) and not code.startswith((")", "{", "where")):
            return index + 1
    return last


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
