"""What a tracker holds."""

import re
from datetime import datetime
from typing import Literal

from msgspec import Struct

from issuelens.domain.refs import IssueRef, same_name
from issuelens.domain.text.digests import digest
from issuelens.domain.tracker.fields import TYPE, FieldValue

Resolution = Literal["completed", "not_planned", "duplicate"]
"""GitHub's reasons for closing an issue."""
EventKind = Literal[
    "labeled",
    "unlabeled",
    "assigned",
    "unassigned",
    "closed",
    "reopened",
    "marked_as_duplicate",
    "unmarked_as_duplicate",
    "transferred",
    "issue_type_added",
    "issue_type_changed",
    "issue_type_removed",
    "issue_field_added",
    "issue_field_changed",
    "issue_field_removed",
]


class Repository(Struct, frozen=True):
    host: str
    id: int
    name: str
    """Its current `owner/repo`, which differs from the name asked for after a rename."""
    visibility: Literal["public", "private", "internal"] = "private"
    default_branch: str = "main"
    archived: bool = False
    description: str = ""
    url: str = ""
    homepage: str = ""


# A whole word must come before a run-on "bot", which leaves out Talbot, Abbot and Chabot.
_ROBOT = re.compile(r"(?:[a-z]Bot|(?i:(?:[-_]|\w{4}(?<!tal)(?<!cha)(?<!ab))bot|[-_]robot))\d*$")
_MAY_BE_A_ROBOT = re.compile(r"^(?:ro)?bot[-_\d]|robot|automation|machine$|[-_]ci$|^bors$", re.IGNORECASE)


class User(Struct, frozen=True):
    login: str
    is_bot: bool = False

    @property
    def is_robot(self) -> bool:
        """An App, or an ordinary account that is named as a program's, such as `k8s-ci-robot`."""
        return self.is_bot or bool(_ROBOT.search(self.login))

    @property
    def may_be_a_robot(self) -> bool:
        """Looser, for where taking a person for a robot costs no more than a second look at their decision."""
        return self.is_robot or bool(_MAY_BE_A_ROBOT.search(self.login))


GHOST = User("ghost")
ACTIONS_BOT = User("github-actions[bot]", is_bot=True)
"""The one login that all workflows share."""


class Label(Struct, frozen=True):
    name: str
    description: str = ""


class Issue(Struct, frozen=True, kw_only=True):
    repository: str
    number: int
    title: str
    body: str = ""
    author: User = GHOST
    association: str = "NONE"
    state: Literal["open", "closed"] = "open"
    state_reason: str | None = None
    type: str | None = None
    """Its issue type, such as Bug, where the organization uses those."""
    fields: tuple[FieldValue, ...] = ()
    milestone: str | None = None
    parent: IssueRef | None = None
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    created_at: datetime
    updated_at: datetime
    closed_at: datetime | None = None
    comment_count: int = 0
    thumbs_up: int = 0
    locked: bool = False
    is_pull_request: bool = False
    merged_at: datetime | None = None
    url: str = ""

    @property
    def ref(self) -> IssueRef:
        return IssueRef(self.repository, self.number)

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.body}"

    @property
    def options(self) -> dict[str, str]:
        """Its type and its single-select fields, such as {"Type": "Bug", "Priority": "High"}."""
        held = [(TYPE, self.type), *((each.field, each.option) for each in self.fields)]
        return {field: option for field, option in held if field and option}

    @property
    def fingerprint(self) -> str:
        """Changes when a verdict on this issue would be out of date. Labels are left out: we only ever add them."""
        return digest(self.title, self.body, self.state)

    @property
    def activity(self) -> str:
        """Changes when anything at all happens on it. GitHub's time alone would miss two things in one second."""
        return digest(self.fingerprint, f"{self.updated_at.timestamp()} {self.comment_count}", *self.labels)


class Comment(Struct, frozen=True, kw_only=True):
    id: int
    issue_number: int
    author: User = GHOST
    association: str = "NONE"
    body: str
    created_at: datetime
    updated_at: datetime
    thumbs_down: int = 0
    url: str = ""


class IssueEvent(Struct, frozen=True, kw_only=True):
    id: int
    issue_number: int
    kind: EventKind
    actor: User = GHOST
    at: datetime
    subject: str = ""
    """The label, the assignee or the new type, where the kind has one. GitHub does not say which field changed."""
    previous: str = ""
    """The type that was replaced or removed."""
    commit: str = ""
    """The commit that closed the issue, if one did."""


class Edit(Struct, frozen=True):
    """A change to an issue's description."""

    editor: User
    at: datetime


class Reaction(Struct, frozen=True):
    content: str
    user: User


class Timeline(Struct, frozen=True):
    """An issue's comments and events, each oldest first."""

    comments: tuple[Comment, ...] = ()
    events: tuple[IssueEvent, ...] = ()
    merges: tuple[datetime, ...] = ()
    """When each merged pull request that mentions the issue was merged."""

    def events_of(self, kind: EventKind, subject: str = "") -> list[IssueEvent]:
        return [event for event in self.events if event.kind == kind and same_name(event.subject, subject)]


def is_known_maintainer(user: User, *associations: str | None) -> bool:
    """Judges by GitHub's association, which misses private members. To grant a right, use `is_maintainer` instead."""
    return not user.is_bot and bool(associations) and set(associations) <= {"OWNER", "MEMBER", "COLLABORATOR"}
