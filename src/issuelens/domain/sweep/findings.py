"""An issue that could be closed, with the evidence, and the comment that would go with the closing."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Literal, Self

from msgspec import Struct

from issuelens.domain.effects.issue import CloseIssue, PostComment, closing_with_comment
from issuelens.domain.refs import IssueRef
from issuelens.domain.text.wording import shortened
from issuelens.domain.tracker.issues import Issue, Resolution

Ground = Literal["duplicate", "fixed", "abandoned"]
_RESOLUTIONS: dict[Ground, Resolution] = {"duplicate": "duplicate", "fixed": "completed", "abandoned": "not_planned"}
_MAX_QUOTE = 160
THANKS = "Thank you for reporting this."
NO_ANSWER = (
    "We cannot take it further without the details that were asked for, so we are closing it for now. "
    "If you can add them, we will gladly reopen it."
)


class Finding(Struct, frozen=True, kw_only=True, omit_defaults=True):
    number: int
    title: str
    url: str
    ground: Ground
    why: str
    updated_at: datetime
    """The issue's, when this was found."""
    original: int | None = None
    """The issue to keep in its place."""
    original_title: str = ""
    fixed_by: str = ""
    """Such as "pull request #12"."""
    pull: int | None = None
    """The number of that pull request."""
    evidence_url: str = ""
    asked_at: datetime | None = None
    """When the question was put that nobody has answered."""
    checked: bool = False
    """Whether a model has read the issue and agrees."""

    @classmethod
    def about(cls, issue: Issue, ground: Ground, why: str, **more: Any) -> Self:
        number, title, url, updated_at = issue.number, issue.title, issue.url, issue.updated_at
        return cls(number=number, title=title, url=url, ground=ground, why=why, updated_at=updated_at, **more)

    def effects(self, ref: IssueRef, activity: str) -> tuple[CloseIssue, PostComment]:
        close = CloseIssue(ref, _RESOLUTIONS[self.ground], self.original, activity, reason=self.why)
        return closing_with_comment(close, f"{THANKS} {self._farewell}")

    @property
    def _farewell(self) -> str:
        if self.ground == "duplicate":
            return (
                f"It looks like the same problem as #{self.original}, so we are closing this issue to keep the "
                "discussion in one place. If yours is different, please say so, and we will reopen it."
            )
        if self.ground == "fixed":
            news = f"It should be fixed by {self.fixed_by}" if self.fixed_by else "We are glad that it works now"
            return f"{news}, so we are closing this issue. If it happens again, please say so, and we will reopen it."
        return NO_ANSWER


def in_groups(findings: Sequence[Finding]) -> Iterator[tuple[str, list[Finding]]]:
    """Under a heading each: the duplicates of one issue, then what is probably fixed, then what was abandoned."""
    groups: dict[str, list[Finding]] = {}
    headings = {"fixed": "Probably fixed", "abandoned": "Abandoned"}
    for each in sorted(findings, key=lambda each: list(_RESOLUTIONS).index(each.ground)):
        heading = headings.get(each.ground) or f"Duplicates of #{each.original} {each.original_title}"
        groups.setdefault(heading, []).append(each)
    return iter(groups.items())


def quoted(text: str) -> str:
    return f"“{shortened(' '.join(text.split()), _MAX_QUOTE)}”"
