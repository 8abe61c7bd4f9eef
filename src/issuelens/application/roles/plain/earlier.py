"""`apply` and `undo`, which act on an earlier run of the issue."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from issuelens.application.concurrency import at_hand
from issuelens.application.context import Context
from issuelens.application.dockets import dockets_of
from issuelens.application.job import Draft
from issuelens.application.reading.snapshot import IssueSnapshot
from issuelens.application.roles.plain.job import REPLY, PlainJob, turned_off
from issuelens.application.roles.triage import TriageJob
from issuelens.application.undo import asking_for
from issuelens.application.writers.issue import IssueEffectWriter
from issuelens.domain.effects import Effect
from issuelens.domain.effects.issue import IssueEffect, OnIssue, PostComment
from issuelens.domain.errors import Refused
from issuelens.domain.inbox.docket import Docket
from issuelens.domain.policy import Config
from issuelens.domain.proposals import ACKNOWLEDGE, UNDO, Proposal, Refusal
from issuelens.domain.refs import IssueRef
from issuelens.ports.store import RunLog

_ISSUE_KINDS = tuple(dict.fromkeys(each.kind for each in get_args(IssueEffect)))
_RUNS_SEARCHED = 100
_ROUNDING = timedelta(seconds=2)
"""GitHub gives a comment's time in whole seconds, and by its own clock."""
_ONLY_TALK = (ACKNOWLEDGE, "command-failure")


class EarlierRun(Struct, frozen=True):
    acts_on: str


@dataclass(frozen=True)
class _OnEarlierRun(PlainJob):
    kinds = _ISSUE_KINDS

    async def _dockets(self, context: Context) -> list[Docket]:
        if context.ports.records:
            await context.ports.records.restore(self.issue)
        return await dockets_on(context.ports.runs, self.issue)

    async def _still_possible(
        self, context: Context, proposal: Proposal, effects: Sequence[IssueEffect], config: Config
    ) -> list[IssueEffect]:
        """The effects that can still be written. The others are refused here, so that the reply can say why."""
        writer = await IssueEffectWriter.open(context.ports, self.issue, proposal, at_hand(config))
        state, possible = writer.state, []
        for effect in (each for each in effects if not each.is_done(state)):
            if why := turned_off(effect, config.limits) or effect.objection(state, context.grant.requester):
                context.decline([Refusal(effect.summary, why)])
            else:
                possible.append(effect)
        return possible


@dataclass(frozen=True)
class ApplyJob(_OnEarlierRun):
    """A run of its own, so that what was shown is checked again under this command's grant."""

    role = "apply"
    previews: Collection[str] = ()
    """The runs that were previewed in this conversation."""

    async def work_out(self, context: Context, snapshot: IssueSnapshot) -> Draft:
        docket = self._last_triage(await self._dockets(context))
        shown = docket.proposal
        if self.comment and docket.run.started_at > self.comment.created_at + _ROUNDING:
            raise Refused("the issue was triaged again after that command; look at the new proposal first.")
        if stale := shown.staleness(self.issue.key, snapshot.state.issue):
            raise Refused(f"issue {stale} `@issuelens retriage` looks at it again.")
        offered = replace(shown, effects=(*shown.effects, *shown.guesses))
        unwritten = {*docket.unwritten, *(each.id for each in shown.guesses)}
        waiting = [each for each in offered.effects if isinstance(each, OnIssue) and each.id in unwritten]
        written = {each.kind for each in shown.effects if docket.standing(each.id) == "written"}
        possible = await self._still_possible(context, offered, waiting, snapshot.policy.config)
        effects = [replace(each, after=None) if each.after in written else each for each in possible]
        if not effects:
            raise Refused(f"{_reasons(context) or 'the last triage left nothing waiting'}.")
        context.sources.update(shown.sources)
        report = EarlierRun(docket.run.id)
        return Draft(answer="", effects=effects, report=report, fingerprints=shown.fingerprints, seen=shown.seen)

    def _last_triage(self, dockets: list[Docket]) -> Docket:
        """The latest triage that could write. A preview counts only if it was shown in this conversation."""
        for docket in dockets:
            is_triage = docket.run.role == TriageJob.role and docket.proposal.grant.kinds
            if is_triage and (docket.run.status != "proposed" or docket.run.id in self.previews):
                return docket
        raise Refused("no triage of this issue is on record; `@issuelens triage` makes one.")


@dataclass(frozen=True)
class UndoLastJob(_OnEarlierRun):
    role = UNDO

    async def work_out(self, context: Context, snapshot: IssueSnapshot) -> Draft:
        dockets = await self._dockets(context)
        undone = {
            report.acts_on
            for each in dockets
            if each.run.role == UNDO and each.run.status == "completed" and each.proposal.grant.kinds
            if (report := each.proposal.report_as(EarlierRun))
        }
        for docket in (each for each in dockets if each.run.role != UNDO and each.run.id not in undone):
            inverses = [inverse for effect, inverse in docket.changes if inverse and not _is_a_reply(effect)]
            if inverses:
                return await self._undoing(context, docket, inverses)
        raise Refused("no change of ours to this issue is on record.")

    async def _undoing(self, context: Context, docket: Docket, inverses: list[Effect]) -> Draft:
        on_issue = [each for each in inverses if isinstance(each, OnIssue) and each.target == self.issue.key]
        if len(on_issue) < len(inverses):
            raise Refused(f"the last run also wrote elsewhere; `issuelens undo {docket.run.id}` reverses all of it.")
        context.grant = replace(context.grant, requester=asking_for(inverses, context.grant.requester))
        reversal = replace(docket.proposal, effects=tuple(on_issue), seen=None)
        effects = await self._still_possible(context, reversal, on_issue, Config(version=1))  # policy has no say
        answer = f"Undoing run {docket.run.id}."
        if not effects:
            answer = f"Nothing was done: {_reasons(context) or 'our last change has been reversed already'}."
        return Draft(answer=answer, effects=effects, report=EarlierRun(docket.run.id))


def _reasons(context: Context) -> str:
    return "; ".join(f"cannot {each.what}, as {each.why}" for each in context.refusals)


async def dockets_on(log: RunLog, issue: IssueRef) -> list[Docket]:
    """Newest first."""
    runs = await log.recent(subject=str(issue), limit=_RUNS_SEARCHED)
    return await dockets_of(log, [run for run in runs if run.role not in _ONLY_TALK])


def _is_a_reply(effect: Effect) -> bool:
    return isinstance(effect, PostComment) and effect.stamp.kind == REPLY
