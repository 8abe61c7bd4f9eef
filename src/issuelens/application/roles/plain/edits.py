"""The commands that spell out their own writes, such as `label bug`."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import ClassVar

from msgspec.structs import replace

from issuelens.application.concurrency import all_of
from issuelens.application.context import Context
from issuelens.application.job import Draft
from issuelens.application.reading.edits import edited_by_reporter
from issuelens.application.reading.issue import read_issue
from issuelens.application.reading.snapshot import IssueSnapshot
from issuelens.application.roles.plain.job import PlainJob, turned_off
from issuelens.domain.effects.issue import (
    AddLabel,
    Assign,
    CloseIssue,
    IssueEffect,
    RemoveLabel,
    SetType,
    StartWaiting,
    Unassign,
    closing_with_comment,
)
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.errors import NotFound, Refused
from issuelens.domain.follow_up.waiting import wait_in
from issuelens.domain.refs import IssueRef, has_name, issues_named_in, same_name
from issuelens.domain.sweep.findings import NO_ANSWER, THANKS
from issuelens.domain.tracker.fields import TYPE
from issuelens.domain.tracker.issues import EventKind

_MAX_NAMES = 20
_REVERSED_BY: dict[str, EventKind] = {
    "label": "unlabeled",
    "unlabel": "labeled",
    "assign": "unassigned",
    "unassign": "assigned",
    "close": "reopened",
}


@dataclass(frozen=True)
class EditJob(PlainJob):
    is_tried_again = True
    names: Sequence[str] = ()
    usage: ClassVar[str] = ""
    """An example, for when the names are missing. Empty if the command takes none."""

    async def effects(self, context: Context, snapshot: IssueSnapshot) -> Sequence[IssueEffect]:
        raise NotImplementedError

    async def work_out(self, context: Context, snapshot: IssueSnapshot) -> Draft:
        if self.usage and not self.names:
            raise Refused(f"write it as `@issuelens {self.usage}`.")
        if self.kinds in (("assign",), ("unassign",)) and has_name(self.names, "me"):
            raise Refused("your login is not known here, so write it out.")
        if len(self.names) > _MAX_NAMES:
            raise Refused(f"a command takes at most {_MAX_NAMES} names.")
        if "close" in self.kinds and self.comment and self.comment.author.is_robot:
            raise Refused("only a person can have an issue closed, and that account is named like a program's.")
        state, effects = snapshot.state, await self.effects(context, snapshot)
        for effect in effects:
            if not effect.is_done(state) and (why := self._objection(effect, context, state)):
                raise Refused(f"cannot {effect.summary}, as {why}.")
        return Draft(answer="", effects=effects)

    def _objection(self, effect: IssueEffect, context: Context, state: IssueState) -> str | None:
        if effect.kind != "comment" and (why := turned_off(effect, state.limits)):  # closing needs no comment
            return why
        return self._overruled(effect, state) or effect.objection(state, context.grant.requester)

    def _overruled(self, effect: IssueEffect, state: IssueState) -> str | None:
        """Objects if a person did the opposite after the command was written, which may be days ago."""
        if self.comment is None or effect.kind not in _REVERSED_BY:
            return None
        name = getattr(effect, "label", "") or getattr(effect, "login", "")
        for event in state.timeline.events_of(_REVERSED_BY[effect.kind], name):
            if event.at > self.comment.created_at and not state.is_us(event.actor):
                return f"{event.actor.login} has decided otherwise since"
        return None


@dataclass(frozen=True)
class LabelJob(EditJob):
    kinds = ("label",)
    usage = 'label bug "good first issue"'

    async def effects(self, context: Context, snapshot: IssueSnapshot) -> Sequence[IssueEffect]:
        labels = [each.name for each in snapshot.state.labels]
        return [AddLabel(self.issue, name) for name in spelt_as_in(labels, self.names, "label")]


@dataclass(frozen=True)
class UnlabelJob(EditJob):
    kinds = ("unlabel",)
    usage = "unlabel bug"

    async def effects(self, context: Context, snapshot: IssueSnapshot) -> Sequence[IssueEffect]:
        labels = [*snapshot.state.issue.labels, *(each.name for each in snapshot.state.labels)]
        return [RemoveLabel(self.issue, name) for name in spelt_as_in(labels, self.names, "label")]


@dataclass(frozen=True)
class AssignJob(EditJob):
    kinds = ("assign",)
    usage = "assign LOGIN"

    async def effects(self, context: Context, snapshot: IssueSnapshot) -> Sequence[IssueEffect]:
        can = await all_of(context.tracker.is_assignable(self.issue.repository, login) for login in self.names)
        if outsiders := [login for login, assignable in zip(self.names, can, strict=True) if not assignable]:
            raise Refused(f"{_shown(outsiders)} cannot be assigned in this repository.")
        return [Assign(self.issue, login) for login in self.names]


@dataclass(frozen=True)
class UnassignJob(EditJob):
    kinds = ("unassign",)
    usage = "unassign LOGIN"

    async def effects(self, context: Context, snapshot: IssueSnapshot) -> Sequence[IssueEffect]:
        logins = spelt_as_in(snapshot.state.issue.assignees, self.names, "assignee")
        return [Unassign(self.issue, login) for login in logins]


@dataclass(frozen=True)
class TypeJob(EditJob):
    kinds = ("type",)
    usage = "type Bug"

    async def open(self, context: Context) -> IssueSnapshot:
        snapshot = await super().open(context)
        fields = await context.tracker.fields(self.issue.repository)
        return dataclasses.replace(snapshot, state=replace(snapshot.state, fields=fields))

    async def effects(self, context: Context, snapshot: IssueSnapshot) -> Sequence[IssueEffect]:
        if not (types := snapshot.state.field_named(TYPE)):
            raise Refused("this repository has no issue types.")
        [name] = spelt_as_in((each.name for each in types.options), [" ".join(self.names)], "type")
        return [SetType(self.issue, name, replaces=snapshot.state.option_of(TYPE))]


@dataclass(frozen=True)
class NeedsInfoJob(EditJob):
    kinds = ("label",)

    async def effects(self, context: Context, snapshot: IssueSnapshot) -> Sequence[IssueEffect]:
        if not (label := snapshot.policy.config.follow_up.label):
            raise Refused("policy names no label for issues that wait; set `follow_up.label` in `issuelens.yml`.")
        return [StartWaiting(self.issue, snapshot.state.label_named(label) or label)]


@dataclass(frozen=True)
class CloseJob(EditJob):
    """Approves the closing that ends a wait. In Actions there is no inbox in which to do that."""

    kinds = ("close", "comment")

    async def effects(self, context: Context, snapshot: IssueSnapshot) -> Sequence[IssueEffect]:
        if (wait := wait_in(snapshot.state, snapshot.policy.config.follow_up)) is None:
            raise Refused("`close` is for an open issue that has policy's `follow_up.label`; close others by hand.")
        if wait.answered_at or await edited_by_reporter(context.tracker, snapshot.state.issue, wait.labelled_at):
            raise Refused("the reporter has answered; read that, and close it by hand if you still want to.")
        close = CloseIssue(self.issue, "not_planned")
        return closing_with_comment(close, f"{THANKS} {NO_ANSWER}", command=self.command)


@dataclass(frozen=True)
class DuplicateJob(EditJob):
    kinds = ("close", "comment")
    usage = "duplicate #7"

    async def effects(self, context: Context, snapshot: IssueSnapshot) -> Sequence[IssueEffect]:
        home = snapshot.state.issue.repository
        originals = issues_named_in(" ".join(self.names), home)
        if len(originals) != 1 or not has_name([home, self.issue.repository], originals[0].repository):
            raise Refused("name one issue of this repository as the original.")
        number = originals[0].number
        try:
            original = await read_issue(context.tracker, IssueRef(home, number))
        except NotFound:
            raise Refused(f"this repository has no issue `#{number}`.") from None
        close = CloseIssue(self.issue, "duplicate", original=number)
        if why := close.objection_to_original(original):
            raise Refused(f"issue {why}.")
        text = f"A maintainer found that this is the same problem as #{number}. Please follow that issue for news."
        return closing_with_comment(close, text, command=self.command)


def spelt_as_in(known: Iterable[str], names: Sequence[str], what: str) -> list[str]:
    """The names as the repository spells them. Raises `Refused`, with the nearest match, for an unknown one."""
    spellings = {each.casefold(): each for each in known}
    unknown = [name for name in names if name.casefold() not in spellings]
    if not unknown:
        return [spellings[name.casefold()] for name in names]
    whole = " ".join(names)
    if whole.casefold() in spellings:
        raise Refused(f'a name with spaces needs quotes, as in `"{spellings[whole.casefold()]}"`.')
    hints = []
    for name in unknown:
        near = get_close_matches(name.casefold(), spellings, 1, 0.5)
        near = near or [each for each in spellings if any(same_name(name, part) for part in each.split())][:1]
        hints.append(f"there is no {what} {_shown([name])}" + "".join(f" (nearest: `{spellings[it]}`)" for it in near))
    raise Refused(f"{'; '.join(hints)}.")


def _shown(names: Iterable[str]) -> str:
    return ", ".join(f"`{name[:60].replace('`', '')}`" for name in names)
