"""Reads an issue with everything that bears on writing to it."""

from contextlib import suppress

from issuelens.application.concurrency import together
from issuelens.domain.clock import now
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.errors import InvalidInput, IssueLensError, NotFound
from issuelens.domain.policy import Limits
from issuelens.domain.refs import IssueRef, same_name
from issuelens.domain.tracker.issues import Issue, Repository
from issuelens.ports.tracker import IssueReader


async def read_issue(tracker: IssueReader, ref: IssueRef) -> Issue:
    """Follows a renamed repository, but not a transfer: the new home is outside the grant."""
    issue = await tracker.issue(ref)
    if issue.ref.key != ref.key and not same_name(issue.repository, (await tracker.repository(ref.repository)).name):
        home = "an issue in a repository that is not public"
        with suppress(IssueLensError):  # a home that cannot be read counts as private
            if (await tracker.repository(issue.repository)).visibility == "public":
                home = str(issue.ref)
        raise NotFound(f"{ref} was transferred to {home}; ask for that one instead.")
    return issue


async def read_issue_state(tracker: IssueReader, ref: IssueRef, limits: Limits, *, fields: bool = False) -> IssueState:
    """With `fields`, also the repository's issue types and fields, which cost two more requests."""
    began = now()
    async with together() as group:
        issue = group.create_task(read_issue(tracker, ref))
        timeline = group.create_task(tracker.timeline(ref))
        labels = group.create_task(tracker.labels(ref.repository))
        offered = group.create_task(tracker.fields(ref.repository)) if fields else None
        identity = group.create_task(tracker.identity())
    return IssueState(
        issue.result(),
        timeline.result(),
        labels.result(),
        limits,
        identity.result(),
        read_at=began,
        fields=offered.result() if offered else (),
    )


def require_issue(issue: Issue, repository: Repository, *, to_write: bool) -> None:
    if issue.is_pull_request:
        raise InvalidInput(f"{issue.ref} is a pull request; give the number of an issue.")
    if to_write:
        require_unarchived(repository)
    if to_write and issue.locked:
        raise InvalidInput(f"{issue.ref} is locked; unlock it first.")


def require_unarchived(repository: Repository) -> None:
    if repository.archived:
        raise InvalidInput(f"{repository.name} is archived; unarchive it first.")
