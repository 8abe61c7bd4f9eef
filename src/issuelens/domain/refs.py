"""Names of repositories and issues, as people write them. GitHub ignores their letter case, and so do we."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec import Struct

from issuelens.domain.errors import InvalidInput

REPOSITORY = r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}/(?!\.\.?(?![\w.-]))[A-Za-z0-9_.-]{1,100}"
_NUMBER = r"[1-9][0-9]{0,8}(?![0-9])"
_HOST = r"https?://[A-Za-z0-9.:-]+/"
_ISSUE_URL = rf"{_HOST}({REPOSITORY})/(?:issues|pull)/({_NUMBER})"
_ISSUE = re.compile(rf"({REPOSITORY})#({_NUMBER})|{_ISSUE_URL}(?:[/?#]\S*)?")
_ISSUE_IN_TEXT = re.compile(rf"(?<![\w/&.-])({REPOSITORY})?#({_NUMBER})\b|{_ISSUE_URL}", re.ASCII)
_REPOSITORY_IN_TEXT = re.compile(rf"{_HOST}({REPOSITORY})|(?<![\w/.@-])({REPOSITORY})(?![\w/-])", re.ASCII)


class IssueRef(Struct, frozen=True):
    repository: str
    number: int

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"

    @property
    def key(self) -> str:
        return str(self).lower()

    def seen_from(self, repository: str) -> str:
        return f"#{self.number}" if same_name(self.repository, repository) else str(self)


def words_of(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def same_name(one: str, other: str) -> bool:
    return one.casefold() == other.casefold()


def has_name(names: Iterable[str], name: str) -> bool:
    return any(same_name(each, name) for each in names)


def matches_any(patterns: Iterable[str], name: str) -> bool:
    """Whether `name` fits a pattern. Only `*` is special, since logins such as `renovate[bot]` hold brackets."""
    return any(fnmatchcase(name.casefold(), re.sub(r"[\[?]", r"[\g<0>]", each.casefold())) for each in patterns)


def parse_repository(text: str) -> str:
    if match := re.fullmatch(rf"(?:{_HOST})?({REPOSITORY})/?", text.strip()):
        return match[1].removesuffix(".git")
    raise InvalidInput(f"{text[:80]!r} is not a repository; write it as owner/repo.")


def parse_issue(text: str) -> IssueRef:
    if match := _ISSUE.fullmatch(text.strip()):
        return IssueRef(match[1] or match[3], int(match[2] or match[4]))
    raise InvalidInput(f"{text[:80]!r} is not an issue; write it as owner/repo#123 or give its URL.")


def issues_named_in(text: str, home: str | None = None) -> list[IssueRef]:
    """Each issue that `text` refers to, once. A bare `#5` belongs to `home`, and is skipped without one."""
    found: dict[str, IssueRef] = {}
    for match in _ISSUE_IN_TEXT.finditer(text):
        if repository := match[1] or match[3] or home:
            ref = IssueRef(repository, int(match[2] or match[4]))
            found.setdefault(ref.key, ref)
    return list(found.values())


def repositories_named_in(text: str) -> list[str]:
    """Everything shaped like `owner/repo`. Only GitHub can tell those from `and/or`."""
    names = ((match[1] or match[2]).rstrip(".") for match in _REPOSITORY_IN_TEXT.finditer(text))
    return list({name.lower(): name for name in names}.values())
