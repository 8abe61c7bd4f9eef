"""The rules for writing to an issue. Roles use them to propose; the executor asks again before each write."""

import re
from datetime import datetime, timedelta

from msgspec import Struct

from issuelens.domain.effects.issue import (
    AddLabel,
    Assign,
    EditComment,
    IssueEffect,
    PostComment,
    React,
    RemoveLabel,
    RetractComment,
    Unassign,
)
from issuelens.domain.grants import Requester
from issuelens.domain.policy import Limits
from issuelens.domain.refs import has_name, matches_any, same_name
from issuelens.domain.stamps import OurComment, our_comments, stamped, text_digest
from issuelens.domain.text.digests import digest
from issuelens.domain.text.intent import asks_for_label
from issuelens.domain.tracker.issues import EventKind, Issue, Label, Timeline, User

MAX_COMMENT_CHARACTERS = 65_536
_GATES_AUTOMATION = re.compile(
    r"(?<![a-z])(?:auto)?(?:approv(?:e|ed|al)|lgtm|(?:safe|ok).to.test|merge|deploy)(?![a-z])", re.IGNORECASE
)
CLOCK_SKEW = timedelta(minutes=1)
"""How far our clock and GitHub's may differ."""


class IssueState(Struct, frozen=True):
    """An issue and all that bears on writing to it."""

    issue: Issue
    timeline: Timeline
    labels: tuple[Label, ...]
    limits: Limits
    identity: User | None
    rejected: frozenset[tuple[str, str]] = frozenset()
    """What maintainers rejected in review, as the scorecard's kinds and names."""

    def ours(self, kind: str | None = None) -> list[OurComment]:
        return our_comments(self.timeline, self.identity, kind)

    def what_people_said(self) -> str:
        """A digest that changes only when a person adds or edits something."""
        ours = {each.comment.id for each in self.ours()}
        said = (each.body for each in self.timeline.comments if each.id not in ours and not each.author.is_bot)
        return digest(self.issue.title, self.issue.body, *said)

    def is_us(self, user: User) -> bool:
        return self.identity is not None and same_name(user.login, self.identity.login)

    def label_named(self, name: str) -> str | None:
        return next((label.name for label in self.labels if same_name(label.name, name)), None)

    def label_was_asked_for(self, name: str, requester: Requester) -> bool:
        return asks_for_label(requester.words, name, (label.name for label in self.labels))

    def comment_to_change(self, effect: EditComment | RetractComment) -> OurComment | None:
        if isinstance(effect, RetractComment) and effect.comment_id is None:
            return next((each for each in reversed(self.ours()) if each.stamp.digest == effect.digest), None)
        return next((each for each in self.ours() if each.comment.id == effect.comment_id), None)


def already_true(effect: IssueEffect, state: IssueState) -> bool:
    match effect:
        case AddLabel() | RemoveLabel():
            return has_name(state.issue.labels, effect.label) == isinstance(effect, AddLabel)
        case Assign() | Unassign():
            return has_name(state.issue.assignees, effect.login) == isinstance(effect, Assign)
        case PostComment() | EditComment():
            return any(_says_the_same(each, effect) for each in state.ours(effect.stamp.kind))
        case RetractComment():
            ours = state.comment_to_change(effect)
            return ours is None or (ours.stamp.undone and ours.stamp.digest != effect.digest)
        case _:
            return False  # GitHub takes a repeated reaction as none, so it is never read first


def objection(effect: IssueEffect, state: IssueState, requester: Requester) -> str | None:
    match effect:
        case RemoveLabel():
            return _changed_since(state, "labeled", "unlabeled", effect.label, effect.added_at)
        case Unassign():
            return _changed_since(state, "assigned", "unassigned", effect.login, effect.added_at)
        case RetractComment():
            ours = state.comment_to_change(effect)
            if ours and ours.edited_by_person:
                return "a person has edited that comment since"
            return (
                "a later run has updated it; undo that first" if ours and ours.stamp.digest != effect.digest else None
            )
        case _ if skipped := state.limits.reason_to_skip(state.issue):
            return skipped
        case AddLabel():
            return _label_objection(effect.label, state, requester)
        case Assign():
            return _assignee_objection(effect.login, state, requester)
        case React():
            return None
        case _:
            return _comment_objection(effect, state)


def _label_objection(label: str, state: IssueState, requester: Requester) -> str | None:
    if state.label_named(label) is None:
        return "the repository has no such label"
    if matches_any(state.limits.never_label, label):
        return "policy never applies that label"
    if state.label_was_asked_for(label, requester):
        return None
    if gates_automation(label):
        return f'that label can start automation, so a maintainer must say "add {label}"'
    if ("label", label.casefold()) in state.rejected:
        return "a maintainer rejected it for this issue before"
    return "it was removed from this issue before" if state.timeline.events_of("unlabeled", label) else None


def gates_automation(label: str) -> bool:
    return bool(_GATES_AUTOMATION.search(label))


def _assignee_objection(login: str, state: IssueState, requester: Requester) -> str | None:
    if state.limits.bars_assignee(login):
        return "policy never assigns them"
    if state.timeline.events_of("unassigned", login) and not requester.asked_to_assign(login):
        return "they were unassigned from this issue before"
    if ("owner", login.casefold()) in state.rejected and not requester.asked_to_assign(login):
        return "a maintainer rejected them for this issue before"
    return None


def _comment_objection(effect: PostComment | EditComment, state: IssueState) -> str | None:
    if len(stamped(effect.text, effect.stamp)) > MAX_COMMENT_CHARACTERS:
        return f"it is longer than GitHub's {MAX_COMMENT_CHARACTERS:,} characters"
    if isinstance(effect, EditComment) and not ((ours := state.comment_to_change(effect)) and ours.is_ours_to_edit):
        return "a person has edited, rejected or deleted that comment"
    return None


def _says_the_same(ours: OurComment, effect: PostComment | EditComment) -> bool:
    """Two racing runs word one reply differently, so what it answers counts as well as its text."""
    old, new = ours.stamp, effect.stamp
    if isinstance(effect, EditComment):
        return ours.comment.id == effect.comment_id and old.digest == text_digest(effect.text)
    if new.command:
        return same_name(old.command, new.command)
    same_occasion = bool(new.basis) and old.basis == new.basis and set(new.originals) <= set(old.originals)
    return same_occasion or old.digest == text_digest(effect.text)


def _changed_since(
    state: IssueState, added: EventKind, removed: EventKind, subject: str, added_at: datetime | None
) -> str | None:
    additions, removals = state.timeline.events_of(added, subject), state.timeline.events_of(removed, subject)
    # With a personal token a maintainer shares our login, so only a removal in between gives their change away.
    put_back = added_at is not None and any(event.at >= added_at - CLOCK_SKEW for event in removals)
    by_another = bool(additions) and not state.is_us(additions[-1].actor)
    return "a person has changed it since" if put_back or by_another else None
