"""Whose code a path or a frame is: the language's runtime, a dependency, or the project's own."""

import re
from typing import Literal

from issuelens.domain.text.frames import Frame

Origin = Literal["runtime", "dependency", "project"]

_INSTALLED = re.compile(
    r"(?:^|/)(?:node_modules|bower_components|(?:site|dist)-packages|vendor|third[_-]?party|gems|pkg/mod|Pods|_deps"
    r"|registry/src/[^/]++|git/checkouts)(?=/)|^(?=[^@]*+@v\d)"
)
_RUNTIME_PATH = re.compile(
    r"^(?:<|\[internal|node:|dart:|internal/.*\.js$|native$|index \d|/rustc/|library/(?:std|core"
    r"|alloc)/|/System/|/system/|/apex/"
    r"|(?:\.\.?/)+(?:nptl|csu|stdlib|assert|signal|malloc|libio|string)/)"
    r"|(?i:/lib(?:64)?/python\d|/python[\d.]*/lib/|/lib/ruby/\d)|/usr/include/|/sysdeps/"
    r"|/libsanitizer/|/compiler-rt/|/rustlib/"
    r"|/src/lib(?:core|std)/|(?:^|/)(?:lib(?:c|m|pthread|stdc\+\+|c\+\+\w*|gcc_s|[atm]san|ubsan"
    r"|system_\w+|dyld)[.-][^/]*(?:so|dylib)[.\d]*|dyld)$"
)
_SHARED_LIBRARY = re.compile(r"^/(?:usr/)?lib(?:64)?/.*\.so[.\d]*$|(?:^|/)lib[^/]*\.so\.[.\d]+$")
_NATIVE_RUNTIME = (
    r"(?:std|core|alloc|backtrace|panicking|rt|sys|sys_common|thunk|unwind)::|_[_s]|rust_(?:begin|panic|try|fail)"
    r"|(?:abort|raise|gsignal|clone3?|start_thread|thread_start|pthread_\w+|malloc|free|mem(?:cpy|move|set)|strlen)$"
)
_RUNTIME_FUNCTION = {
    "jvm": re.compile(
        r"(?:javax?|jdk|sun|com\.sun|kotlinx?|scala|groovy|clojure|androidx?|com\.android|dalvik|libcore)\."
    ),
    "dotnet": re.compile(r"(?:System|Mono|Interop|MS\.\w+)\."),
    "go": re.compile(
        r"panic$|(?:runtime|reflect|sync|syscall|testing|internal|encoding|net|os|io|fmt|bufio"
        r"|bytes|strings|strconv|sort"
        r"|slices|maps|time|context|crypto|database|text|html|regexp|math|log|path|compress|archive|container)[./]"
    ),
    "rust": re.compile(_NATIVE_RUNTIME),
    "native": re.compile(_NATIVE_RUNTIME),
}
# These traces name no folder that would give a dependency away.
_COMMON_LIBRARY = re.compile(
    r"(?:com\.(?:fasterxml|google|squareup)|org\.(?:json|apache|springframework|hibernate|eclipse"
    r"|junit|gradle|jetbrains)"
    r"|io\.(?:netty|reactivex|grpc|ktor)|okhttp\d?|okio|retrofit\d?|reactor|Newtonsoft|Microsoft|NUnit|Xunit)\."
    r"|(?:serde\w*|tokio|futures\w*|anyhow|boost|nlohmann|rapidjson|absl)::"
)
_LANGUAGE_AFFIX = re.compile(r"^(?:python|py|node|go|ruby|php)[-_]|[-_.](?:python|py|js|node|go|rs|rb|php|java|net)$")


def installed_path(path: str) -> str | None:
    """For a file that a package manager put there, its path from the package's name on."""
    markers = [*_INSTALLED.finditer(path)]
    return path[markers[-1].end() :].lstrip("/") if markers else None


def origin_of_path(path: str, repository: str) -> Origin:
    """A library's users report it from where it was installed, so a package of the repository's name is its own."""
    if (installed := installed_path(path)) is not None:
        folders = installed.split("/")
        depth = 3 if "." in folders[0].partition("-")[0] else 2 if folders[0][:1] == "@" or path.endswith(".php") else 1
        return "project" if _is_named(repository, folders[:depth]) else "dependency"
    if _RUNTIME_PATH.search(path):
        return "runtime"
    if _SHARED_LIBRARY.search(path):
        name = path.rpartition("/")[2].removeprefix("lib").partition(".")[0]
        return "project" if _is_named(repository, [name]) else "dependency"
    return "project"


def origin_of(frame: Frame, repository: str) -> Origin:
    runtime = _RUNTIME_FUNCTION.get(frame.language)
    if (runtime and runtime.match(frame.function)) or not (frame.function or frame.line):
        return "runtime"
    if _COMMON_LIBRARY.match(frame.function):
        names = re.split(r"\.|::", frame.function)[:3]
        return "project" if _is_named(repository, [*names, "".join(names[:2])]) else "dependency"
    return origin_of_path(frame.path, repository)


def _is_named(repository: str, packages: list[str]) -> bool:
    return _plain(repository.rpartition("/")[2]) in map(_plain, packages)


def _plain(name: str) -> str:
    unversioned = re.split(r"@v?\d|-\d+\.", name.lower())[0]
    return re.sub(r"[\W_]", "", _LANGUAGE_AFFIX.sub("", unversioned))
