"""Builds the job and the grant for one checked order, and runs it."""

import asyncio
import secrets
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace

import msgspec

from issuelens.application.chat.replies import StepResult
from issuelens.application.chat.turn import Streaming, Turn
from issuelens.application.concurrency import all_of
from issuelens.application.exchange import Applied
from issuelens.application.job import Job
from issuelens.application.roles.acknowledge import acknowledged
from issuelens.application.roles.answer.job import AnswerJob
from issuelens.application.roles.attention import AttentionJob
from issuelens.application.roles.criticals.job import CriticalsJob, criticals_grant
from issuelens.application.roles.fix import research
from issuelens.application.roles.hands.chat import HandsJob
from issuelens.application.roles.notify.job import NotifyJob
from issuelens.application.roles.plan import PlanJob
from issuelens.application.roles.team_memory.job import MemoryJob, memory_grant
from issuelens.application.roles.team_memory.maintain import maintain
from issuelens.application.roles.toolbox import ToolboxJob, use_toolbox
from issuelens.application.roles.triage import TriageJob
from issuelens.application.roles.triage.backlog import triage_backlog
from issuelens.domain.attachments import Attachment, EarlierAnswer
from issuelens.domain.chat.conversation import Result
from issuelens.domain.chat.routing import MAX_ISSUES, PREVIEWED, Order, with_fields
from issuelens.domain.errors import IssueLensError, UpstreamFailed
from issuelens.domain.grants import Grant
from issuelens.domain.refs import IssueRef, parse_issue
from issuelens.domain.team_memory.requests import MemoryRequest, MergedPull

_ISSUES_AT_ONCE = 4


@dataclass(frozen=True)
class StepRunner:
    turn: Turn
    order: Order
    results: Mapping[str, Result]
    """By handle."""
    request_writes: bool
    """Whether any step of this request writes."""
    streaming: Streaming | None = None

    async def perform(self) -> StepResult:
        name = self.order.step.job
        try:
            match name:
                case "triage" | "duplicates" | "plan":
                    return await self._each_issue()
                case "apply":
                    return await self._apply()
                case "backlog":
                    return await self._backlog()
                case "memory":
                    return await self._memory()
                case "research":
                    return await self._research()
                case "toolbox":
                    return await self._toolbox()
                case "criticals":
                    job, grant = self._criticals()
                case "attention":
                    [repository] = self.order.repositories
                    job, grant = AttentionJob(repository), Grant(self.turn.requester, (repository,))
                case "answer":
                    job, grant = self._answer()
                case "notify":
                    job, grant = self._notify()
                case "hands":
                    # Without a conversation of its own, a turn would share its notes with strangers.
                    notebook = self.turn.request.conversation or secrets.token_hex()
                    # Nothing recalled: it may hold a repository's content, which must not be sent out.
                    job = HandsJob(notebook, guidance=self.turn.guidance, attachments=self.turn.request.attachments)
                    grant = Grant(self.turn.requester, ())
            return StepResult(name, [await self._run(job, grant)])
        except IssueLensError as error:
            return StepResult(name, error=error)

    @property
    def _earlier(self) -> list[EarlierAnswer]:
        return [self.results[handle].answer for handle in dict.fromkeys(self.order.step.uses)]

    @property
    def _attachments(self) -> list[Attachment]:
        """What is recalled may be private, and whatever has seen it cannot be published."""
        turn, step = self.turn, self.order.step
        may_recall = step.recalls or not self.request_writes
        return [*turn.request.attachments, *(turn.recalled if may_recall else ())]

    @property
    def _issues(self) -> list[IssueRef]:
        found = (parse_issue(each) for handle in self.order.scans for each in self.results[handle].listed)
        return list({issue.key: issue for issue in (*self.order.issues, *found)}.values())

    def _briefed(self, job: Job) -> Job:
        return replace(job, guidance=self.turn.guidance, attachments=self._attachments, earlier=self._earlier)

    def _streamed(self, job: Job) -> Job:
        return replace(job, on_answer=self.streaming(job.subject)) if self.streaming else job

    async def _run(self, job: Job, grant: Grant) -> Applied:
        lens, watch = self.turn.lens, self.turn.watch
        proposal = await lens.propose(job if grant.kinds else self._streamed(job), grant, watch=watch)
        return Applied(proposal, await lens.apply(proposal, watch=watch))

    async def _each_issue(self) -> StepResult:
        """One issue's failure does not cut off the writes to another."""
        turn, step, issues = self.turn, self.order.step, self._issues
        slots, writes = asyncio.Semaphore(_ISSUES_AT_ONCE), step.writes
        if preview := step.job in PREVIEWED and (step.preview or turn.asks_for_preview):
            turn, writes = turn.as_if_applied(), writes or PREVIEWED[step.job]

        async def work_on(issue: IssueRef) -> Applied | IssueLensError:
            job = self._briefed((PlanJob if step.job == "plan" else TriageJob)(issue, is_preview=preview))
            job = self._streamed(job) if len(issues) == 1 and (preview or not writes) else job
            kinds = with_fields(writes) if step.job == "triage" else writes
            grant = Grant.on_issue(turn.requester, issue, kinds, self.order.related)
            asked_for = writes and not preview and issue in self.order.issues
            eyes = acknowledged(turn.lens, issue, turn.requester, None, turn.watch) if asked_for else nullcontext()
            try:
                async with slots:
                    async with eyes:
                        proposal = await turn.lens.propose(job, grant, watch=turn.watch)
                    return Applied(proposal, () if preview else await turn.lens.apply(proposal, watch=turn.watch))
            except IssueLensError as error:
                return error

        outcomes = dict(zip(issues, await all_of(map(work_on, issues[:MAX_ISSUES])), strict=False))
        failures = {issue: each for issue, each in outcomes.items() if isinstance(each, IssueLensError)}
        remarks = [f"- {issue} failed: {error}" for issue, error in failures.items()] if len(issues) > 1 else []
        if left := issues[MAX_ISSUES:]:
            remarks.append(f"- A step takes {MAX_ISSUES} issues, which left out {', '.join(map(str, left))}.")
        runs = [each for each in outcomes.values() if isinstance(each, Applied)]
        return StepResult(step.job, runs, "\n".join(remarks), next(iter(failures.values()), None), preview=preview)

    async def _apply(self) -> StepResult:
        """What earlier previews showed, or the part of it that is asked for. No model is asked again."""
        turn, step = self.turn, self.order.step
        kinds, named = turn.requester.allowed(with_fields(step.writes or PREVIEWED["triage"])), self._issues
        runs = []
        for run_id in dict.fromkeys(run for handle in step.uses for run in self.results[handle].previews):
            shown = await turn.lens.stored_proposal(run_id)
            if not named or any(issue.key == shown.subject.lower() for issue in named):
                effects = tuple(effect for effect in shown.effects if effect.kind in kinds)
                proposal = msgspec.structs.replace(shown, effects=effects, answer="", refusals=(), notes=())
                runs.append(Applied(proposal, await turn.lens.apply(proposal, watch=turn.watch)))
        return StepResult("apply", runs, "" if runs else "Nothing was written: that preview was of another issue.")

    async def _backlog(self) -> StepResult:
        turn, order = self.turn, self.order
        result = await triage_backlog(
            turn.lens,
            order.repositories[0],
            turn.requester,
            kinds=with_fields(order.step.writes),
            apply=True,
            related=order.related,
            watch=turn.watch,
        )
        runs = [Applied(each.proposal, each.receipts or ()) for each in result.steps if each.proposal]
        failures = [f"- {each.issue} failed: {each.error}" for each in result.steps if each.error]
        error = UpstreamFailed(result.stopped) if result.interrupted else None
        return StepResult("backlog", runs, "\n".join([result.summary, *failures]), error)

    async def _memory(self) -> StepResult:
        turn, order = self.turn, self.order
        repository = order.issues[0].repository if order.issues else order.repositories[0]
        request = MemoryRequest(repository, tuple(MergedPull(each.number) for each in self._issues))
        job = MemoryJob(request, guidance=turn.guidance, attachments=self._attachments, earlier=self._earlier)
        grant = memory_grant(turn.requester, repository, write="wiki" in order.step.writes)
        maintained = await maintain(turn.lens, job, grant, watch=turn.watch)
        settled = msgspec.structs.replace(maintained.proposal, answer=str(maintained.report))
        return StepResult("memory", [Applied(settled, maintained.receipts or ())])

    async def _research(self) -> StepResult:
        """It gets only this turn's text, since a worker's log shows its task to whoever can read the repository."""
        turn, order = self.turn, self.order
        subject = order.issues[0] if order.issues else order.repositories[0]
        found = await research(
            turn.lens, subject, turn.guidance, turn.requester, apply=True, again=True, watch=turn.watch
        )
        remark = f"The worker's run: {found.report.url}" if found.report.url else ""
        return StepResult("research", [Applied(found.proposal, found.receipts or ())], remark)

    async def _toolbox(self) -> StepResult:
        turn = self.turn
        job, runs = ToolboxJob(earlier=self._earlier, call_id=turn.request.call_id), []
        try:
            async for run in use_toolbox(turn.lens, job, turn.requester, turn.watch):
                runs.append(run)
        except IssueLensError as error:  # the calls that were made before it must still be told
            return StepResult("toolbox", runs, error=error)
        return StepResult("toolbox", runs)

    def _criticals(self) -> tuple[Job, Grant]:
        """Guidance costs a scan one more model call, so it is passed on only when it holds criteria."""
        step, [repository] = self.order.step, self.order.repositories
        job = CriticalsJob(repository, guidance=self.turn.guidance if step.customised else "", hours=step.hours)
        return job, criticals_grant(self.turn.requester, repository, label="label" in step.writes)

    def _answer(self) -> tuple[Job, Grant]:
        order, issues = self.order, self._issues[:MAX_ISSUES]
        readable = dict.fromkeys([*(each.repository for each in issues), *order.repositories, *order.related])
        return self._briefed(AnswerJob(order.repositories, issues)), Grant(self.turn.requester, tuple(readable))

    def _notify(self) -> tuple[Job, Grant]:
        turn, step = self.turn, self.order.step
        notifier = turn.lens.ports.notifier
        only_teams = notifier is not None and "email" not in notifier.channels
        subjects = (self.results[handle].subject.partition("#")[0] for handle in step.uses)
        job = NotifyJob(
            channel=step.channel or ("teams" if only_teams else "email"),
            recipients=step.recipients,
            repository=next(filter(None, subjects), ""),
            message=step.message if step.uses else f"{step.message}\n\n{turn.quoted}".strip(),
            earlier=self._earlier,
            guidance=turn.words if step.customised else "",
        )
        return job, job.grant(turn.requester, turn.lens.options.recipients)
