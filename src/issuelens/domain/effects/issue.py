"""Effects on one issue."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

from msgspec.structs import replace

from issuelens.domain.effects.base import BaseEffect, Receipt
from issuelens.domain.refs import IssueRef
from issuelens.domain.stamps import Stamp, text_digest
from issuelens.domain.text.redaction import redact
from issuelens.domain.text.sanitiser import sanitise


class OnIssue(BaseEffect, frozen=True):
    issue: IssueRef

    @property
    def target(self) -> str:
        return self.issue.key

    @property
    def destination(self) -> str:
        return self.issue.repository

    def sanitised(self, secrets: Sequence[str]) -> Self:
        return replace(self, reason=redact(self.reason, secrets))


class AddLabel(OnIssue, frozen=True, tag="add_label"):
    kind = "label"
    label: str

    @property
    def summary(self) -> str:
        return f"label {self.label}"

    def inverse(self, receipt: Receipt) -> "RemoveLabel":
        return RemoveLabel(self.issue, self.label, added_at=receipt.at)


class RemoveLabel(OnIssue, frozen=True, tag="remove_label"):
    kind = "unlabel"
    label: str
    added_at: datetime | None = None

    @property
    def summary(self) -> str:
        return f"remove label {self.label}"


class Assign(OnIssue, frozen=True, tag="assign"):
    kind = "assign"
    login: str

    @property
    def summary(self) -> str:
        return f"assign {self.login}"

    def inverse(self, receipt: Receipt) -> "Unassign":
        return Unassign(self.issue, self.login, added_at=receipt.at)


class Unassign(OnIssue, frozen=True, tag="unassign"):
    kind = "unassign"
    login: str
    added_at: datetime | None = None

    @property
    def summary(self) -> str:
        return f"unassign {self.login}"


class WriteComment(OnIssue, frozen=True):
    kind = "comment"
    text: str
    stamp: Stamp

    @property
    def preview(self) -> str:
        return self.text

    def sanitised(self, secrets: Sequence[str]) -> Self:
        return replace(super().sanitised(secrets), text=sanitise(self.text, self.issue.repository, secrets))


class PostComment(WriteComment, frozen=True, tag="post_comment"):
    @property
    def summary(self) -> str:
        return "comment"

    def inverse(self, receipt: Receipt) -> "RetractComment":
        comment_id = int(receipt.result["id"]) if "id" in receipt.result else None
        return RetractComment(self.issue, text_digest(self.text), comment_id=comment_id)


class EditComment(WriteComment, frozen=True, tag="edit_comment"):
    comment_id: int
    previous_text: str

    @property
    def summary(self) -> str:
        return "update our comment"

    def inverse(self, receipt: Receipt) -> "RetractComment":
        return RetractComment(self.issue, text_digest(self.text), self.previous_text, self.comment_id)


class RetractComment(OnIssue, frozen=True, tag="retract_comment"):
    """An edit, not a deletion: the stamp that stays behind keeps the comment from coming back."""

    kind = "retract"
    digest: str
    replacement: str = "_Withdrawn by a maintainer._"
    comment_id: int | None = None
    """None when GitHub's reply was lost. The comment is then found by its digest."""

    @property
    def summary(self) -> str:
        return "withdraw our comment"


class React(OnIssue, frozen=True, tag="react"):
    """The eyes reaction: on the comment if there is one, else on the issue or pull request."""

    kind = "react"
    comment_id: int | None = None
    in_review: bool = False
    """Whether the comment is on a line of a pull request."""

    @property
    def summary(self) -> str:
        return "react with eyes"


IssueEffect = AddLabel | RemoveLabel | Assign | Unassign | PostComment | EditComment | RetractComment | React
