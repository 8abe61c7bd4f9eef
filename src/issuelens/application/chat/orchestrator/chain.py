"""Runs the steps of one request in order, and stops at the first that fails."""

from dataclasses import replace
from typing import get_args

import msgspec

from issuelens.application.chat.orchestrator.job import RouteJob
from issuelens.application.chat.orchestrator.steps import StepRunner
from issuelens.application.chat.replies import StepResult, reply_text, unread, without_steps
from issuelens.application.chat.turn import Turn
from issuelens.application.exchange import Reply
from issuelens.application.roles.fix.job import fix_enabled
from issuelens.application.roles.hands.chat import hands_enabled
from issuelens.domain.chat.commands import COMMANDS_HELP
from issuelens.domain.chat.routing import JobName, Order, Routing, authorise, handles, routing_without_model
from issuelens.domain.errors import Refused
from issuelens.domain.grants import Grant

_READ_ATTACHMENTS: set[JobName] = {"triage", "duplicates", "plan", "memory", "answer", "hands"}


async def orchestrate(turn: Turn) -> Reply:
    lens, state = turn.lens, turn.request.state
    turn = turn.continued()
    routing = await _route(turn) if lens.ports.model else routing_without_model(turn.words, turn.scope)
    if routing is None:
        text = f"No model is set up, so I understand only commands, and “What needs my attention?”\n\n{COMMANDS_HELP}"
        return Reply(text, state=state.after(turn.words))
    try:
        orders = authorise(routing, turn.scope, state, _offered(turn))
    except Refused as refusal:
        text = without_steps(f"Nothing was done: {refusal}.", json_only=routing.json_only)
        return Reply(text, state=state.after(turn.words))
    if not orders:
        question = routing.question.strip()
        said = question or "\n\n".join(filter(None, [routing.reply, _unread(turn)]))
        text = without_steps(said, json_only=routing.json_only)
        had_files = bool(turn.request.attachments)
        return Reply(text, state=state.after(turn.words, question=question, quoted=turn.quoted, had_files=had_files))
    return await _run(replace(turn, limits=routing.limits), orders, routing)


async def _route(turn: Turn) -> Routing:
    job = RouteJob(
        guidance=turn.words,
        scope=turn.scope,
        state=turn.request.state,
        offered=_offered(turn),
        attachment_count=len(turn.request.attachments),
        can_recall=bool(turn.recalled),
        streaming=turn.streaming_after([], RouteJob.role),
    )
    proposal = await turn.lens.propose(job, Grant(turn.requester, ()), watch=turn.watch)
    return msgspec.convert(proposal.report, Routing)


def _unread(turn: Turn) -> str:
    return unread(turn.request.attachments, "no step here takes attachments")


def _offered(turn: Turn) -> list[JobName]:
    ports, is_chat = turn.lens.ports, turn.request.channel == "chat"
    available = {
        "toolbox": is_chat and ports.toolbox,
        "hands": is_chat and hands_enabled(ports),
        "research": is_chat and any(fix_enabled(ports, name) for name in turn.scope.readable),
    }
    return [name for name in get_args(JobName) if available.get(name, True)]


def _reshaped(steps: list[StepResult], last: Order) -> list[StepResult]:
    """Marks the results that a final answer reformats, so that the reply lists only their writes."""
    uses = last.step.uses if last.step.job == "answer" and last.step.customised else ()
    return [replace(step, reshaped=f"S{number}" in uses) for number, step in enumerate(steps, 1)]


async def _run(turn: Turn, orders: list[Order], routing: Routing) -> Reply:
    state = turn.request.state
    results = dict(zip(handles(state), state.results, strict=True))
    steps: list[StepResult] = []
    fresh = []
    writes = any(order.step.writes or order.step.preview for order in orders)
    for number, order in enumerate(orders, 1):
        is_last = number == len(orders) and not routing.json_only
        heard = turn.streaming_after(_reshaped(steps, order), order.step.job) if is_last else None
        steps.append(step := await StepRunner(turn, order, results, writes, heard).perform())
        results[f"S{number}"] = result = turn.result_of(step)
        fresh += [result] if step.runs else []
        if step.error:
            break
    runs, error = [run for step in steps for run in step.runs], steps[-1].error
    if error and not runs:
        raise error
    targets = [str(name) for order in orders for name in (*order.repositories, *order.issues)]
    if not any(order.step.job in _READ_ATTACHMENTS for order in orders):
        steps.append(StepResult("attachments", remark=_unread(turn)))
    elif not error:
        steps = _reshaped(steps, orders[-1])
    if left_out := routing.left_out.strip():
        steps.append(StepResult("the rest", remark=f"Not done, since IssueLens cannot: {left_out}"))
    text = reply_text(steps, turn.lens.options, json_only=routing.json_only)
    return Reply(text, runs, state.after(turn.words, fresh, targets), error)
