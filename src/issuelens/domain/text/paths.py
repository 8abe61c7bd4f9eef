"""The files that a text names, and which of a repository's files those are."""

import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote

from issuelens.domain.refs import same_name
from issuelens.domain.text.frames import Frame
from issuelens.domain.text.markdown import BARE_ADDRESS
from issuelens.domain.text.origins import installed_path, origin_of, origin_of_path
from issuelens.domain.text.traces import traces_in

Files = dict[str, int | None]
"""Paths, the most telling first, each with its line if one is given."""

_WORD = re.compile(r"(?P<path>[\w.@/\\+~-]++)(?:(?::|\", line |#L|\()(?P<line>\d{1,6}))?")
_FILE_NAME = re.compile(r"(?:^|/)\.?[\w-][\w.-]{0,80}\.[A-Za-z][A-Za-z0-9]{0,5}$")
_UNSPACED = re.compile(
    "[\u3040-\u30ff\u3400-\u9fff]++(?![\\w-]*+[./])|(?<![\\w/])[\u3040-\u30ff\u3400-\u9fff]++(?=[A-Za-z])"
)
_BLOB = re.compile(
    r"https?://[^/]++/[^/]++/(?P<name>[^/]++)/(?:blob|blame|raw|tree)/[^/]++/(?P<path>[^?#)\]]++)[^#)]*+(?:#L(?P<line>\d{1,6}))?"
)
_LONGEST_PATH = 400
_SOURCE_ROOT = re.compile(r"^(?:(?:.*/)?src/main/\w+|src|lib|python|packages)/")  # which a build leaves out


def paths_named_in(text: str, repository: str = "") -> Files:
    """Files of `repository` that are linked to, then whatever looks like a path."""
    name = repository.rpartition("/")[2]
    links = filter(None, map(_BLOB.match, BARE_ADDRESS.findall(text)))
    found = [(unquote(link["path"]), link["line"]) for link in links if same_name(link["name"], name)]
    for word in _WORD.finditer(_UNSPACED.sub(" ", BARE_ADDRESS.sub(" ", text)) if "." in text else ""):
        path = as_git_path(word["path"]).rstrip(".")
        if len(path) <= _LONGEST_PATH and _FILE_NAME.search(path):
            found.append((path.lstrip("/"), word["line"]))
    paths: Files = {}
    for path, line in found:
        paths[path] = paths.get(path) or (int(line) if line else None)
    return paths


def as_git_path(path: str) -> str:
    """A path or a pattern as Git spells it: with forward slashes, and no `./` in front."""
    return path.replace("\\", "/").removeprefix("./")


def paths_in_traces(text: str, repository: str) -> Files:
    """The files in stack traces, innermost first, without the runtime's. A chained trace's root cause comes first."""
    frames: list[Frame] = []
    for trace in traces_in(text):
        own = [each for each in trace.frames if each.path and each.line and origin_of(each, repository) != "runtime"]
        frames = [*own, *frames] if trace.supersedes else [*frames, *own]
    paths: Files = {}
    for frame in frames:
        paths.setdefault(frame.path, frame.line)
    return paths


def resolve_paths(named: Mapping[str, int | None], paths: Sequence[str], repository: str = "") -> Files:
    """A stack trace has more folders than the repository, and prose has fewer. An ambiguous name is dropped."""
    by_name: dict[str, list[str]] = {name.rpartition("/")[2]: [] for name in named}
    for path in paths:
        if (same_file_name := by_name.get(path.rpartition("/")[2])) is not None:
            same_file_name.append(path)
    found: Files = {}
    for name, line in named.items():
        candidates = by_name[name.rpartition("/")[2]]
        if candidates and len(fitting := list(_fitting(name, candidates, repository))) == 1:
            found[fitting[0]] = found.get(fitting[0]) or line
    return found


def _fitting(name: str, candidates: Sequence[str], repository: str) -> Iterator[str]:
    installed = installed_path(name)
    if origin_of_path(f"/{name.lstrip('/')}", repository) != "project":
        # A dependency's `lib/index.js` is not ours, unless the repository has that very package.
        if installed and "/" in installed:
            yield from (path for path in candidates if installed in (path, _SOURCE_ROOT.sub("", path)))
    elif within := [path for path in candidates if f"/{name}".endswith(f"/{path}")]:
        yield max(within, key=len)
    else:
        for path in candidates:
            built = _SOURCE_ROOT.sub("", path)
            if path.endswith(f"/{installed or name}") or ("/" in built and name.endswith(f"/{built}")):
                yield path
