"""A tracker that serves issues which came from elsewhere."""

from collections.abc import Sequence

from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.domain.tracker.issues import Issue, Repository


def add_snapshot(tracker: InMemoryTracker, repository: Repository, issues: Sequence[Issue]) -> None:
    """Its labels are those in use, and whoever was assigned can be assigned again."""
    labels = sorted({label for issue in issues for label in issue.labels})
    people = sorted({login for issue in issues for login in issue.assignees})
    held = tracker.add_repository(repository.name, labels=labels, maintainers=people)
    held.info, held.issues = repository, {issue.number: issue for issue in issues}
