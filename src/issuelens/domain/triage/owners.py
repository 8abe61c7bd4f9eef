"""Who owns what, according to `area_owners.md` and CODEOWNERS."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec import Struct
from pathspec import GitIgnoreSpec

CODEOWNERS_PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_NOT_CONTENT = re.compile(r"<!--.*?(?:-->|\Z)|^```.*?^```", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r" {0,3}#{1,6}\s+(.*)")
_CONTINUATION = re.compile(r"\s+([-*+]\s+)?(\S.*)")
_FIELD = re.compile(r"\s*(?:[-*+]\s+)?[*_]*(keyword|path|owner|away)s?[*_]*\s*:(?:\*\*|__)?(?=\s|@|$)(.*)", re.I)
_PERSON = re.compile(r"(?<![\w.])@([A-Za-z0-9][\w-]*+)(?!/)")
_AWAY = re.compile(
    _PERSON.pattern + r"[^@(]{0,20}\([^@)]{0,40}?\b(?:away|ooo|out of office|on leave|vacation|holiday)\b", re.I
)
_MOST_STARS = 10  # each multiplies the time that a match can take
_PLAIN_NAME = re.compile(r"[\w.-]+")


class Owner(Struct, frozen=True):
    login: str
    reason: str


@dataclass
class Area:
    name: str
    keywords: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    owners: list[str] = field(default_factory=list)
    """People only: a team cannot be assigned."""


@dataclass(frozen=True)
class AreaOwners:
    areas: Sequence[Area] = ()
    away: Sequence[str] = ()

    def owners_of(self, text: str, paths: Sequence[str]) -> list[Owner]:
        """The strongest area's people. A tie between areas decides nothing."""
        hits = [(_hits(area, text, paths), area) for area in self.areas]
        most = max((len(found) for found, _ in hits), default=0)
        strongest = [(found, area) for found, area in hits if found and len(found) == most]
        if len({tuple(area.owners) for _, area in strongest}) != 1:
            return []
        found, area = strongest[0]
        return [Owner(login, f"owns {area.name} ({', '.join(found[:3])})") for login in area.owners]


def parse_area_owners(text: str) -> AreaOwners:
    """Free text between the headings and their bullets is ignored."""
    areas, away = [Area("")], []
    for line in _unwrapped(_NOT_CONTENT.sub("", text)):
        if heading := _HEADING.match(line):
            areas.append(Area(heading[1].strip("# ")))
        elif entry := _FIELD.match(line):
            values = [value for each in re.split("[,;]", entry[2]) if (value := each.strip().strip("`\"'"))]
            match entry[1].lower():
                case "keyword":
                    areas[-1].keywords += values
                case "path":
                    areas[-1].paths += values
                case "owner":
                    areas[-1].owners += _PERSON.findall(entry[2])
                    away += _AWAY.findall(entry[2])
                case _:
                    away += _PERSON.findall(entry[2])
    return AreaOwners([area for area in areas if area.owners], away)


def code_owners_of(codeowners: str, paths: Sequence[str]) -> list[Owner]:
    """The last rule that fits a path wins, as on GitHub. A catch-all says nothing about an issue."""
    rules = [words for line in codeowners.splitlines() if (words := _words(line))]
    owners = []
    for path in paths:
        pattern, *names = next((rule for rule in reversed(rules) if _covers(rule[0], path)), ["*"])
        if pattern.strip("/*"):
            owners += [Owner(login, f"code owner of {path}") for login in _PERSON.findall(" ".join(names))]
    return owners


def _unwrapped(text: str) -> list[str]:
    """With a field's indented lines, whether wrapped text or a list of its own, joined to it."""
    entries = [[""]]
    for line in text.splitlines():
        more = _CONTINUATION.match(line)
        if more and _FIELD.match(entries[-1][0][:100]) and not (_FIELD.match(line) or _HEADING.match(line)):
            entries[-1].append(f", {more[2]}" if more[1] else more[2])
        else:
            entries.append([line])
    return [" ".join(entry) for entry in entries]


def _words(rule: str) -> list[str]:
    return re.findall(r"(?:\\ |\S)+", re.split(r"(?:^|\s)#", rule)[0])


def _covers(pattern: str, path: str) -> bool:
    """Unlike Git, GitHub keeps `docs/*` out of the folders below."""
    shallow = pattern.endswith("/*") and "**" not in pattern
    return _fits(pattern, path) and not (shallow and path.count("/") > pattern.lstrip("/").count("/"))


def _hits(area: Area, text: str, paths: Sequence[str]) -> list[str]:
    # ASCII word boundaries, so that a keyword is also found in scripts that are written without spaces.
    words = [w for w in area.keywords if re.search(rf"(?<![a-z0-9]){re.escape(w)}s?(?![a-z0-9])", text, re.I)]
    return words + [path for path in paths if any(_fits(glob, path) for glob in area.paths)]


def _fits(pattern: str, path: str) -> bool:
    pattern, path = re.sub(r"\*{3,}", "**", pattern.lower()), path.lower()
    if pattern.count("*") > _MOST_STARS:
        return False
    # Compiling is slow, and of thousands of rules nearly all name a folder that the path does not have.
    if any(part not in path for part in pattern.split("/") if _PLAIN_NAME.fullmatch(part)):
        return False
    with suppress(ValueError):  # GitHub, too, skips a rule that it cannot read
        return GitIgnoreSpec.from_lines([pattern]).match_file(path)
    return False
