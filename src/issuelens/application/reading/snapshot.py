"""What all work on an issue begins by reading."""

from dataclasses import dataclass

from msgspec.structs import replace

from issuelens.application.concurrency import together
from issuelens.application.reading.issue import read_issue_state
from issuelens.application.reading.policy import Policy, load_policy
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.policy import Limits
from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.issues import Repository
from issuelens.ports.tracker import TrackerReader


@dataclass(frozen=True)
class IssueSnapshot:
    repository: Repository
    policy: Policy
    state: IssueState
    """Under that policy's limits."""


async def read_snapshot(tracker: TrackerReader, issue: IssueRef, repository: Repository | None = None) -> IssueSnapshot:
    async with together() as group:
        policy = group.create_task(load_policy(tracker, issue.repository))
        state = group.create_task(read_issue_state(tracker, issue, Limits()))
        repository = repository or await tracker.repository(issue.repository)
    return IssueSnapshot(repository, policy.result(), replace(state.result(), limits=policy.result().limits))
