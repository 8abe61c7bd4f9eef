"""What an event leaves to be done. Tasks are stored, so a new field needs a default, and no name may change."""

from typing import Literal, Self

import msgspec
from msgspec import Struct

from issuelens.domain.chat.commands import MENTION
from issuelens.domain.clock import now
from issuelens.domain.effects.wiki import wiki_target
from issuelens.domain.events.queue import QueueItem
from issuelens.domain.events.trigger import Trigger
from issuelens.domain.refs import IssueRef
from issuelens.domain.team_memory.pushes import Push
from issuelens.domain.team_memory.requests import MergedPull
from issuelens.domain.text.digests import digest
from issuelens.domain.tracker.issues import Comment, Issue, is_known_maintainer

Feed = Literal["issues", "pushes"]
_APPROVALS_AT_ONCE = 4
"""Each approval reserves its write times ahead, so running more at once would only delay commands."""


class Watch(Struct, frozen=True):
    """A repository that sends us one kind of webhook. After downtime, we look there for events that we missed."""

    repository: str
    feed: Feed

    @classmethod
    def of(cls, repository: str, feed: Feed) -> Self:
        return cls(repository.lower(), feed)


class _Task(Struct, frozen=True, tag_field="kind"):
    def job(self, *occasion: object, key: str, subject: object, series: str = "") -> QueueItem:
        kind = str(self.__struct_config__.tag)
        job_id = digest(kind, str(subject).lower(), *map(str, occasion))
        task = msgspec.json.encode(self).decode()
        return QueueItem(id=job_id, key=key, series=series, kind=kind, subject=str(subject), task=task)


class AnswerEvent(_Task, frozen=True, tag="event"):
    trigger: Trigger


class RememberIssue(_Task, frozen=True, tag="history"):
    issue: Issue


class ForgetIssue(_Task, frozen=True, tag="forget"):
    issue: IssueRef


class RememberComment(_Task, frozen=True, tag="comment"):
    issue: Issue
    comment: Comment
    deleted: bool = False


class ReadPush(_Task, frozen=True, tag="push"):
    push: Push
    actor: str


class RecordMerge(_Task, frozen=True, tag="memory"):
    repository: str
    pull: MergedPull
    actor: str


class CatchUp(_Task, frozen=True, tag="catch-up"):
    watch: Watch


class FollowUpRound(_Task, frozen=True, tag="follow-up"):
    repository: str


class WriteApproved(_Task, frozen=True, tag="approval"):
    run_id: str
    is_last: bool
    """Whether nothing in the proposal is left to decide."""


class CollectWorker(_Task, frozen=True, tag="worker"):
    run_id: str


Task = (
    WriteApproved
    | CollectWorker
    | AnswerEvent
    | RememberIssue
    | ForgetIssue
    | RememberComment
    | ReadPush
    | RecordMerge
    | CatchUp
    | FollowUpRound
)


class Delivery(Struct, frozen=True):
    watches: tuple[Watch, ...] = ()
    job: QueueItem | None = None
    """The work that the webhook calls for. If there is any, `watches` has one entry, which is its repository."""
    departed: tuple[str, ...] = ()
    """Repositories that will send no more events."""
    for_history: QueueItem | None = None
    """Keeps a comment or an edit in the mirror, whether or not it calls for a job."""


def opening_job(issue: Issue) -> QueueItem:
    """The job counts against the author's daily cap, even if a maintainer transferred the issue here."""
    return _event_job(_on_issue(issue, "opened", issue.author.login), "opened", int(issue.created_at.timestamp()))


def reopening_job(issue: Issue, actor: str, occasion: object) -> QueueItem:
    return _event_job(_on_issue(issue, "reopened", actor), "reopened", occasion, series="reopened")


def edit_job(issue: Issue, actor: str) -> QueueItem | None:
    """Only a reporter's edit can be an answer, and only an issue with a label can be waiting for one."""
    if not (issue.labels and issue.state == "open" and actor == issue.author.login):
        return None
    return _event_job(_on_issue(issue, "edited", actor), "edited", issue.activity, series="edited")


def comment_job(issue: IssueRef, comment: Comment, editor: str | None = None) -> QueueItem | None:
    """A person's waiting comments share one job, since it reads them all. A possible command gets its own job."""
    trigger = Trigger.for_comment(issue, comment)
    if trigger.reason_to_ignore:
        return None
    series = "" if MENTION in comment.body else f"said by {comment.author.login.lower()}"
    if editor is None:
        is_command = not series and is_known_maintainer(comment.author, comment.association)
        return msgspec.structs.replace(_event_job(trigger, comment.id, series=series), goes_first=is_command)
    if editor != comment.author.login:
        return None
    edit = msgspec.structs.replace(trigger, event_action="edited", comment_added=False, comment_edited=True)
    return _event_job(edit, comment.id, comment.updated_at, comment.body, series=series)


def change_job(issue: Issue) -> QueueItem:
    return RememberIssue(issue).job(issue, key=issue.ref.key, subject=issue.ref, series="history")


def remark_job(issue: Issue, comment: Comment, *, deleted: bool) -> QueueItem:
    task, series = RememberComment(issue, comment, deleted), f"comment {comment.id}"
    return task.job(comment, deleted, key=issue.ref.key, subject=issue.ref, series=series)


def removal_job(issue: Issue) -> QueueItem:
    """Shares the series of `change_job`, so that it replaces any waiting update that would restore the issue."""
    return ForgetIssue(issue.ref).job(issue.created_at, key=issue.ref.key, subject=issue.ref, series="history")


def push_job(push: Push, actor: str) -> QueueItem:
    name = push.repository.full_name
    return ReadPush(push, actor).job(push.before, push.after, key=f"{name.lower()}:pushes", subject=name)


def merge_job(merge: RecordMerge, wiki: str) -> QueueItem:
    subject = IssueRef(merge.repository, merge.pull.pull_number)
    return merge.job(merge.pull.merge_commit_sha, key=wiki_target(wiki), subject=subject)


def catch_up_job(watch: Watch, occasion: object) -> QueueItem:
    key = f"{watch.repository}:missed"
    return CatchUp(watch).job(watch.feed, occasion, key=key, subject=watch.repository, series=watch.feed)


def follow_up_job(repository: str, occasion: object) -> QueueItem:
    key = f"{repository.lower()}:follow-up"
    return FollowUpRound(repository).job(occasion, key=key, subject=repository, series="follow-up")


def approval_job(task: WriteApproved, subject: str) -> QueueItem:
    job = task.job(
        task.run_id, now(), key=f"approvals {int(digest(task.run_id), 16) % _APPROVALS_AT_ONCE}", subject=subject
    )
    return msgspec.structs.replace(job, run_id=task.run_id, goes_first=True)


def worker_job(run_id: str, subject: str) -> QueueItem:
    return CollectWorker(run_id).job(run_id, key=f"worker {run_id}", subject=subject)


def _on_issue(issue: Issue, action: str, actor: str) -> Trigger:
    return Trigger(
        event_name="issues",
        event_action=action,
        repository=issue.repository,
        issue_number=issue.number,
        actor_login=actor,
        issue_author_association=issue.association,
    )


def _event_job(trigger: Trigger, *occasion: object, series: str = "") -> QueueItem:
    return AnswerEvent(trigger).job(*occasion, key=trigger.issue.key, subject=trigger.issue, series=series)
