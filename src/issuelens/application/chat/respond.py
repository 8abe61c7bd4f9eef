"""The one way in for every transport: an event, a merge, a command, or a request in words."""

import asyncio
from dataclasses import replace

import msgspec

from issuelens.application.chat.orchestrator.chain import orchestrate
from issuelens.application.chat.replies import StepResult, reply_text, unread
from issuelens.application.chat.turn import Turn
from issuelens.application.commands import finish, propose_command
from issuelens.application.events.issue_loop.deciding import decide, plan_after
from issuelens.application.exchange import Applied, Reply, Request
from issuelens.application.lens import IssueLens
from issuelens.application.roles.plain import propose_plain
from issuelens.application.roles.team_memory.maintain import answer_workflow
from issuelens.application.run import Watcher
from issuelens.domain.chat.commands import COMMANDS_HELP, TAKE_NAMES, Command, command_in
from issuelens.domain.errors import InvalidInput, IssueLensError, LimitExceeded, Refused
from issuelens.domain.events.trigger import Trigger
from issuelens.domain.events.workflow_input import WorkflowMetadata, read_labelled
from issuelens.domain.grants import Requester
from issuelens.domain.model.attachments import UNKNOWN_ORIGIN
from issuelens.domain.prompts import size
from issuelens.domain.refs import IssueRef, has_name, same_name
from issuelens.domain.team_memory.requests import request_from_metadata
from issuelens.domain.text.addresses import addresses_in

__all__ = ["MAX_TEXT_BYTES", "Applied", "Reply", "Request", "Trigger", "checked_text", "respond"]

MAX_TEXT_BYTES = 256 * 1024
_GREETING = (
    "Hello! I triage GitHub issues, find duplicates, plan work and answer questions about a repository. "
    "Try `@issuelens triage owner/repo#123`, or `@issuelens help` for the commands."
)


async def respond(lens: IssueLens, request: Request, *, watch: Watcher | None = None) -> Reply:
    """Raises `IssueLensError` when it failed with nothing done. A refusal is an ordinary reply."""
    checked_text(request.text)
    is_chat = request.channel == "chat"
    # Markdown is parsed in a thread, since a text near the limit can take a tenth of a second.
    content = request.text if is_chat else await asyncio.to_thread(read_labelled, request.text)
    match request.event or content:
        case Trigger() as trigger:
            return replace(await _on_event(lens, trigger, watch), state=request.state)
        case WorkflowMetadata(metadata):
            return await _on_merge(lens, metadata, request.user, watch)
        case text:
            if not (text.strip() or request.attachments):
                if is_chat:
                    return Reply(_GREETING, state=request.state)
                raise InvalidInput("The request is empty; say what you want done.")
            turn = await asyncio.to_thread(Turn.of, lens, replace(request, text=text), watch)
    try:
        if is_chat and (command := command_in(turn.words)) and not _leaves_the_choice(command, lens):
            return await run_command(turn, command)
    except Refused as refusal:
        return Reply(_no_action(str(refusal)), state=turn.request.state.after(turn.words))
    return await orchestrate(turn)


def _leaves_the_choice(command: Command, lens: IssueLens) -> bool:
    """`@issuelens label owner/repo#1` names no label, and so asks the model to choose."""
    return command.name in TAKE_NAMES and not command.names and lens.ports.model is not None


def checked_text(text: str) -> str:
    """Raises if the text is too long. A streaming transport calls this first, while it can still send an error."""
    if len(text) > MAX_TEXT_BYTES or size(text) > MAX_TEXT_BYTES:
        raise LimitExceeded(f"The text is longer than {MAX_TEXT_BYTES // 1024} KiB; send long material as attachments.")
    return text


async def _on_event(lens: IssueLens, trigger: Trigger, watch: Watcher | None) -> Reply:
    decision = await decide(lens, trigger, watch=watch)
    if decision.proposal is None:
        return Reply(_no_action(decision.reason))
    done = await finish(lens, decision.proposal, watch=watch)
    steps = [StepResult(decision.proposal.role, [done])]
    try:
        if plan := await plan_after(lens, done, watch=watch):
            steps.append(StepResult(plan.role, [await finish(lens, plan, watch=watch)]))
    except IssueLensError as error:
        steps.append(StepResult("plan", error=error))
    return Reply(reply_text(steps, lens.options), [run for step in steps for run in step.runs], error=steps[-1].error)


async def _on_merge(lens: IssueLens, metadata: dict[str, object], user: str, watch: Watcher | None) -> Reply:
    requester = Requester("event", str(metadata.get("actor_login") or user)[:100])
    result, runs = await answer_workflow(lens, request_from_metadata(metadata), requester, watch=watch)
    return Reply(msgspec.json.encode(result).decode(), runs)


def _no_action(reason: str) -> str:
    return f"No action: {reason.rstrip('.')}."


async def run_command(turn: Turn, command: Command) -> Reply:
    """Runs a command given in chat, on the issue that the user names or was just discussing."""
    lens, state = turn.lens, turn.request.state
    if command.name == "help":
        return Reply(COMMANDS_HELP, state=state.after(turn.words))
    issue = command.target_in_chat(state.targets, turn.scope.readable)
    if issue is None:
        given = " ".join([command.name, *(f'"{each}"' if " " in each else each for each in command.names)])
        text = f"Which issue? Put it after the command: `@issuelens {given} owner/repo#123`."
        return Reply(text, state=state.after(turn.words))
    beside = replace(turn, words=command.guidance)
    if command.is_plain:
        return await _run_plain(turn, command, issue, beside.requester)
    preview = command.name not in ("go", "duplicates") and beside.asks_for_preview
    beside = beside.as_if_applied() if preview else beside
    # A command publishes its result, so it gets no earlier answer that might hold private material.
    earlier = [each.answer for each in state.results if same_name(each.subject, str(issue))]
    earlier = [answer for answer in earlier if UNKNOWN_ORIGIN not in answer.sources]
    proposal = await propose_command(
        lens,
        command.name,
        issue,
        beside.requester,
        guidance=beside.guidance,
        attachments=turn.request.attachments,
        earlier=earlier[-1:],
        watch=turn.watch,
        is_preview=preview,
        streaming=turn.streaming_after([], command.name) if preview else None,
    )
    remark = "" if lens.ports.model else unread(turn.request.attachments, "there is no model")
    if turn.request.earlier_attachments and has_name(state.targets, str(issue)):
        remark += "\n\nFiles from earlier turns were not read, since they may be private; attach them to the command."
    if addresses_in(command.guidance):
        remark += "\n\nA command sends no message; to have this sent, ask in your own words."
    run = Applied(proposal) if preview else await finish(lens, proposal, watch=turn.watch)
    done = StepResult(proposal.role, [run], remark, preview=preview)
    text = reply_text([done], lens.options)
    return Reply(text, done.runs, state.after(turn.words, [turn.result_of(done)], [str(issue)]))


async def _run_plain(turn: Turn, command: Command, issue: IssueRef, requester: Requester) -> Reply:
    lens, state = turn.lens, turn.request.state
    previews = [run for result in state.results for run in result.previews]
    proposal = await propose_plain(lens, command, issue, requester, previews=previews, watch=turn.watch)
    done = StepResult(proposal.role, [await finish(lens, proposal, watch=turn.watch)])
    return Reply(reply_text([done], lens.options), done.runs, state.after(turn.words, targets=[str(issue)]))
