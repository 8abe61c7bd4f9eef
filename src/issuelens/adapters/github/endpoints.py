"""Addresses in GitHub's API. Each part is quoted, so that untrusted text cannot change the endpoint."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self
from urllib.parse import quote, urlencode

from issuelens.domain.errors import InvalidInput
from issuelens.domain.refs import REPOSITORY, IssueRef

JSON = "application/vnd.github+json"
PAGE_SIZE = 100
Parameter = str | int | datetime | None
_MAX_SEARCH_CHARACTERS = 256
MAX_LISTED = 30_000
"""GitHub ends a repository's list of events or comments after this many items, with no sign that more exist."""
_PAGE_NUMBER = re.compile(r"(?<=[?&]page=)[0-9]{1,9}")
_PARTS, _WORTH_DIVIDING = 4, 16


@dataclass(frozen=True)
class Endpoint:
    repository: str
    permission: str
    """The App permission that it needs."""
    path: str
    subject: str
    """What error messages call it."""
    accept: str = JSON
    also_reads: tuple[str, ...] = ()
    """Further permissions to read with, where the App has them."""

    def about(self, subject: object) -> Self:
        return replace(self, subject=str(subject))

    def also_reading(self, *permissions: str) -> Self:
        return replace(self, also_reads=permissions)

    def accepting(self, media_type: str) -> Self:
        return replace(self, accept=media_type)


def endpoint(repository: str, permission: str, /, *segments: str | int, **query: Parameter) -> Endpoint:
    """An address under `/repos/{repository}`. A slash inside a segment does not start another."""
    path = "/".join(["/repos", _checked(repository), *map(_segment, segments)])
    subject = " ".join(["/".join(map(str, segments))[:240], "in", repository]) if segments else repository
    return Endpoint(repository, permission, path + _query(query), subject)


def of_issue(ref: IssueRef, *segments: str, **query: Parameter) -> Endpoint:
    return endpoint(ref.repository, "issues", "issues", ref.number, *segments, **query).about(ref)


def of_owner(repository: str, permission: str, segment: str) -> Endpoint:
    """An address under the organization that owns the repository."""
    owner = _checked(repository).partition("/")[0]
    return Endpoint(repository, permission, f"/orgs/{owner}/{segment}", f"{segment} of {owner}")


def search(repository: str, permission: str, kind: str, terms: str, /, **query: Parameter) -> Endpoint:
    path = f"/search/{kind}" + _query({"q": f"repo:{_checked(repository)} {terms}", **query})
    return Endpoint(repository, permission, path, repository)


def search_terms(words: str) -> str:
    """As many of the words as GitHub accepts, without the punctuation that makes a qualifier or an operator."""
    found = dict.fromkeys(re.findall(r"\w+(?:[.-]\w+)*", words.lower()))
    terms = " ".join(f'"{word}"' if word in ("and", "or", "not") else word for word in found)
    return terms if len(terms) <= _MAX_SEARCH_CHARACTERS else terms[: _MAX_SEARCH_CHARACTERS + 1].rpartition(" ")[0]


def _checked(repository: str) -> str:
    if not re.fullmatch(REPOSITORY, repository):
        raise InvalidInput(f"{repository[:80]!r} is not a repository; write it as owner/repo.")
    return repository


def _segment(value: str | int) -> str:
    # No quoting hides these from URL parsers, which would move the request to another endpoint.
    if value in ("", ".", ".."):
        raise InvalidInput(f"{value!r} cannot be part of a GitHub address; use another name.")
    return quote(str(value), safe="", errors="replace")


def _query(parameters: dict[str, Parameter]) -> str:
    given = {
        name: f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, datetime) else value
        for name, value in parameters.items()
        if value is not None
    }
    return f"?{urlencode(given, errors='replace')}" if given else ""


def ends_at_the_cap(cursor: str | None, items_on_page: int) -> bool:
    return (_number(cursor) - 1) * PAGE_SIZE + items_on_page >= MAX_LISTED


def further_pages(last: str | None) -> tuple[str, ...]:
    """Links to evenly spaced pages of a long listing, so that its parts can be read in parallel.

    `last` is GitHub's link to the last page.
    """
    if last is None or (pages := _number(last)) < _WORTH_DIVIDING:
        return ()
    return tuple(_PAGE_NUMBER.sub(str(pages * part // _PARTS + 1), last) for part in range(1, _PARTS))


def _number(link: str | None) -> int:
    return int(found[0]) if (found := _PAGE_NUMBER.search(link or "")) else 1
