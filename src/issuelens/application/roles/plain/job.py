"""What every plain command shares: it is done whole or not at all, and leaves a mark so that it is done once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from issuelens.application.context import Context
from issuelens.application.job import Draft, IssueJob
from issuelens.application.reading.issue import require_issue
from issuelens.application.reading.snapshot import IssueSnapshot
from issuelens.domain.chat.commands import COMMANDS_HELP
from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.effects.issue import PostComment, React
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.errors import Refused
from issuelens.domain.policy import Limits
from issuelens.domain.stamps import Stamp
from issuelens.domain.tracker.issues import Comment

REPLY = "command-reply"


@dataclass(frozen=True)
class PlainJob(IssueJob):
    role = "command"
    kinds: ClassVar[tuple[EffectKind, ...]] = ()
    """What it may write, besides the reply and the reaction."""
    is_tried_again: ClassVar[bool] = False
    """Whether a failed write is retried at the next event. Not for `apply` or `undo`, which might hit a later run."""
    comment: Comment | None = field(default=None, kw_only=True)
    """The comment that holds the command. None in chat."""

    async def work_out(self, context: Context, snapshot: IssueSnapshot) -> Draft:
        """Drafts the writes. To tell the maintainer why not, raise `Refused` or return an answer with no effects."""
        raise NotImplementedError

    async def draft(self, context: Context) -> Draft:
        snapshot = await self.open(context)
        context.set_title(snapshot.state.issue.title)
        require_issue(snapshot.state.issue, snapshot.repository, to_write=True)
        try:
            draft = await self.work_out(context, snapshot)
        except Refused as refusal:
            draft = Draft(answer=f"Nothing was done: {refusal}")
        return replace(draft, effects=[*draft.effects, *self._mark(draft, snapshot.state)])

    def _mark(self, draft: Draft, state: IssueState) -> Sequence[Effect]:
        """Marks the command as answered: with a reply if nothing is written, and otherwise with the eyes reaction."""
        if self.comment is None:
            return []
        if any(isinstance(each, PostComment) and each.stamp.command == self.command for each in draft.effects):
            return []
        if not draft.effects and "comment" not in state.limits.disable:
            return [PostComment(self.issue, draft.answer, Stamp(REPLY, command=self.command))]
        after = draft.effects[-1].kind if draft.effects and self.is_tried_again else None
        return [] if "react" in state.limits.disable else [React(self.issue, self.comment.id, after=after)]


@dataclass(frozen=True)
class HelpJob(PlainJob):
    refusal: str = ""
    """Why the comment was not understood. It is told in place of the list of commands."""

    async def work_out(self, context: Context, snapshot: IssueSnapshot) -> Draft:
        if self.refusal:
            raise Refused(f"{self.refusal}.")
        return Draft(answer=COMMANDS_HELP)


def turned_off(effect: Effect, limits: Limits) -> str | None:
    return f"policy turns off `{effect.limit}` writes" if limits.disables(effect.limit) else None
