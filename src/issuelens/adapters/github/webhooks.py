"""GitHub's webhook payloads, as far as we read them."""

import hmac
from collections.abc import Callable
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qs

import msgspec
from msgspec import Meta

from issuelens.adapters.github.wire import Wire, WireActivity, WireIssue, WireUser, user_or_ghost
from issuelens.domain.errors import InvalidInput
from issuelens.domain.events import tasks as deliveries
from issuelens.domain.events.tasks import Delivery, Watch
from issuelens.domain.refs import REPOSITORY
from issuelens.domain.team_memory.pushes import Push
from issuelens.domain.tracker.issues import Issue

T = TypeVar("T")
_CHANGES = frozenset({"edited", "closed", "labeled", "unlabeled", "assigned", "unassigned"})
_ISSUE_NUMBERS = range(1, 10**9)


class _Repository(Wire):
    full_name: Annotated[str, Meta(pattern=rf"^{REPOSITORY}\Z")]
    default_branch: str = ""


class _Event(Wire, kw_only=True):
    action: str = ""
    sender: WireUser | None = None

    @property
    def actor(self) -> str:
        return user_or_ghost(self.sender).login


class _IssueEvent(_Event):
    repository: _Repository
    issue: WireIssue

    def value(self) -> Issue:
        if self.issue.number not in _ISSUE_NUMBERS:
            raise _misshapen("the issue's number is out of range")
        return msgspec.structs.replace(self.issue.value(), repository=self.repository.full_name)


class _CommentEvent(_IssueEvent):
    comment: WireActivity


class _Push(_Event):
    repository: _Repository
    ref: str


class _Installation(_Event):
    repositories: tuple[_Repository, ...] = ()
    repositories_added: tuple[_Repository, ...] = ()
    repositories_removed: tuple[_Repository, ...] = ()


def is_signed(body: bytes | bytearray, signature: str, secret: str) -> bool:
    expected = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
    return hmac.compare_digest(signature.encode(), expected.encode())


def read_delivery(event: str, body: bytes | bytearray) -> Delivery:
    """An event that is not ours is not parsed."""
    return _READERS[event](body) if event in _READERS else Delivery()


def _issues(body: bytes | bytearray) -> Delivery:
    action = _decoded(body, _Event).action
    if action not in {"opened", "reopened", "deleted", "transferred", *_CHANGES}:
        return Delivery()
    event = _decoded(body, _IssueEvent)
    issue = event.value()
    watches = (Watch.of(issue.repository, "issues"),)
    if issue.is_pull_request:
        return Delivery(watches)
    if action == "edited" and (answer := deliveries.edit_job(issue, event.actor)):
        return Delivery(watches, answer, for_history=deliveries.change_job(issue))
    if action == "opened":
        job = deliveries.opening_job(issue)
    elif action == "reopened":
        job = deliveries.reopening_job(issue, event.actor, issue.updated_at)
    else:
        job = deliveries.change_job(issue) if action in _CHANGES else deliveries.removal_job(issue)
    return Delivery(watches, job)


def _issue_comment(body: bytes | bytearray) -> Delivery:
    event = _decoded(body, _CommentEvent)
    issue, comment, deleted = event.value(), event.comment.comment(), event.action == "deleted"
    watches, job = (Watch.of(issue.repository, "issues"),), None
    if comment is None or issue.is_pull_request:
        return Delivery(watches)
    if event.action in ("created", "edited"):
        job = deliveries.comment_job(issue.ref, comment, editor=event.actor if event.action == "edited" else None)
    return Delivery(watches, job, for_history=deliveries.remark_job(issue, comment, deleted=deleted))


def _push(body: bytes | bytearray) -> Delivery:
    event, job = _decoded(body, _Push), None
    if event.ref == f"refs/heads/{event.repository.default_branch}":
        job = deliveries.push_job(_decoded(body, Push), event.actor)
    return Delivery((Watch.of(event.repository.full_name, "pushes"),), job)


def _installation(body: bytes | bytearray) -> Delivery:
    event = _decoded(body, _Installation)
    added = event.repositories if event.action == "created" else event.repositories_added
    removed = event.repositories if event.action == "deleted" else event.repositories_removed
    watches = tuple(Watch.of(each.full_name, "issues") for each in added)
    return Delivery(watches, departed=tuple(each.full_name for each in removed))


_READERS: dict[str, Callable[[Any], Delivery]] = {
    "issues": _issues,
    "issue_comment": _issue_comment,
    "push": _push,
    "installation": _installation,
    "installation_repositories": _installation,
}


def _decoded(body: bytes | bytearray, shape: type[T]) -> T:
    try:
        if body.startswith(b"payload="):  # what a repository's webhook sends until its content type is changed
            body = parse_qs(body.decode(), keep_blank_values=True)["payload"][0].encode()
        return msgspec.json.decode(body, type=shape)
    except msgspec.ValidationError as error:
        raise _misshapen(str(error)[:300]) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise _misshapen("it is not JSON") from None


def _misshapen(cause: str) -> InvalidInput:
    return InvalidInput(f"The payload is not what GitHub sends for this event ({cause}); deliver it unchanged.")
