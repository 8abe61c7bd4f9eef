"""GitHub's JSON, as far as we read it. `value()` gives each shape's counterpart in the domain."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar, cast, get_args

from msgspec import Struct, field

from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.fields import FieldValue
from issuelens.domain.tracker.issues import GHOST, Comment, EventKind, Issue, IssueEvent, Repository, User

T = TypeVar("T")
S = TypeVar("S", bound=Struct)
_EVENT_KINDS = frozenset(get_args(EventKind))


class Wire(Struct, gc=False):
    """Holds no cycles, so the garbage collector need not walk a cache full of these."""

    def copied(self, shape: type[S], **others: Any) -> S:
        """Builds the domain type `shape` from the fields that have the same name here, plus `others`."""
        alike = {name: getattr(self, name) for name in shape.__struct_fields__ if name in self.__struct_fields__}
        return shape(**alike | others)


class WireUser(Wire):
    login: str = GHOST.login
    type: str = "User"

    def value(self) -> User:
        return User(self.login, is_bot=self.type == "Bot")


def user_or_ghost(user: WireUser | None) -> User:
    return user.value() if user else GHOST


class WireRepository(Wire):
    id: int
    full_name: str
    private: bool
    visibility: Literal["public", "private", "internal"] | None = None
    default_branch: str = "main"
    archived: bool = False
    description: str | None = None
    html_url: str = ""
    homepage: str | None = None

    def value(self, host: str) -> Repository:
        visibility = self.visibility or ("private" if self.private else "public")
        texts = {"description": self.description or "", "homepage": self.homepage or "", "url": self.html_url}
        return self.copied(Repository, host=host, name=self.full_name, visibility=visibility, **texts)


class WireNamed(Wire):
    """A label or a type as an issue or an event gives it. A label that was deleted can have no name."""

    name: str | None = None


class WireLabel(Wire):
    name: str
    description: str | None = None
    id: int = 0


class WireThumbs(Struct, frozen=True):
    up: int = field(default=0, name="+1")
    down: int = field(default=0, name="-1")


class WireReaction(Wire):
    content: str
    user: WireUser | None = None


class WireMerge(Wire):
    merged_at: datetime | None = None


class WireTitled(Wire):
    title: str


class WireFieldValue(Wire):
    issue_field_id: int
    issue_field_name: str = ""
    data_type: str = ""
    value: Any = None
    single_select_option: WireNamed | None = None

    def value_held(self) -> FieldValue:
        option = self.single_select_option.name if self.single_select_option else self.value
        chosen = self.data_type == "single_select" and option is not None
        return FieldValue(self.issue_field_id, self.issue_field_name, str(option) if chosen else None)


def _issue_at(url: str | None) -> IssueRef | None:
    match (url or "").split("/"):
        case [*_, owner, name, "issues", number] if number.isdecimal():
            return IssueRef(f"{owner}/{name}", int(number))
    return None


class WireIssue(Wire, kw_only=True):
    repository_url: str
    number: int
    title: str
    body: str | None = None
    user: WireUser | None = None
    author_association: str = "NONE"
    state: Literal["open", "closed"] | None = None
    """A webhook may leave it out."""
    state_reason: str | None = None
    type: WireNamed | None = None
    issue_field_values: tuple[WireFieldValue, ...] | None = None
    milestone: WireTitled | None = None
    parent_issue_url: str | None = None
    labels: tuple[WireNamed | str, ...] = ()
    assignees: tuple[WireUser | None, ...] | None = None
    created_at: datetime
    updated_at: datetime
    closed_at: datetime | None = None
    comments: int = 0
    reactions: WireThumbs = WireThumbs()
    locked: bool = False
    pull_request: WireMerge | None = None
    html_url: str = ""

    def value(self) -> Issue:
        return Issue(
            repository="/".join(self.repository_url.split("/")[-2:]),
            number=self.number,
            title=self.title,
            body=self.body or "",
            author=user_or_ghost(self.user),
            association=self.author_association,
            state=self.state or ("closed" if self.closed_at else "open"),
            state_reason=self.state_reason,
            type=self.type.name if self.type else None,
            fields=tuple(each.value_held() for each in self.issue_field_values or ()),
            milestone=self.milestone.title if self.milestone else None,
            parent=_issue_at(self.parent_issue_url),
            labels=tuple(filter(None, (each if isinstance(each, str) else each.name for each in self.labels))),
            assignees=tuple(each.login for each in self.assignees or () if each),
            created_at=self.created_at,
            updated_at=self.updated_at,
            closed_at=self.closed_at,
            comment_count=self.comments,
            thumbs_up=self.reactions.up,
            locked=self.locked,
            is_pull_request=self.pull_request is not None,
            merged_at=self.pull_request.merged_at if self.pull_request else None,
            url=self.html_url,
        )


class WireId(Wire):
    id: int


class WireNumbered(Wire):
    number: int


class WireMentioning(Wire):
    pull_request: WireMerge | None = None


class WireMention(Wire):
    issue: WireMentioning | None = None


class WireActivity(Wire):
    """A comment or an event. A timeline mixes them with dozens of other kinds, so any field may be missing."""

    id: int | None = None
    event: str = "commented"
    created_at: datetime | None = None
    updated_at: datetime | None = None
    user: WireUser | None = None
    author_association: str = "NONE"
    body: str | None = None
    reactions: WireThumbs = WireThumbs()
    html_url: str | None = None
    issue_url: str = ""
    issue: WireNumbered | None = None
    actor: WireUser | None = None
    assigner: WireUser | None = None
    assignee: WireUser | None = None
    label: WireNamed | None = None
    issue_type: WireNamed | None = None
    prev_issue_type: WireNamed | None = None
    commit_id: str | None = None
    source: WireMention | None = None

    def merged_at(self) -> datetime | None:
        """When the pull request was merged, if this is a mention in one."""
        pull = self.source.issue.pull_request if self.source and self.source.issue else None
        return pull.merged_at if pull else None

    def comment(self) -> Comment | None:
        number = self.issue_url.rpartition("/")[2]
        if self.event != "commented" or not (self.id and self.created_at and number.isdecimal()):
            return None
        return Comment(
            id=self.id,
            issue_number=int(number),
            author=user_or_ghost(self.user),
            association=self.author_association,
            body=self.body or "",
            created_at=self.created_at,
            updated_at=self.updated_at or self.created_at,
            thumbs_down=self.reactions.down,
            url=self.html_url or "",
        )

    def issue_event(self, number: int | None = None) -> IssueEvent | None:
        number = self.issue.number if self.issue else number
        if self.event not in _EVENT_KINDS or not (self.id and self.created_at and number):
            return None
        named = self.label or self.issue_type
        return IssueEvent(
            id=self.id,
            issue_number=number,
            kind=cast("EventKind", self.event),
            # In the repository's listing, the actor of an assignment is the person assigned.
            actor=user_or_ghost(self.assigner or self.actor),
            at=self.created_at,
            subject=(named.name or "") if named else self.assignee.login if self.assignee else "",
            previous=(self.prev_issue_type.name or "") if self.prev_issue_type else "",
            commit=self.commit_id or "",
        )


class WireFound(Wire, Generic[T]):
    items: tuple[T, ...]
