"""Reads a file of issues: JSON Lines or JSON arrays, gzipped or not, from `gh`, the REST API or by hand."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from issuelens.adapters.github.wire import WireFieldValue, WireTitled
from issuelens.domain.clock import now
from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.domain.history.mirror import Mark, marks_in_comments
from issuelens.domain.tracker.issues import GHOST, Comment, Issue, User

MAX_BYTES = 512 * 1024 * 1024
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_BOTS = frozenset({"github-actions", "dependabot", "renovate", "stale"})
"""Apps that comment on many trackers. `gh` gives a comment's author without "[bot]" or any other sign."""
Number = Annotated[int, Meta(ge=1, le=999_999_999)]


class _Person(Struct):
    login: str = ""
    type: str = ""
    is_bot: bool = False


class _Label(Struct):
    name: str | None


class _Comment(Struct, rename="camel"):
    created_at: datetime
    body: str | None = None
    author: str | _Person | None = None
    author_association: str = "NONE"


class _Pull(Struct):
    merged_at: datetime | None = None


class _Row(Struct):
    number: Number
    title: str
    created_at: datetime
    body: str = ""
    updated_at: datetime | None = None
    closed_at: datetime | None = None
    state: Literal["", "open", "closed", "OPEN", "CLOSED", "Open", "Closed"] = ""
    state_reason: str = ""
    labels: list[str | _Label] = []
    assignees: list[str | _Person] = []
    author: str | _Person = ""
    user: str | _Person = ""
    author_association: str = "NONE"
    comments: int | list[_Comment] = 0
    reactions: int | dict[str, Any] = 0
    duplicate_of: Number | list[Number] = []
    url: str = ""
    html_url: str = ""
    type: str | _Label = ""
    issue_type: str | _Label = ""
    issue_field_values: list[WireFieldValue] = []
    milestone: str | int | WireTitled = ""
    pull_request: _Pull | None = None


class Archive(NamedTuple):
    issues: list[Issue]
    marks: list[Mark]
    comments: list[Comment]
    pulls: list[Issue]


def read_archive(path: Path, repository: str) -> Archive:
    """Reads the whole file. One bad row fails it, so that nothing is half imported."""
    text, archive = _text(path), Archive([], [], [], [])
    tomorrow = now() + timedelta(days=1)
    for offset, values in _objects(text, path):
        # `gh` spells its keys in camel case, and null stands for absent.
        fields = {_snake_case(key): value for key, value in values.items() if value not in (None, "") or key == "title"}
        try:
            row = msgspec.convert(fields, _Row, strict=False)
            issue = _issue(row, repository)
            comments = _comments(row)
            msgspec.json.encode((issue, comments))  # fails on half a surrogate pair
        except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
            raise _bad(path, text, offset, str(error).replace("`$.", "`")) from None
        if issue.created_at > tomorrow:  # it would make all real history look old
            raise _bad(path, text, offset, "`created_at` lies in the future")
        if row.pull_request:
            merged_at = row.pull_request.merged_at
            archive.pulls.append(replace(issue, is_pull_request=True, merged_at=merged_at and _utc(merged_at)))
        else:
            archive.issues.append(issue)
            archive.comments.extend(comments)
            archive.marks.extend([*_stated_originals(row, issue), *marks_in_comments(comments, repository)])
    if not archive.issues:
        raise InvalidInput(f"{path} holds no issues; export them again, one JSON object for each.")
    return archive


@lru_cache
def _snake_case(key: str) -> str:
    return _CAMEL.sub("_", key).lower()


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = (gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file).read(
                MAX_BYTES + 1
            )
        if len(content) > MAX_BYTES:
            raise LimitExceeded(f"{path} holds more than {MAX_BYTES >> 20} MiB; split it, and import with --add.")
        return content.decode(json.detect_encoding(content))
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "its compression is damaged"
        raise InvalidInput(f"{path} cannot be read ({cause}); check the file.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{path}, line {line}: it is not UTF-8; save it as UTF-8.") from None


def _objects(text: str, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its offset, however arrays wrap them: `gh api --paginate` writes one array a page."""
    decoder, offset, depth = json.JSONDecoder(), 0, 0
    while between := _BETWEEN.match(text, offset):
        depth += between[0].count("[") - between[0].count("]")
        if (start := between.end()) == len(text):
            break
        try:
            value, offset = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # In JSON Lines, a row that is cut short only shows as an error on the next line.
            cut_short = not depth and error.colno == 1
            raise _bad(path, text, start if cut_short else error.pos, f"it is not JSON ({error.msg})") from None
        except (RecursionError, ValueError):
            raise _bad(path, text, start, "it is nested too deeply, or holds too long a number") from None
        if not isinstance(value, dict):
            raise _bad(path, text, start, "an issue must be a JSON object")
        yield start, value
    if depth:
        raise _bad(path, text, offset, "the array is cut short")


def _bad(path: Path, text: str, offset: int, cause: str) -> InvalidInput:
    line = text.count("\n", 0, offset) + 1
    return InvalidInput(f"{path}, line {line}: {cause[:200]}; nothing was imported, so mend it and import again.")


def _issue(row: _Row, repository: str) -> Issue:
    created = _utc(row.created_at)
    closed = _utc(row.closed_at) if row.closed_at and row.closed_at.year > 1 else None  # `gh` has a zero time
    is_open = row.state.lower() == "open" or not (row.state or closed or row.duplicate_of)
    said_at = [] if isinstance(row.comments, int) else [_utc(each.created_at) for each in row.comments]
    thumbs_up = row.reactions if isinstance(row.reactions, int) else row.reactions.get("+1")
    return Issue(
        repository=repository,
        number=row.number,
        title=row.title,
        body=row.body,
        author=_user(row.author or row.user),
        association=row.author_association,
        state="open" if is_open else "closed",
        state_reason=row.state_reason.lower() or None,
        type=_name(row.type or row.issue_type) or None,
        fields=tuple(each.value_held() for each in row.issue_field_values),
        milestone=(row.milestone.title if isinstance(row.milestone, WireTitled) else str(row.milestone)) or None,
        labels=tuple(dict.fromkeys(filter(None, map(_name, row.labels)))),
        assignees=tuple(person.login for person in map(_user, row.assignees) if person != GHOST),
        created_at=created,
        updated_at=_utc(row.updated_at) if row.updated_at else max([closed or created, *said_at]),
        closed_at=None if is_open else closed,
        comment_count=row.comments if isinstance(row.comments, int) else len(row.comments),
        thumbs_up=thumbs_up if isinstance(thumbs_up, int) else 0,
        url=row.html_url or row.url,
    )


def _name(label: str | _Label) -> str:
    return label if isinstance(label, str) else label.name or ""


def _comments(row: _Row) -> list[Comment]:
    """Numbered by their place in the thread, since files give no ids, or ones that are not numbers."""
    return [
        Comment(
            id=place,
            issue_number=row.number,
            author=_user(each.author),
            association=each.author_association,
            body=each.body or "",
            created_at=_utc(each.created_at),
            updated_at=_utc(each.created_at),
        )
        for place, each in enumerate(() if isinstance(row.comments, int) else row.comments, 1)
    ]


def _stated_originals(row: _Row, issue: Issue) -> list[Mark]:
    originals = [row.duplicate_of] if isinstance(row.duplicate_of, int) else row.duplicate_of
    return [Mark(row.number, "original", str(number), issue.updated_at) for number in originals]


def _user(person: str | _Person | None) -> User:
    if not isinstance(person, _Person):
        person = _Person(person or "")
    is_bot = person.is_bot or person.type == "Bot" or person.login.endswith("[bot]") or person.login in _BOTS
    return User(person.login, is_bot) if person.login else GHOST


def _utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
