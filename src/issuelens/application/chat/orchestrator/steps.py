"""Carries out one checked step of a request, by calling the function of its role."""

import secrets
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import msgspec

from issuelens.application.chat.replies import StepResult
from issuelens.application.chat.turn import Turn
from issuelens.application.concurrency import map_at_once
from issuelens.application.exchange import Applied
from issuelens.application.job import Briefing, Streaming
from issuelens.application.roles.acknowledge import acknowledged
from issuelens.application.roles.answer import answer_question
from issuelens.application.roles.attention import log_attention
from issuelens.application.roles.criticals import find_criticals
from issuelens.application.roles.fix import research
from issuelens.application.roles.hands.chat import use_hands
from issuelens.application.roles.notify import send_notification
from issuelens.application.roles.plan import plan_issue
from issuelens.application.roles.team_memory.maintain import update_team_memory
from issuelens.application.roles.toolbox import use_toolbox
from issuelens.application.roles.triage import triage_issue
from issuelens.application.roles.triage.backlog import triage_backlog
from issuelens.domain.chat.conversation import Result
from issuelens.domain.chat.routing import MAX_ISSUES, PREVIEWED, Order, with_fields
from issuelens.domain.errors import IssueLensError, UpstreamFailed
from issuelens.domain.model.attachments import Attachment, EarlierAnswer
from issuelens.domain.refs import IssueRef, parse_issue
from issuelens.domain.team_memory.requests import MemoryRequest, MergedPull

_ISSUES_AT_ONCE = 4


@dataclass(frozen=True)
class StepRunner:
    turn: Turn
    order: Order
    results: Mapping[str, Result]
    """The results so far, by the handle with which the model refers to each, such as `S1`."""
    request_writes: bool
    """Whether any step of this request writes."""
    streaming: Streaming | None = None

    async def perform(self) -> StepResult:
        turn, name = self.turn, self.order.step.job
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
                    run = await self._criticals()
                case "attention":
                    run = await log_attention(turn.lens, self.order.repositories[0], turn.requester, turn.watch)
                case "answer":
                    run = await self._answer()
                case "notify":
                    run = await self._notify()
                case "hands":
                    run = await self._hands()
            return StepResult(name, [run])
        except IssueLensError as error:
            return StepResult(name, error=error)

    @property
    def _earlier(self) -> list[EarlierAnswer]:
        return [self.results[handle].answer for handle in dict.fromkeys(self.order.step.uses)]

    @property
    def _attachments(self) -> list[Attachment]:
        """Files from earlier turns may be private and block publishing, so a writing request must ask for them."""
        turn, step = self.turn, self.order.step
        may_recall = step.recalls or not self.request_writes
        return [*turn.request.attachments, *(turn.recalled if may_recall else ())]

    @property
    def _issues(self) -> list[IssueRef]:
        found = (parse_issue(each) for handle in self.order.scans for each in self.results[handle].listed)
        return list({issue.key: issue for issue in (*self.order.issues, *found)}.values())

    def _briefing(self, streaming: Streaming | None = None) -> Briefing:
        guidance = self.turn.guidance
        return Briefing(guidance=guidance, attachments=self._attachments, earlier=self._earlier, streaming=streaming)

    async def _each_issue(self) -> StepResult:
        """Runs the step on each of its issues. A failure on one does not stop the others."""
        turn, step, issues = self.turn, self.order.step, self._issues
        writes = step.writes
        if preview := step.job in PREVIEWED and (step.preview or turn.asks_for_preview):
            turn, writes = turn.as_if_applied(), writes or PREVIEWED[step.job]

        briefing = self._briefing(self.streaming if len(issues) == 1 and (preview or not writes) else None)
        kinds = with_fields(writes) if step.job == "triage" else writes
        role = plan_issue if step.job == "plan" else triage_issue
        propose = partial(role, kinds=kinds, related=self.order.related, watch=turn.watch, is_preview=preview)

        async def work_on(issue: IssueRef) -> Applied | IssueLensError:
            asked_for = writes and not preview and issue in self.order.issues
            eyes = acknowledged(turn.lens, issue, turn.requester, None, turn.watch) if asked_for else nullcontext()
            try:
                async with eyes:
                    proposal = (await propose(turn.lens, issue, turn.requester, **briefing)).proposal
                return Applied(proposal, () if preview else await turn.lens.apply(proposal, watch=turn.watch))
            except IssueLensError as error:
                return error

        outcomes = dict(zip(issues, await map_at_once(_ISSUES_AT_ONCE, work_on, issues[:MAX_ISSUES]), strict=False))
        failures = {issue: each for issue, each in outcomes.items() if isinstance(each, IssueLensError)}
        remarks = [f"- {issue} failed: {error}" for issue, error in failures.items()] if len(issues) > 1 else []
        if left := issues[MAX_ISSUES:]:
            remarks.append(f"- A step takes {MAX_ISSUES} issues, which left out {', '.join(map(str, left))}.")
        runs = [each for each in outcomes.values() if isinstance(each, Applied)]
        return StepResult(step.job, runs, "\n".join(remarks), next(iter(failures.values()), None), preview=preview)

    async def _apply(self) -> StepResult:
        """Writes what earlier previews showed, or the part that the user asks for. No model is asked again."""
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
        may_write, briefing = "wiki" in order.step.writes, self._briefing()
        done = await update_team_memory(
            turn.lens, request, turn.requester, apply=True, may_write=may_write, watch=turn.watch, **briefing
        )
        settled = msgspec.structs.replace(done.proposal, answer=str(done.report))
        return StepResult("memory", [Applied(settled, done.receipts or ())])

    async def _research(self) -> StepResult:
        """It gets only this turn's text, since a worker's log shows its task to whoever can read the repository."""
        turn, order = self.turn, self.order
        subject = order.issues[0] if order.issues else order.repositories[0]
        found = await research(
            turn.lens, subject, turn.guidance, turn.requester, apply=True, again=True, watch=turn.watch
        )
        remark = f"The worker's run: {found.report.url}" if found.report.url else ""
        return StepResult("research", [found.applied], remark)

    async def _toolbox(self) -> StepResult:
        turn, runs = self.turn, []
        try:
            async for run in use_toolbox(turn.lens, turn.requester, self._earlier, turn.request.call_id, turn.watch):
                runs.append(run)
        except IssueLensError as error:  # the calls that were made before it must still be told
            return StepResult("toolbox", runs, error=error)
        return StepResult("toolbox", runs)

    async def _criticals(self) -> Applied:
        """Guidance costs a scan one more model call, so it is passed on only when it holds criteria."""
        turn, step = self.turn, self.order.step
        scan = partial(find_criticals, turn.lens, self.order.repositories[0], turn.requester, watch=turn.watch)
        guidance = turn.guidance if step.customised else ""
        done = await scan(apply=True, hours=step.hours, choose_labels="label" in step.writes, guidance=guidance)
        return done.applied

    async def _answer(self) -> Applied:
        turn, order, issues = self.turn, self.order, self._issues[:MAX_ISSUES]
        answer = partial(answer_question, turn.lens, turn.requester, watch=turn.watch, **self._briefing(self.streaming))
        return (await answer(repositories=order.repositories, issues=issues, related=order.related)).applied

    async def _hands(self) -> Applied:
        """Gets nothing from earlier turns: that may hold a repository's content, which a fetch could send out."""
        turn = self.turn
        # Without a conversation of its own, a turn would share its notes with strangers.
        notebook = turn.request.conversation or secrets.token_hex()
        briefing = Briefing(guidance=turn.guidance, attachments=turn.request.attachments, streaming=self.streaming)
        return await use_hands(turn.lens, notebook, turn.requester, turn.watch, **briefing)

    async def _notify(self) -> Applied:
        turn, step = self.turn, self.order.step
        notifier = turn.lens.ports.notifier
        only_teams = notifier is not None and "email" not in notifier.channels
        subjects = (self.results[handle].subject.partition("#")[0] for handle in step.uses)
        sent = await send_notification(
            turn.lens,
            step.message if step.uses else f"{step.message}\n\n{turn.quoted}".strip(),
            turn.requester,
            apply=True,
            channel=step.channel or ("teams" if only_teams else "email"),
            recipients=step.recipients,
            repository=next(filter(None, subjects), ""),
            watch=turn.watch,
            earlier=self._earlier,
            guidance=turn.words if step.customised else "",
        )
        return sent.applied
