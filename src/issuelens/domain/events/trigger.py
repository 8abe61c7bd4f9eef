"""Something that happened to an issue, as the workflow or the webhook reports it."""

from typing import Annotated, Self

from msgspec import Meta, Struct

from issuelens.domain.refs import IssueRef, parse_repository
from issuelens.domain.tracker.issues import Comment

EVENT_ACTIONS = {"issues": ("opened", "reopened", "edited"), "issue_comment": ("created", "edited")}


class Trigger(Struct, frozen=True, kw_only=True):
    """It holds no text. Whatever it claims is checked against GitHub before anything is done."""

    event_name: Annotated[str, Meta(max_length=100, description="issues, issue_comment or workflow_dispatch")]
    event_action: Annotated[str, Meta(max_length=100)] = ""
    repository: Annotated[str, Meta(max_length=140)]
    issue_number: Annotated[int, Meta(ge=1, lt=10**9)]
    actor_login: Annotated[str, Meta(max_length=100)] = ""
    actor_type: str = "User"
    issue_author_association: str | None = None
    comment_id: int | None = None
    comment_author_login: str | None = None
    comment_author_association: str | None = None
    comment_added: bool = False
    comment_edited: bool = False
    manual_dispatch: bool = False

    @classmethod
    def for_comment(cls, issue: IssueRef, comment: Comment) -> Self:
        """The event that writing it caused."""
        return cls(
            event_name="issue_comment",
            event_action="created",
            repository=issue.repository,
            issue_number=issue.number,
            actor_login=comment.author.login,
            actor_type="Bot" if comment.author.is_bot else "User",
            comment_id=comment.id,
            comment_author_login=comment.author.login,
            comment_author_association=comment.association,
            comment_added=True,
        )

    @property
    def issue(self) -> IssueRef:
        return IssueRef(parse_repository(self.repository), self.issue_number)

    @property
    def is_manual(self) -> bool:
        return self.event_name == "workflow_dispatch"

    @property
    def is_comment(self) -> bool:
        return self.event_name == "issue_comment"

    @property
    def is_edit(self) -> bool:
        return self.event_action == "edited" or self.comment_edited

    @property
    def reason_to_ignore(self) -> str | None:
        """What can be settled without reading anything."""
        if not (self.is_manual or self.event_action in EVENT_ACTIONS.get(self.event_name, ())):
            return "this kind of event is not supported"
        if self.is_comment and self.actor_type == "Bot":
            return "a bot wrote the comment"
        if self.is_comment and self.comment_id is None:
            return "the event names no comment"
        return None
