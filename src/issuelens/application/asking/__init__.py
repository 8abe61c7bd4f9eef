"""Asks the model one question and gets a typed verdict."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import msgspec

from issuelens.application.asking import agents
from issuelens.application.asking.streaming import AnswerSoFar, VerdictReader
from issuelens.application.asking.submission import REMINDER, Check, Submission
from issuelens.application.context import Context
from issuelens.application.job import Job
from issuelens.domain.errors import LimitExceeded
from issuelens.domain.model.attachments import Attachment
from issuelens.domain.model.envelope import Envelope
from issuelens.domain.model.verdicts import Names
from issuelens.domain.prompts import BYTES_PER_TOKEN, Section, fit, render, size
from issuelens.domain.proposals import Refusal
from issuelens.domain.runs import Gathered, ModelCalled, ModelFailed, ToolFinished, ToolStarted
from issuelens.ports.model import Conversation, Tool

V = TypeVar("V")
EVIDENCE_BYTES = 20_000
_LEAST_EVIDENCE_BYTES = 1500
_LEAST_ROOM_BYTES = 2500
_NO_TOOLS = "The model cannot call tools, so it answered from the gathered evidence alone."


async def ask(
    context: Context,
    job: Job,
    verdict: type[V],
    evidence: Sequence[Section],
    *,
    instructions: str = "",
    prompts: Sequence[str] = (),
    tools: Sequence[Tool] = (),
    check: Check[V] | None = None,
    names: Mapping[str, Names] | None = None,
    evidence_bytes: int = EVIDENCE_BYTES,
    answer_in: AnswerSoFar | None = None,
) -> V:
    """The model reads `instructions`, a prompt of your own, then the files of `agents/` that `prompts` names.

    An objection from `check` goes back to the model, like a wrong type. `names` lists the values that a field such as
    `labels.name` can have, for the providers that can hold a model to them. With `answer_in`, the answer streams to the
    job's listener.
    """
    model = context.ports.model_for(f"The {job.role} role")
    calls_left = context.max_model_calls - context.run.summary.model_calls
    if calls_left <= 0:
        raise LimitExceeded(f"The run used all its {context.max_model_calls} model calls; ask for less at once.")
    submission = Submission(verdict, check)
    reads = [_logged(tool, context) for tool in tools]
    instructions = "\n\n".join(filter(None, [instructions.strip(), *map(agents.prompt, prompts)]))
    schemas = msgspec.json.encode([(each.description, each.parameters) for each in (*reads, submission.tool())])
    room = max(model.context_tokens * BYTES_PER_TOKEN - size(instructions) - len(schemas), _LEAST_ROOM_BYTES)
    # Redact before trimming, which could cut a secret in two. This also drops characters that could hide a fence.
    sections = [_redacted(each, context) for each in (*_request(job), *evidence)]
    sections = fit(sections, _budget(sections, evidence_bytes, room))

    def unread(attachment: Attachment) -> None:
        context.note(f"The model cannot take {attachment.name} ({attachment.media_type}), so it was not read.")

    for attachment in job.attachments:
        if not model.accepts(attachment.media_type):
            unread(attachment)
    await context.run.save(Gathered({section.title: size(section.text) for section in sections}))
    listener = job.streaming(job.subject) if job.streaming else None
    reader = VerdictReader(answer_in, listener, context.options.secrets) if answer_in and listener else None
    await model.converse(
        Conversation(
            role=job.role,
            instructions=instructions,
            prompt=render(sections),
            tools=[*reads, submission.tool(names)],
            max_calls=calls_left,
            reminder=REMINDER,
            on_usage=lambda usage: context.run.record(ModelCalled(usage)),
            on_unknown_tool=lambda name: context.decline([Refusal(f"tool {name[:80]}", "there is no such tool")]),
            attachments=[each for each in job.attachments if model.accepts(each.media_type)],
            on_unread=unread,
            on_failure=lambda status: context.run.record(ModelFailed(status)),
            on_without_tools=lambda: context.note(_NO_TOOLS) if reads else None,
            on_partial=reader.read if reader else None,
        )
    )
    return submission.verdict()


def _budget(sections: Sequence[Section], usual: int, room: int) -> int:
    """The prompt's size limit. It grows with long instructions, so that they do not crowd out the evidence."""
    whole = [each for each in sections if each.whole and each.text.strip()]
    needed = size(render(whole))
    if needed + _LEAST_EVIDENCE_BYTES > room:
        parts = ", ".join(f"{each.title} ({size(each.text):,} bytes)" for each in whole)
        raise LimitExceeded(
            f"The model's context has room for {room - _LEAST_EVIDENCE_BYTES:,} bytes of instructions, and these "
            f"cannot fit whole: {parts}; shorten them, or raise ISSUELENS_MODEL_CONTEXT_TOKENS."
        )
    return min(max(usual, needed + usual * 9 // 10), room)


def _request(job: Job) -> list[Section]:
    earlier = "\n\n---\n\n".join(answer.text for answer in job.earlier)
    request = Section("The maintainer's request", job.guidance, trusted=True, whole=True)
    return [request, Section("Earlier answers", earlier, weight=4)]


def _redacted(section: Section, context: Context) -> Section:
    return msgspec.structs.replace(section, title=context.redacted(section.title), text=context.redacted(section.text))


def _logged(tool: Tool, context: Context) -> Tool:
    async def call(arguments: dict[str, Any]) -> Envelope:
        needed = tool.parameters.get("required", ())  # models send null for an argument that they mean to leave out
        arguments = {name: value for name, value in arguments.items() if value is not None or name in needed}
        call_id = secrets.token_hex(6)
        context.run.record(ToolStarted(call_id, tool.name, context.redacted_values(arguments)))
        envelope = await tool.call(arguments)
        error = envelope.error
        failure = (error.type, error.http_status, context.redacted(error.message)) if error else (None, None, "")
        await context.run.save(ToolFinished(call_id, tool.name, envelope.outcome, *failure))
        return envelope

    return replace(tool, call=call)
