"""Does the work in the Actions runner itself, when no `agent-url` is given."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from issuelens.adapters.github.artifacts import GitHubArtifacts
from issuelens.application.chat.respond import Request, respond
from issuelens.application.events.issue_loop.deciding import unanswered_commands
from issuelens.application.history import sync_repository
from issuelens.application.lens import IssueLens
from issuelens.application.roles.attention import find_attention, send_digest
from issuelens.application.roles.follow_up import follow_up
from issuelens.domain.attention.report import attention_markdown
from issuelens.domain.effects import Effect
from issuelens.domain.effects.messages import Channel
from issuelens.domain.errors import IssueLensError
from issuelens.domain.events.caps import CapReached
from issuelens.domain.events.trigger import Trigger
from issuelens.domain.grants import Requester
from issuelens.domain.proposals import ACKNOWLEDGE
from issuelens.domain.requester import UNATTENDED
from issuelens.domain.runs import Event, Intended, Progressed, Proposed, RunSummary, Started, ToolStarted
from issuelens.domain.triage.report import SimilarEntry, TriageReport
from issuelens.entrypoints.action import workflow as runner
from issuelens.entrypoints.action.console import Console
from issuelens.entrypoints.action.inputs import Inputs
from issuelens.entrypoints.action.outcome import ActionOutcome
from issuelens.entrypoints.action.privacy import hide_if_private
from issuelens.entrypoints.action.records import RECORD_FILE, ArtifactRecords, artifact_name, write_record
from issuelens.entrypoints.action.work import ActionRequest
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.settings import load_settings
from issuelens.entrypoints.wiring.store import make_runner_allowances

_HOW_TO_DECIDE = "To approve, comment `@issuelens close` on it. To keep it open, take the label off"


async def work_here(
    work: ActionRequest,
    inputs: Inputs,
    workflow: runner.Workflow,
    environment: Mapping[str, str],
    home: Path,
    console: Console,
) -> ActionOutcome:
    own = {"ISSUELENS_HOME": str(home), "GH_TOKEN": inputs.github_token}
    served = {"ISSUELENS_REPOSITORIES": environment.get("ISSUELENS_REPOSITORIES") or workflow.repository}
    settings = load_settings(environment={**environment, **own, **served})
    console.secrets += settings.secrets
    container = Container(settings=settings)
    async with container.cleanup():
        by_hand = _is_by_hand(inputs, workflow)
        options = replace(container.options(), confined=True, without_inbox=True, started_by_maintainer=by_hand)
        allowances = None if by_hand else make_runner_allowances(settings, container.tracker())
        ports = container.ports()
        records = ArtifactRecords(GitHubArtifacts(container.github_client(), workflow.repository), workflow, ports.runs)
        lens = IssueLens(replace(ports, allowances=allowances, records=records), options, container.watchers())
        if inputs.request_type in ("sync", "attention"):
            repository = await lens.ports.tracker.repository(workflow.repository)
            status = await sync_repository(lens.ports, repository, progress=console.activity)
            if inputs.request_type == "sync":
                return ActionOutcome(status.summary)
            return await _attention(lens, repository.name, Requester("user", workflow.actor), inputs.digest)
        if inputs.request_type == "follow-up":
            return await _follow_up(lens, workflow.repository, console)
        if not work.trigger:
            return await _answer(lens, workflow.repository, [Request(work.text, workflow.actor)], console)
        requests = [Request(event=each) for each in await _with_unanswered(lens, work.trigger)]
        outcome = await _answer(lens, workflow.repository, requests, console)
        issue, file = work.trigger.issue, home.parent / RECORD_FILE
        # Held changes are recorded for `@issuelens apply` only if the summary shows them to a maintainer.
        if await write_record(ports.runs, issue, file, with_held=console.summary_mode == "full"):
            console.output({"record": file, "record-name": artifact_name(issue)})
        return outcome


async def _attention(lens: IssueLens, repository: str, requester: Requester, digest: Channel | None) -> ActionOutcome:
    report = await find_attention(lens, repository, requester)
    sent = await send_digest(lens, report, requester, channel=digest, apply=True) if digest else None
    unsent = [each.message for each in (sent and sent.receipts) or () if each.outcome != "completed"]
    return ActionOutcome(
        attention_markdown(report), errors=[f"The digest may not have been sent: {why}" for why in unsent]
    )


async def _follow_up(lens: IssueLens, repository: str, console: Console) -> ActionOutcome:
    """A runner has no inbox, so the summary is where a closing is proposed."""
    result = await follow_up(lens, repository, UNATTENDED, apply=True, watch=partial(_show, console))
    lines, errors = [], list(result.errors)
    for step in result.steps:
        errors += [each.message for each in step.receipts if each.failed]
        pairs = list(zip(step.proposal.effects, step.receipts, strict=True))
        written = ", ".join(effect.summary for effect, receipt in pairs if receipt.changed) or "nothing written"
        if any(effect.kind == "close" for effect, _ in pairs):
            written = f"**closing is proposed.** {step.proposal.answer} {_HOW_TO_DECIDE}"
        lines.append(f"- {step.proposal.subject}: {written}.")
    return ActionOutcome("\n\n".join([result.summary, "\n".join(lines)]).strip(), errors=errors)


def _is_by_hand(inputs: Inputs, workflow: runner.Workflow) -> bool:
    """Whether a maintainer started this run, which counts as approval.

    GitHub lets only writers dispatch a workflow, but a dispatch by a bot or by another workflow does not count.
    """
    sender = workflow.event(runner.Event).sender
    return workflow.is_manual and sender.type == "User" and not inputs.source_run_id


async def _with_unanswered(lens: IssueLens, trigger: Trigger) -> list[Trigger]:
    """The trigger, and any commands on its issue that have no answer yet.

    GitHub keeps only one waiting run in a concurrency group, so the runs for those commands may have been dropped.
    """
    commands = await unanswered_commands(lens, trigger.issue)
    return commands if any(each.comment_id == trigger.comment_id for each in commands) else [*commands, trigger]


async def _answer(lens: IssueLens, home: str, requests: Sequence[Request], console: Console) -> ActionOutcome:
    answers, errors = [], []
    held: dict[str, Effect] = {}
    closest: dict[str, SimilarEntry] = {}
    for request in requests:
        try:
            reply = await respond(lens, request, watch=partial(_show, console))
        except CapReached as cap:
            answers.append(f"No action. {cap}")
            console.agent_text(answers[-1])
            continue
        except IssueLensError as error:
            errors.append(str(error))
            answers.append(f"**It failed.** {error}")
            continue
        await hide_if_private(reply.sources, home, lens.ports.tracker, console)
        errors += [str(reply.error)] if reply.error else []
        errors += [receipt.message for run in reply.runs for receipt in run.receipts if receipt.failed]
        pairs = (pair for run in reply.runs for pair in zip(run.proposal.effects, run.receipts, strict=False))
        held |= {effect.id: effect for effect, receipt in pairs if receipt.cause == "held"}
        reports = [report for run in reply.runs if (report := run.proposal.report_as(TriageReport))]
        closest |= {each.issue: each for report in reports for each in report.similar}
        stopped = [capability for report in reports for capability in report.stopped]
        errors += [f"The {each} policy is invalid; `issuelens config check` says why." for each in stopped]
        if not stopped and any(run.proposal.incomplete and run.proposal.role == "triage" for run in reply.runs):
            errors.append("The model failed, so triage used history alone; the job's summary says why.")
        answers.append(reply.text)
        console.agent_text(answers[-1])
    return ActionOutcome("\n\n---\n\n".join(answers), list(held.values()), errors, list(closest.values()))


def _show(console: Console, run: RunSummary, event: Event) -> None:
    if run.role == ACKNOWLEDGE:  # the eyes reaction is not worth lines of its own
        return
    match event:
        case Started():
            console.activity(f"{run.role} started")
        case Proposed():
            console.activity(f"{run.role} completed")
        case ToolStarted(tool=tool):
            console.activity(f"calls {tool}")
        case Intended():
            console.activity(f"{run.role} writes")
        case Progressed(message=message):
            console.agent_text(message)
