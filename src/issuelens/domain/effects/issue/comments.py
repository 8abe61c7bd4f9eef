"""Our comments, and the reaction that acknowledges a comment of somebody else."""

from collections.abc import Collection, Mapping, Sequence
from typing import Self

from msgspec.structs import replace

from issuelens.domain.effects.base import NOT_EDITABLE, Receipt, permanent, shown_as, worded
from issuelens.domain.effects.issue.base import OnIssue, Picks, Removal, picking
from issuelens.domain.effects.issue.state import MAX_COMMENT_CHARACTERS, IssueState
from issuelens.domain.refs import issues_named_in, same_name
from issuelens.domain.requester import Requester
from issuelens.domain.stamps import OurComment, Stamp, stamped, text_digest
from issuelens.domain.text.sanitiser import sanitise


class WriteComment(OnIssue, frozen=True):
    kind = limit = "comment"
    editable = shown_as(Comment="text")
    text: str
    stamp: Stamp

    @property
    def preview(self) -> str:
        return self.text

    @property
    def body(self) -> str:
        return stamped(self.text, self.stamp)

    @property
    def picks(self) -> Picks:
        return [("duplicate", original) for original in self.stamp.originals]

    def sanitised(self, secrets: Sequence[str]) -> Self:
        return replace(super().sanitised(secrets), text=sanitise(self.text, self.issue.repository, secrets))

    def linking_only_to(self, hosts: Collection[str]) -> Self:
        return replace(self, text=sanitise(self.text, self.issue.repository, hosts=hosts))

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if len(self.body) > MAX_COMMENT_CHARACTERS:
            return f"it is longer than GitHub's {MAX_COMMENT_CHARACTERS:,} characters"
        if state.news.comments and requester.origin != "command":
            return f"{state.news.comments[0].author.login} has answered since"
        return None

    def with_texts(self, texts: Mapping[str, str]) -> Self:
        new = super().with_texts(texts)
        before, after = ({ref.key for ref in issues_named_in(each.text, self.destination)} for each in (self, new))
        originals = tuple(each for each in self.stamp.originals if each not in before - after)
        return replace(new, stamp=replace(self.stamp, originals=originals))


class PostComment(WriteComment, frozen=True, tag="post_comment"):
    summary = worded("comment")
    doubles = True

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if state.rejected.intersection(self.picks):
            return "a maintainer rejected the duplicate that it names"
        if state.had_deleted(self.stamp.kind) and not self.stamp.command:
            return "a person deleted our earlier comment"
        return super().rule(state, requester)

    def is_done(self, state: IssueState) -> bool:
        return any(self._says_the_same(each.stamp) for each in state.ours(self.stamp.kind))

    def inverse(self, receipt: Receipt) -> "RetractComment":
        comment_id = int(receipt.result["id"]) if "id" in receipt.result else None
        return RetractComment(self.issue, text_digest(self.text), comment_id=comment_id)

    def _says_the_same(self, old: Stamp) -> bool:
        """Whether `old` is this same reply. Two runs may word one reply differently, so what it answers counts too."""
        new = self.stamp
        if new.command:
            return same_name(old.command, new.command)
        same_occasion = bool(new.basis) and old.basis == new.basis and set(new.originals) <= set(old.originals)
        return same_occasion or old.digest == text_digest(self.text)


class EditComment(WriteComment, frozen=True, tag="edit_comment"):
    summary = worded("update our comment")
    comment_id: int
    previous_text: str

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if not ((ours := state.our_comment(self.comment_id)) and ours.is_ours_to_edit):
            return "a person has edited, rejected or deleted that comment"
        return super().rule(state, requester)

    def is_done(self, state: IssueState) -> bool:
        ours = state.our_comment(self.comment_id)
        return ours is not None and ours.stamp.digest == text_digest(self.text)

    def inverse(self, receipt: Receipt) -> "RetractComment":
        return RetractComment(self.issue, text_digest(self.text), self.previous_text, self.comment_id)


class RetractComment(Removal, frozen=True, tag="retract_comment"):
    """An edit, not a deletion: the stamp that stays behind keeps the comment from coming back."""

    kind, limit = "retract", "comment"
    summary = worded("withdraw our comment")
    reverses = picking(duplicate="")
    digest: str
    replacement: str = "_Withdrawn by a maintainer._"
    comment_id: int | None = None
    """None when GitHub's reply was lost. The comment is then found by its digest."""

    def comment_in(self, state: IssueState) -> OurComment | None:
        if self.comment_id is None:
            return next((each for each in reversed(state.ours()) if each.stamp.digest == self.digest), None)
        return state.our_comment(self.comment_id)

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if (ours := self.comment_in(state)) and ours.edited_by_person:
            return "a person has edited that comment since"
        return "a later run has updated it; undo that first" if ours and ours.stamp.digest != self.digest else None

    def is_done(self, state: IssueState) -> bool:
        ours = self.comment_in(state)
        return ours is None or (ours.stamp.undone and ours.stamp.digest != self.digest)


class React(OnIssue, frozen=True, tag="react"):
    """The eyes reaction: on the comment if there is one, else on the issue or pull request."""

    kind = limit = "react"
    summary = worded("react with eyes")
    editable = NOT_EDITABLE
    inverse = permanent
    comment_id: int | None = None
    in_review: bool = False
    """Whether the comment is on a line of a pull request."""

    def rule(self, state: IssueState, requester: Requester) -> None:
        return None

    def is_done(self, state: IssueState) -> bool:
        return False  # GitHub takes a repeated reaction as none, so it is never read first
