"""Which of the labels, types and assignees that automation set were a maintainer's decision."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec.structs import replace

from issuelens.domain.chat.commands import parse_command
from issuelens.domain.errors import Refused
from issuelens.domain.history.mirror import Mark, Thread
from issuelens.domain.refs import has_name, same_name
from issuelens.domain.tracker.fields import field_and_option, is_option
from issuelens.domain.tracker.suggestions import Action, Suggested

_COMMAND_TAKES = timedelta(minutes=15)
"""The longest that a command and its write are taken to lie apart."""
_ACTIONS: dict[str, tuple[Action, ...]] = {
    "label": ("add_label",),
    "type": ("set_type", "add_field"),
    "assign": ("add_assignee",),
}


def automated_marks(thread: Thread, since: datetime | None) -> list[Mark]:
    return [
        each
        for each in thread.marks
        if each.standing == "automation" and each.kind in ("label", "assignee") and not each.removed
        if since is None or each.at >= since
    ]


def was_approved(mark: Mark, suggestions: Iterable[Suggested]) -> bool:
    command, name = _as_command(mark)
    approved = (each.change for each in suggestions if each.state == "approved")
    return has_name((each.name for each in approved if each.action in _ACTIONS[command]), name)


def was_commanded(mark: Mark, thread: Thread, our_login: str) -> bool:
    """Whether a maintainer's command led to this mark: one that names it, or an `apply` that was the latest command."""
    kind, name = _as_command(mark)
    is_last = True
    for remark in reversed(thread.remarks):
        if remark.by_maintainer and timedelta() <= mark.at - remark.created_at <= _COMMAND_TAKES:
            with suppress(Refused):
                if command := parse_command(remark.text):
                    names_it = command.name == kind and has_name(command.names_for(remark.author.login), name)
                    if names_it or (is_last and command.name == "apply" and same_name(mark.actor, our_login)):
                        return True
                    is_last = False
    return False


def as_a_persons(mark: Mark) -> Mark:
    """The mark as a maintainer's. It is dated a second later, so that it wins when GitHub's event is synced again."""
    return replace(mark, standing="maintainer", at=mark.at + timedelta(seconds=1))


def _as_command(mark: Mark) -> tuple[str, str]:
    """The plain command that would set it, and the name that it would give."""
    if mark.kind == "assignee":
        return "assign", mark.subject
    return ("type", field_and_option(mark.subject)[1]) if is_option(mark.subject) else ("label", mark.subject)
