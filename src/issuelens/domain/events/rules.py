"""What an event on an issue calls for. Code settles every plain case, and a model is left the rest."""

from typing import Literal

from msgspec import Struct

from issuelens.domain.chat.commands import (
    MENTION,
    Command,
    CommandName,
    begins_like_a_command,
    misspelt_command,
    parse_command,
)
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.errors import Refused
from issuelens.domain.events.trigger import Trigger
from issuelens.domain.follow_up.waiting import Wait
from issuelens.domain.grants import Requester
from issuelens.domain.plan.verdict import TITLES
from issuelens.domain.refs import same_name
from issuelens.domain.stamps import as_ours
from issuelens.domain.text.digests import digest
from issuelens.domain.tracker.issues import Comment, Repository
from issuelens.domain.triage.backlog import is_triaged
from issuelens.domain.triage.comment import TRIAGE_RESULT

_PLAN = frozenset(TITLES)
_TRIAGE = frozenset({TRIAGE_RESULT})
_ANSWERED_BY = {"triage": _TRIAGE, "retriage": _TRIAGE, "plan": _PLAN, "replan": _PLAN}
_ELSEWHERE = "a command in a comment is for that issue alone; name another only in chat"
_NOT_UNDERSTOOD = "that is a sentence, and there is no model to read it; `@issuelens help` lists the commands"


class EventWork(Struct, frozen=True):
    name: CommandName | None
    """The work to do, or None if a model must decide."""
    requester: Requester
    comment_id: int | None = None
    ends: Wait | None = None
    """The wait for the reporter, if this is their answer."""
    plain: Command | None = None
    """The command, if it is a plain one."""


class LoopVerdict(Struct, frozen=True):
    action: Literal["triage", "plan", "replan", "triage_and_plan", "none"]
    reason: str


def route(
    trigger: Trigger,
    repository: Repository,
    state: IssueState,
    *,
    by_maintainer: bool,
    wait: Wait | None = None,
    has_model: bool = True,
) -> EventWork:
    """Raises `Refused` with the reason for no action. `by_maintainer` is about the event's comment."""
    issue = state.issue
    if issue.is_pull_request:
        raise Refused("it is a pull request")
    if repository.archived or issue.locked:
        raise Refused("the repository is archived" if repository.archived else "the issue is locked")
    if skipped := state.limits.reason_to_skip(issue):
        raise Refused(skipped)
    if trigger.is_manual:
        return EventWork(None, Requester("event", trigger.actor_login))
    if trigger.is_comment:
        return _route_comment(trigger, state, by_maintainer, wait, has_model)
    if issue.state == "closed":
        raise Refused("the issue is closed")
    if trigger.event_action == "opened":
        if is_triaged(issue, state.timeline, state.identity):
            raise Refused("the issue has been triaged")
        return EventWork("triage", Requester("event", trigger.actor_login, occasion="opened"))
    if trigger.is_edit:
        if not (wait and wait.is_reporter(trigger.actor_login)):
            raise Refused("an edit counts only from a reporter whom the issue waits for")
        _require_news(state)
        occasion = f"edited:{issue.fingerprint}:{wait.labelled_at.timestamp():.0f}"
        return EventWork("triage", Requester("event", trigger.actor_login, occasion=occasion), ends=wait)
    if not (reopenings := state.timeline.events_of("reopened")):
        raise Refused("the issue was never reopened")
    return EventWork(None, Requester("event", trigger.actor_login, occasion=f"reopened:{reopenings[-1].id}"))


def has_plan(state: IssueState) -> bool:
    return any(each.stamp.kind in _PLAN for each in state.ours())


def _route_comment(
    trigger: Trigger, state: IssueState, by_maintainer: bool, wait: Wait | None, has_model: bool
) -> EventWork:
    comment = comment_of(trigger, state)
    if comment is None:
        raise Refused("the comment is not on this issue any more")
    login = comment.author.login
    if comment.author.is_bot or as_ours(comment, state.identity):
        raise Refused("a bot wrote the comment")
    if not (same_name(trigger.actor_login, login) and same_name(trigger.comment_author_login or login, login)):
        raise Refused("the event's actor did not write the comment")
    if not (by_maintainer or same_name(login, state.issue.author.login)):
        raise Refused("the comment is from neither the reporter nor a maintainer")
    if command := _command_of(comment):
        if not by_maintainer:
            raise Refused("only a maintainer can give a command")
        if trigger.is_edit or comment.updated_at > comment.created_at:
            raise Refused("an edited comment carries no command; write a new one")
        return _commanded(command, comment, state)
    if by_maintainer and not trigger.is_edit and (slip := _slip_in(comment, state, has_model)):
        return _commanded(Command("help", refusal=slip), comment, state)
    if state.issue.state == "closed":
        raise Refused("the issue is closed")
    _require_news(state)
    requester = Requester("event", login, occasion=f"comment:{comment.id}:{digest(comment.body)}")
    ends = wait if wait and wait.is_a_reply(comment) else None
    return EventWork("triage" if ends else None, requester, comment.id, ends)


def _command_of(comment: Comment) -> Command | None:
    try:
        return parse_command(comment.body)
    except Refused as refusal:
        return Command("help", refusal=str(refusal))


def _slip_in(comment: Comment, state: IssueState, has_model: bool) -> str | None:
    """What to tell a maintainer whose attempt at a command would otherwise be met with silence."""
    if misspelt := misspelt_command(comment.body):
        word, meant = misspelt
        if not (has_model and word.lower() == meant and meant in _ANSWERED_BY):  # a model acts on "Triage"
            return f"there is no command `{word}`; did you mean `{MENTION}{meant}`? Write it in a new comment"
    # With no model, other words start only a first triage.
    is_unread = not has_model and is_triaged(state.issue, state.timeline, state.identity)
    return _NOT_UNDERSTOOD if is_unread and begins_like_a_command(comment.body) else None


def _require_news(state: IssueState) -> None:
    if state.what_people_said() in {each.stamp.basis for each in state.ours()}:
        raise Refused("nobody has said anything since our last answer")


def _commanded(command: Command, comment: Comment, state: IssueState) -> EventWork:
    ref = state.issue.ref
    if (command.target(ref.repository) or ref).key != ref.key:
        if not command.is_plain:
            raise Refused(_ELSEWHERE)
        command = Command("help", command.guidance, refusal=_ELSEWHERE)
    # By the comment's id alone, which survives a renamed repository.
    posted = {each.stamp.kind for each in state.ours() if each.stamp.command.endswith(f":{comment.id}:{command.name}")}
    if posted and posted >= _ANSWERED_BY.get(command.name, posted):
        raise Refused("the command has been answered")
    marker = f"{ref}:{comment.id}:{command.name}"
    requester = Requester("command", comment.author.login, command.guidance, marker)
    return EventWork(command.name, requester, comment.id, plain=command if command.is_plain else None)


def comment_of(trigger: Trigger, state: IssueState) -> Comment | None:
    return next((each for each in state.timeline.comments if each.id == trigger.comment_id), None)
