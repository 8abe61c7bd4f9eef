"""The signals that make an issue hot. Code counts them; people may move the thresholds."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from issuelens.domain.errors import InvalidInput
from issuelens.domain.history.advice import Similar
from issuelens.domain.tracker.issues import Comment, Issue, Reaction

MAX_HOURS = 10 * 365 * 24
_HOURS_IN = {"h": 1, "d": 24, "w": 168}
_SUBSTANTIVE_CHARACTERS = 15


class Criteria(Struct, frozen=True, forbid_unknown_fields=True):
    hours: Annotated[int, Meta(ge=1, le=MAX_HOURS, description="Scan issues updated in this many hours.")] = 24
    include_closed: bool = False
    min_reports: Annotated[int, Meta(ge=1, description="Users who filed it or a similar report.")] = 2
    min_supporters: Annotated[int, Meta(ge=1, description="Other users who gave a thumbs-up or commented.")] = 2
    min_comments: Annotated[int, Meta(ge=1, description="Comments by people. 'More than 3' is 4.")] = 4
    min_signals: Annotated[int, Meta(ge=1, le=4, description="How many of those three make it hot; 4: never.")] = 2

    @property
    def time_frame(self) -> str:
        if self.hours > 24 and self.hours % 24 == 0:
            return f"Last {self.hours // 24} days"
        return f"Last {self.hours} hours" if self.hours > 1 else "Last hour"


class Activity(Struct, frozen=True):
    """An issue's activity as far as we have read it. More is fetched only while `is_undecided` is true."""

    issue: Issue
    comments: tuple[Comment, ...] = ()
    all_comments: bool = False
    reactions: tuple[Reaction, ...] | None = None
    reports: int | None = None
    """How many users filed it or a similar report."""

    @property
    def unread(self) -> int:
        return 0 if self.all_comments else max(self.issue.comment_count - len(self.comments), 0)

    @property
    def by_people(self) -> list[Comment]:
        return [each for each in self.comments if not each.author.is_robot]

    def signals(self, criteria: Criteria) -> list[str]:
        """Describes each signal that is already known to have reached its threshold."""
        counts = [
            (self.reports or 1, criteria.min_reports, "{} users reported it"),
            (self._supporters()[0], criteria.min_supporters, "{} or more users gave a 👍 or commented"),
            (len(self.by_people), criteria.min_comments, "{} or more comments"),
        ]
        return [wording.format(count) for count, threshold, wording in counts if count >= threshold]

    def is_hot(self, criteria: Criteria) -> bool:
        return len(self.signals(criteria)) >= criteria.min_signals

    def is_undecided(self, criteria: Criteria) -> bool:
        possible = [
            self.reports is None or self.reports >= criteria.min_reports,
            self._supporters()[1] >= criteria.min_supporters,
            len(self.by_people) + self.unread >= criteria.min_comments,
        ]
        return sum(possible) >= criteria.min_signals and not self.is_hot(criteria)

    def _supporters(self) -> tuple[int, int]:
        """The lowest and highest possible count. A total of 👍 does not say whether those people also commented."""
        commenters = {each.author.login for each in self.by_people if _is_substantive(each.body)}
        fans = {each.user.login for each in self.reactions or () if each.content == "+1" and not each.user.is_bot}
        named = len((commenters | fans) - {self.issue.author.login})
        unnamed = self.issue.thumbs_up if self.reactions is None else 0
        return max(named, unnamed), named + unnamed + self.unread


def count_reports(issue: Issue, similar: Iterable[Similar]) -> int:
    """How many people reported this problem. Issues closed as fixed or not planned do not count."""
    alive = (
        each.issue
        for each in similar
        if each.strong and (each.issue.state == "open" or each.issue.state_reason == "duplicate" or each.duplicate_of)
    )
    return len({issue.author.login, *(each.author.login for each in alive if not each.author.is_robot)})


def with_comments(known: Sequence[Comment], more: Iterable[Comment]) -> tuple[Comment, ...]:
    return tuple(sorted({each.id: each for each in (*known, *more)}.values(), key=lambda each: each.created_at))


def parse_hours(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,6}) ?([hdw])", text.strip().lower())
    if match and 0 < (hours := int(match[1]) * _HOURS_IN[match[2]]) <= MAX_HOURS:
        return hours
    raise InvalidInput(f"{text[:40]!r} is not a period of up to ten years; write it as 12h, 7d or 2w.")


def _is_substantive(body: str) -> bool:
    """More than a "+1" or a "bump"."""
    return sum(map(str.isalnum, body[:2000])) >= _SUBSTANTIVE_CHARACTERS
