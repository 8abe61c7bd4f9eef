"""Reading a repository's comments by time instead of by page.

GitHub's listing ends after 30,000 comments as if there were no more. Asking each time for those updated since the
last one read never gets that deep, cannot skip a comment when an edit shifts the pages, and lets several requests
run at once.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from issuelens.domain.tracker.issues import Comment

_BEGINNING = datetime(2000, 1, 1, tzinfo=UTC)
_CLOCK_ERROR = timedelta(hours=1)
"""How far our clock may be ahead of GitHub's."""
_WORTH_HALVING = 8
"""Pages. The older half ends with a page that runs into the newer one, which is partly wasted."""


class Stretch(Struct, frozen=True):
    """The comments that were last updated between two times."""

    since: datetime | None
    until: datetime
    cursor: str | None = None
    """Only while a whole page shares one second, so that asking by time would give that page again."""


def rest_of(
    stretch: Stretch, page: Sequence[Comment], cursor: str | None, *, may_halve: bool = False
) -> tuple[Stretch, ...]:
    """What remains after the stretch's first page, newest first. `cursor` leads to the following page."""
    if cursor is None or not page or page[-1].updated_at > stretch.until:
        return ()
    reached, covered = page[-1].updated_at, page[-1].updated_at - page[0].updated_at
    if covered < timedelta(seconds=1):
        return (Stretch(reached, stretch.until, cursor),)
    if may_halve and stretch.until - reached > _WORTH_HALVING * covered:
        middle = reached + (stretch.until - reached) / 2
        return Stretch(middle, stretch.until), Stretch(reached, middle)
    return (Stretch(reached, stretch.until),)


def resume_from(stretch: Stretch, page: Sequence[Comment], *, more: bool) -> datetime:
    """Where the next look for new comments starts, once a stretch that ends now has had its first page."""
    reached = min(page[-1].updated_at, stretch.until) if page else stretch.since or _BEGINNING
    return max(reached, stretch.until - _CLOCK_ERROR) if more else reached
