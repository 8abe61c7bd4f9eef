"""The local copy of a repository's issues: how far it reaches, and what in it is a person's judgement."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from issuelens.domain.history.stretches import Stretch
from issuelens.domain.history.threads import Fix, Remark
from issuelens.domain.refs import issues_named_in, same_name, words_of
from issuelens.domain.text.digests import digest
from issuelens.domain.text.wording import counted
from issuelens.domain.tracker.fields import TYPE, option_name
from issuelens.domain.tracker.issues import Comment, Issue, IssueEvent, Repository, User, is_known_maintainer

IMPORTED = "import"
"""The host of repositories that came from a file, which keeps them apart from those on GitHub."""
LABELS_SETTLE = timedelta(days=7)
MarkKind = Literal["label", "assignee", "original", "duplicate", "closed"]
EDITION = 2
"""Goes up when the mirror starts to keep more of the listings, so that the next sync reads them again."""

_EVENTS: dict[str, tuple[MarkKind, bool]] = {
    "labeled": ("label", True),
    "unlabeled": ("label", False),
    "assigned": ("assignee", True),
    "unassigned": ("assignee", False),
    "marked_as_duplicate": ("duplicate", True),
    "unmarked_as_duplicate": ("duplicate", False),
    "closed": ("closed", True),
    "reopened": ("duplicate", False),
}
_CLAIM = re.compile(r"\b(?:dup(?:e|licate)?s?(?: +(?:of|to|with))?|in favou?r of)[ :]+(\S+)", re.I)
_DOUBT = re.compile(r"\b(?:not|maybe|perhaps|possibl[ey]|might|may)\b|n['’]t\b|\?(?!\S)|^\s*>", re.I)


class Mark(Struct, frozen=True, omit_defaults=True):
    """Someone set, or removed, a label, an assignee, the name of an original, or GitHub's duplicate mark.

    Or they closed the issue, and the subject is the commit that did it, if any.
    """

    number: int
    kind: MarkKind
    subject: str
    at: datetime
    actor: str = ""
    standing: Literal["maintainer", "anyone", "automation"] = "maintainer"
    removed: bool = False


class Precedent(Struct, frozen=True):
    """An issue with what people decided about it. Nothing else is learned from."""

    issue: Issue
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    originals: tuple[int, ...] = ()
    unjudged: tuple[str, ...] = ()
    """Labels that automation set, which count neither for nor against."""
    remarks: tuple[Remark, ...] = ()
    """Its comments, oldest first."""
    marks: tuple[Mark, ...] = ()
    """The latest change to each label and assignee: who set or removed it, and when."""
    options: tuple[str, ...] = ()
    """Its type and fields, each named as by `option_name`. Marks and `unjudged` treat those names as labels."""

    @property
    def as_filed(self) -> Issue:
        return replace(self.as_of(datetime.min.replace(tzinfo=UTC)).issue, updated_at=self.issue.created_at)

    def as_of(self, moment: datetime) -> "Precedent":
        """The issue as it probably was at `moment`.

        We know only its final state, so labels count from a week after it was filed, and assignees and originals from
        when it was closed.
        """
        issue = self.issue
        closed = issue.closed_at is not None and issue.closed_at < moment
        labelled = issue.created_at + LABELS_SETTLE <= moment
        remarks = tuple(each for each in self.remarks if each.created_at < moment)
        then = replace(issue, labels=issue.labels * labelled, comment_count=len(remarks), thumbs_up=0)
        if not labelled:
            then = replace(then, type=None, fields=(), milestone=None, parent=None)
        if not closed:
            then = replace(then, state="open", state_reason=None, closed_at=None, assignees=())
        return Precedent(
            then,
            self.labels * labelled,
            self.assignees * closed,
            self.originals * closed,
            self.unjudged * labelled,
            remarks,
            tuple(each for each in self.marks if each.at < moment),
            self.options * labelled,
        )


class Thread(Struct, frozen=True):
    """All that the mirror holds about one issue."""

    issue: Issue
    remarks: tuple[Remark, ...] = ()
    marks: tuple[Mark, ...] = ()
    fixes: tuple[Fix, ...] = ()

    @property
    def closing(self) -> Mark | None:
        """Who closed it and when. The subject is the commit, if one did."""
        closings = (each for each in self.marks if each.kind == "closed" and self.issue.state == "closed")
        return max(closings, key=lambda each: each.at, default=None)

    @property
    def lacks_comments(self) -> bool:
        return len(self.remarks) < self.issue.comment_count

    def last_set(self, kind: MarkKind, subject: str) -> Mark | None:
        """Who set this label or assignee, and when. None if it was removed since, or that is not on record."""
        found = (each for each in self.marks if each.kind == kind and same_name(each.subject, subject))
        return next((each for each in found if not each.removed), None)


class Gap(Struct, frozen=True):
    """A stretch of a listing that is still to be read."""

    cursor: str
    down_to: datetime | None


class Feed(Struct, frozen=True):
    """A newest-first listing has been read up to `newest`, but for its gaps."""

    newest: datetime | None = None
    gaps: tuple[Gap, ...] = ()


class Unlisted(Struct, frozen=True):
    """The issues whose events may lie beyond the end of GitHub's listing. Each one's timeline is read instead."""

    created_before: datetime
    read_down_to: int | None = None
    """The number of the last issue whose timeline was read. They are read from the highest down."""


class SyncState(Struct, frozen=True):
    issues: Feed = Feed()
    events: Feed = Feed()
    unlisted: Unlisted | None = None
    comments_since: datetime | None = None
    """Comments updated before this have been read, but for the gaps."""
    comment_gaps: tuple[Stretch, ...] = ()
    synced_at: datetime | None = None
    swept_at: datetime | None = None
    """When the whole listing was last compared with the mirror, which is how deletions show."""
    wrote_before: bool = False
    """Whether we had been writing here when the mirror began, as after a lost database."""
    edition: int = 1

    @property
    def may_hold_our_writes(self) -> bool:
        return self.wrote_before and not self.has_every_event

    @property
    def has_every_issue(self) -> bool:
        return self.synced_at is not None and not self.issues.gaps

    @property
    def has_every_event(self) -> bool:
        return not (self.events.gaps or self.unlisted)

    @property
    def has_every_comment(self) -> bool:
        return self.comments_since is not None and not self.comment_gaps

    @property
    def complete(self) -> bool:
        return self.has_every_issue and self.has_every_event and self.has_every_comment


class MirrorStatus(Struct, frozen=True):
    repository: Repository
    issues: int = 0
    sync: SyncState = SyncState()

    @property
    def imported(self) -> bool:
        return self.repository.host == IMPORTED

    @property
    def summary(self) -> str:
        name, count = self.repository.name, counted(self.issues, "issue")
        if self.imported:
            return f"The import of {name} holds {count}."
        if self.sync.complete:
            return f"The history of {name} is complete, with {count}."
        covers = f"the {count} updated last"
        if self.sync.has_every_issue:
            covers = f"all {count}, but not yet all their comments and events"
        return f"The history of {name} covers {covers}; `issuelens sync {name}` reads the rest."


def imported_repository(name: str) -> Repository:
    return Repository(IMPORTED, int(digest(name.lower())[:12], 16), name)


def marks_in_events(events: Iterable[IssueEvent]) -> Iterator[Mark]:
    for event in events:
        standing: Literal["automation", "maintainer"] = "automation" if event.actor.is_bot else "maintainer"
        for name, removed in ((event.previous, True), (event.subject, False)):
            if name and event.kind.startswith("issue_type"):
                subject = option_name(TYPE, name)
                yield Mark(event.issue_number, "label", subject, event.at, event.actor.login, standing, removed)
        if event.kind in _EVENTS:
            kind, added = _EVENTS[event.kind]
            subject = event.commit if kind == "closed" else event.subject
            yield Mark(event.issue_number, kind, subject, event.at, event.actor.login, standing, not added)


def marks_in_comments(comments: Iterable[Comment], repository: str) -> Iterator[Mark]:
    """Plain statements such as "Duplicate of #12". Not questions, denials, quotations, or what automation says."""
    for comment in comments:
        if comment.author.is_robot or "<!-- issuelens:" in comment.body or not _CLAIM.search(comment.body):
            continue
        sentences = (each for line in comment.body.splitlines() for each in _sentences(line))
        claims = (claim for each in sentences if not _DOUBT.search(each) for claim in _CLAIM.findall(each))
        for ref in issues_named_in(" ".join(claims), repository):
            if same_name(ref.repository, repository) and ref.number != comment.issue_number:
                mark = Mark(comment.issue_number, "original", str(ref.number), comment.created_at, comment.author.login)
                by_maintainer = is_known_maintainer(comment.author, comment.association)
                yield mark if by_maintainer else replace(mark, standing="anyone")


def latest(marks: Iterable[Mark]) -> tuple[Mark, ...]:
    """The latest mark on each subject. An outsider's mark never replaces a maintainer's."""
    ordered = sorted(marks, key=lambda mark: (mark.standing != "anyone", mark.at))
    return tuple({(mark.kind, mark.subject.casefold()): mark for mark in ordered}.values())


def precedent_of(issue: Issue, marks: tuple[Mark, ...], remarks: tuple[Remark, ...] = ()) -> Precedent:
    options = tuple(option_name(*each) for each in issue.options.items())
    if not marks:
        return Precedent(issue, issue.labels, issue.assignees, remarks=remarks, options=options)
    automated = {(each.kind, each.subject.casefold()) for each in marks if _is_automated(each, issue, remarks)}
    unjudged = tuple(name for name in (*issue.labels, *options) if ("label", name.casefold()) in automated)
    return Precedent(
        issue,
        tuple(name for name in issue.labels if name not in unjudged),
        tuple(login for login in issue.assignees if ("assignee", login.casefold()) not in automated),
        _originals(issue, marks),
        unjudged,
        remarks,
        marks,
        tuple(name for name in options if name not in unjudged),
    )


def _is_automated(mark: Mark, issue: Issue, remarks: Iterable[Remark]) -> bool:
    """A robot with an ordinary account often only carries out a person's order, such as `/kind bug`."""
    if mark.standing == "automation" or not _may_be_a_robot(mark.actor):
        return mark.standing == "automation"
    said = [(issue.author, issue.body), *((each.author, each.text) for each in remarks if each.by_person)]
    orders = (
        f"{author.login} {line}"  # `/assign` with no name means its author
        for author, text in said
        for line in text.splitlines()
        if line.lower().startswith(("/", f"@{mark.actor.lower()} "))
    )
    return not set(words_of(mark.subject).split()[-1:]) & set(words_of(" ".join(orders)).split())


@lru_cache(1024)
def _may_be_a_robot(login: str) -> bool:
    return User(login).may_be_a_robot


def _sentences(line: str) -> list[str]:
    return [line] if line.lstrip().startswith(">") else re.split(r"(?<=[.!?;])\s+", line)


def _originals(issue: Issue, marks: tuple[Mark, ...]) -> tuple[int, ...]:
    """A claim counts once the issue is closed: from a maintainer or the reporter, or when GitHub's state agrees."""
    if issue.state == "open":
        return ()
    ruling = next((mark for mark in marks if mark.kind == "duplicate"), None)
    confirmed = issue.state_reason == "duplicate" or (ruling is not None and not ruling.removed)
    claims = (mark for mark in marks if mark.kind == "original")
    return tuple(
        int(mark.subject)
        for mark in claims
        if confirmed or mark.standing == "maintainer" or same_name(mark.actor, issue.author.login)
        if confirmed or ruling is None or ruling.at < mark.at
    )
