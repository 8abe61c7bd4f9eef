"""The daily cap on runs for an Actions runner. With no lasting database, it counts the day's events on GitHub."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from issuelens.application.reading.paging import items
from issuelens.domain.chat.commands import MENTION
from issuelens.domain.clock import now
from issuelens.domain.events.caps import DAY, Cap, Spent
from issuelens.domain.refs import same_name
from issuelens.domain.tracker.issues import Comment, Issue, is_known_maintainer
from issuelens.ports.tracker import IssueFeed


@dataclass(frozen=True)
class TrackerAllowances:
    """Counts only earlier issues and comments, so the first of a flood are answered in whatever order jobs run."""

    feed: IssueFeed
    per_repository: Cap
    per_author: Cap

    async def admit(
        self,
        occasion: str,
        repository: str,
        author: str,
        *,
        commanded: bool = False,
        cause: Issue | Comment | None = None,
    ) -> None:
        if not (self.per_repository.limit or (author and self.per_author.limit)):
            return
        earlier = [
            each
            for each in await self._causes(repository, now() - DAY)
            if _is_a_command(each) == commanded and (cause is None or _order(each) < _order(cause))
        ]
        self.per_repository.check(repository, "runs", _spent(earlier))
        if author:
            self.per_author.check(author, "runs", _spent([it for it in earlier if same_name(it.author.login, author)]))

    async def _causes(self, repository: str, since: datetime) -> list[Issue | Comment]:
        """New issues, and the comments that may have started a run: a reporter's or a maintainer's."""
        listing = items(partial(self.feed.list_issues, repository, since=since))
        issues = {each.number: each async for each in listing if not each.is_pull_request}
        found: list[Issue | Comment] = list(issues.values())
        if any(each.comment_count for each in issues.values()):
            async for comment in items(partial(self.feed.list_comments, repository, since=since)):
                issue, by = issues.get(comment.issue_number), comment.author
                if issue and (by == issue.author or is_known_maintainer(by, comment.association)):
                    found.append(comment)
        return [each for each in found if each.created_at >= since]


def _is_a_command(cause: Issue | Comment) -> bool:
    return isinstance(cause, Comment) and MENTION in cause.body and is_known_maintainer(cause.author, cause.association)


def _order(cause: Issue | Comment) -> tuple[datetime, int]:
    return cause.created_at, cause.id if isinstance(cause, Comment) else cause.number


def _spent(causes: list[Issue | Comment]) -> Spent:
    return Spent(len(causes), min((each.created_at for each in causes), default=None))
