"""Fills the tracker from a JSON Lines archive, one issue a line, oldest first."""

import gzip
from datetime import datetime
from itertools import islice

import msgspec
from msgspec.structs import replace


class _Comment(msgspec.Struct, rename="camel"):
    body: str
    created_at: datetime
    author: dict | None = None
    author_association: str = "NONE"


class _Line(msgspec.Struct):
    number: int
    title: str
    created_at: datetime
    body: str | None = None
    closed_at: datetime | None = None
    state: str = "open"
    state_reason: str | None = None
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    author: str | None = None
    author_association: str = "NONE"
    comments: int | list[_Comment] = 0
    reactions: int = 0
    duplicate_of: tuple[int, ...] = ()


def load_archive(tracker, name, path, *, limit=None, **repository):
    """An archive holds final states, so events and "Duplicate of" comments are made up to match them."""
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rb") as file:
        lines = [msgspec.json.decode(line, type=_Line) for line in islice(file, limit) if line.strip()]
    labels = sorted({label for line in lines for label in line.labels})
    people = sorted({login for line in lines for login in line.assignees})
    repo = tracker.add_repository(name, labels=labels, **repository)
    for line in lines:
        _add(repo, line)
    in_time = sorted((event for events in repo.events.values() for event in events), key=lambda event: event.at)
    ids = dict(zip((each.id for each in in_time), sorted(each.id for each in in_time), strict=True))
    for events in repo.events.values():  # on GitHub, a later event has a higher id
        events[:] = [replace(each, id=ids[each.id]) for each in events]
    repo.maintainers += ["maintainer", *people]
    return repo


def _add(repo, line):
    number, closed = line.number, line.state == "closed"
    threaded = isinstance(line.comments, list)
    issue = repo.open_issue(
        line.title,
        line.body or "",
        author=line.author or "ghost",
        number=number,
        created_at=line.created_at,
        closed_at=line.closed_at,
        state=line.state,
        state_reason=line.state_reason or (("duplicate" if line.duplicate_of else "completed") if closed else None),
        association=line.author_association,
        labels=line.labels,
        assignees=line.assignees,
        comment_count=len(line.comments) if threaded else line.comments,
        thumbs_up=line.reactions,
    )
    for kind, subjects in (("labeled", line.labels), ("assigned", line.assignees)):
        for subject in subjects:
            repo.record(number, kind, subject, by="maintainer", at=line.created_at)
    if closed:
        repo.record(number, "closed", by="maintainer", at=issue.updated_at)
    made_up = [
        _Comment(f"Duplicate of #{n}", issue.updated_at, {"login": "maintainer"}, "MEMBER") for n in line.duplicate_of
    ]
    for said in line.comments if threaded else made_up:
        login = (said.author or {}).get("login", "ghost")
        comment = repo.comment(number, said.body, by=login, association=said.author_association)
        repo.comments[number][comment.id] = replace(comment, created_at=said.created_at, updated_at=said.created_at)
    said_at = [each.created_at for each in repo.comments[number].values()]
    count = max(issue.comment_count, len(said_at))
    repo.issues[number] = replace(issue, updated_at=max([issue.updated_at, *said_at]), comment_count=count)
