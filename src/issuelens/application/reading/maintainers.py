"""Who is a maintainer."""

from issuelens.domain.tracker.issues import User, is_known_maintainer
from issuelens.ports.tracker import IssueReader


async def is_maintainer(tracker: IssueReader, repository: str, user: User, *associations: str | None) -> bool:
    """Private members of an organization arrive as CONTRIBUTOR, so their permission has the last word."""
    return is_known_maintainer(user, *associations) or (
        not user.is_bot and await tracker.can_write(repository, user.login)
    )
