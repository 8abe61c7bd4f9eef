"""Who owns what, according to `area_owners.md` and CODEOWNERS."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec import Struct
from pathspec import GitIgnoreSpec

CODEOWNERS_PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
MENTION = re.compile(r"(?<![A-Za-z0-9.])@([A-Za-z0-9][\w-]*+)(?!/\w)")
_LONGEST_PATTERN = 500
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
    problems: Sequence[str] = ()
    """What could not be read, each with its line."""

    def complaints(self, path: str) -> list[str]:
        return [f"Part of {path} could not be read, and assigns nobody: {each}." for each in self.problems]

    def owners_of(self, text: str, paths: Sequence[str], *, pinpointed: bool = False) -> list[Owner]:
        """The strongest area's people. A tie between areas decides nothing.

        `pinpointed` says that the paths are where the fault is, so that their area wins whatever the words are.
        """
        text, ranked = _folded(text), []
        for area in self.areas:
            fitting = {
                path: len(glob) for path in paths for glob in area.paths if glob.strip("/*") and _fits(glob, path)
            }
            if found := [*fitting, *_keywords_in(text, area)]:
                narrowest = max(fitting.values(), default=0)
                ranked.append(((narrowest * pinpointed, len(found), narrowest), found, area))
        best = max((strength for strength, _, _ in ranked), default=None)
        strongest = [(found, area) for strength, found, area in ranked if strength == best]
        if len({tuple(area.owners) for _, area in strongest}) != 1:
            return []
        found, area = strongest[0]
        return [Owner(login, f"owns {area.name} ({', '.join(found[:3])})") for login in area.owners]


def code_owners_of(codeowners: str, paths: Sequence[str]) -> list[Owner]:
    """The last rule that fits a path wins, as on GitHub. A catch-all says nothing about an issue."""
    rules = [words for line in dict.fromkeys(reversed(codeowners.splitlines())) if (words := _words(line))]
    owners = []
    for path in paths:
        pattern, *names = next((rule for rule in rules if _covers(rule[0], path)), ["*"])
        if pattern.strip("/*"):
            owners += [Owner(login, f"code owner of {path}") for login in MENTION.findall(" ".join(names))]
    return owners


def _words(rule: str) -> list[str]:
    return re.findall(r"(?:\\ |\S)+", re.split(r"(?:^|\s)#", rule)[0])


def _covers(pattern: str, path: str) -> bool:
    """Unlike Git, GitHub keeps `docs/*` out of the folders below."""
    shallow = pattern.endswith("/*") and "**" not in pattern
    return _fits(pattern, path) and not (shallow and path.count("/") > pattern.lstrip("/").count("/"))


def _keywords_in(text: str, area: Area) -> list[str]:
    # ASCII word boundaries, so that a keyword is also found in scripts that are written without spaces.
    present = ((each, word) for each in area.keywords if (word := _folded(each)) and word in text)
    return [each for each, word in present if re.search(rf"(?<![a-z0-9]){re.escape(word)}s?(?![a-z0-9])", text)]


def _folded(text: str) -> str:
    """Without the differences that a keyboard makes: letter case, curly apostrophes, kinds of space and accent."""
    return unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")


def _fits(pattern: str, path: str) -> bool:
    pattern, path = re.sub(r"\*{3,}", "**", pattern.lower()), path.lower()
    if pattern.count("*") > _MOST_STARS or len(pattern) > _LONGEST_PATTERN:
        return False
    # Compiling is slow, and of thousands of rules nearly all name a folder that the path does not have.
    if any(part not in path for part in pattern.split("/") if _PLAIN_NAME.fullmatch(part)):
        return False
    with suppress(ValueError):  # GitHub, too, skips a rule that it cannot read
        return GitIgnoreSpec.from_lines([pattern]).match_file(path)
    return False
