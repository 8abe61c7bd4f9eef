"""Taking back one of our suggestions on an issue."""

from typing import ClassVar

from issuelens.domain.effects.base import worded
from issuelens.domain.effects.issue.base import Removal
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.policy import LimitableKind
from issuelens.domain.requester import Requester


class DismissSuggestion(Removal, frozen=True, tag="dismiss_suggestion"):
    kind = "dismiss"
    limit: ClassVar[LimitableKind] = "comment"
    summary = worded("dismiss our suggestion to {what}")
    suggestion_id: int
    what: str

    def rule(self, state: IssueState, requester: Requester) -> str | None:
        if state.suggestions is None:
            return "GitHub no longer lists the issue's suggestions"
        return "a maintainer has approved it" if self._state_in(state) == "approved" else None

    def is_done(self, state: IssueState) -> bool:
        return state.suggestions is not None and self._state_in(state) not in ("pending", "approved")

    def _state_in(self, state: IssueState) -> str:
        return next((each.state for each in state.suggestions or () if each.id == self.suggestion_id), "")


class ExpireSuggestion(DismissSuggestion, frozen=True, tag="expire_suggestion"):
    """Dismisses a suggestion of ours that new activity has made stale. It changes nothing on the issue."""

    limit: ClassVar[LimitableKind] = "close"
    needs_a_person = False
