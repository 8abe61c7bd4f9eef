"""Who is a maintainer, by what GitHub says beside a person's words."""

from issuelens.domain.tracker.issues import User


def is_known_maintainer(user: User, *associations: str | None) -> bool:
    """It misses private members, so whatever grants a right calls the application's `is_maintainer`."""
    return not user.is_bot and bool(associations) and set(associations) <= {"OWNER", "MEMBER", "COLLABORATOR"}
