"""Asks the model one question and gets a typed verdict."""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar

import msgspec

from issuelens.application import agents
from issuelens.application.context import Context
from issuelens.application.job import Job
from issuelens.application.schemas import inline_schema
from issuelens.domain.attachments import Attachment
from issuelens.domain.envelope import Envelope
from issuelens.domain.errors import InvalidInput, InvalidResponse, LimitExceeded
from issuelens.domain.prompts import BYTES_PER_TOKEN, Section, fit, render, size
from issuelens.domain.proposals import Refusal
from issuelens.domain.runs import Gathered, ModelCalled, ModelFailed, ToolFinished, ToolStarted
from issuelens.ports.model import Conversation, Tool

V = TypeVar("V")
EVIDENCE_BYTES = 20_000
_CORRECTIONS = 2


async def ask(
    context: Context,
    job: Job,
    verdict: type[V],
    evidence: Sequence[Section],
    *,
    instructions: str = "",
    prompts: Sequence[str] = (),
    tools: Sequence[Tool] = (),
    check: Callable[[V], Awaitable[str | None]] | None = None,
    evidence_bytes: int = EVIDENCE_BYTES,
) -> V:
    """The model reads `instructions`, a prompt of your own, then the files of `agents/` that `prompts` names.

    An objection from `check` goes back to the model, like a wrong type.
    """
    model = context.ports.model_for(f"The {job.role} role")
    calls_left = context.max_model_calls - context.run.summary.model_calls
    if calls_left <= 0:
        raise LimitExceeded(f"The run used all its {context.max_model_calls} model calls; ask for less at once.")
    submission = _Submission(verdict, check)
    tools = [*(_logged(tool, context) for tool in tools), submission.tool()]
    instructions = "\n\n".join(filter(None, [instructions.strip(), *map(agents.prompt, prompts)]))
    overhead = size(instructions) + len(msgspec.json.encode([(each.description, each.parameters) for each in tools]))
    budget = min(evidence_bytes, max(model.context_tokens * BYTES_PER_TOKEN - overhead, 2000))
    # First, since trimming could cut a secret in two, and a hidden character could disguise the end of a fence.
    sections = fit([_redacted(each, context) for each in (*_request(job), *evidence)], budget)

    def unread(attachment: Attachment) -> None:
        context.note(f"The model cannot take {attachment.name} ({attachment.media_type}), so it was not read.")

    for attachment in job.attachments:
        if not model.accepts(attachment.media_type):
            unread(attachment)
    await context.run.save(Gathered({section.title: size(section.text) for section in sections}))
    await model.converse(
        Conversation(
            role=job.role,
            instructions=instructions,
            prompt=render(sections),
            tools=tools,
            max_calls=calls_left,
            reminder="Give your answer by calling the `submit` tool.",
            on_usage=lambda usage: context.run.record(ModelCalled(usage)),
            on_unknown_tool=lambda name: context.decline([Refusal(f"tool {name[:80]}", "there is no such tool")]),
            attachments=[each for each in job.attachments if model.accepts(each.media_type)],
            on_unread=unread,
            on_failure=lambda status: context.run.record(ModelFailed(status)),
        )
    )
    if not submission.accepted:
        raise InvalidResponse("The model never submitted a valid verdict; use a model that can call tools.")
    return submission.accepted[0]


class _Submission(Generic[V]):
    def __init__(self, verdict: type[V], check: Callable[[V], Awaitable[str | None]] | None) -> None:
        self.accepted: list[V] = []
        self._verdict = verdict
        self._check = check
        self._failures = 0

    def tool(self) -> Tool:
        shape: type = self._verdict
        return Tool("submit", "Gives your answer and ends the work.", inline_schema(shape), self._submit, terminal=True)

    async def _submit(self, arguments: dict[str, Any]) -> Envelope:
        try:
            verdict = msgspec.convert(arguments, self._verdict, strict=False)
            problem = await self._check(verdict) if self._check else None
        except msgspec.ValidationError as error:
            problem = str(error)
        if problem is None:
            self.accepted.append(verdict)
            return Envelope.of("accepted")
        self._failures += 1
        if self._failures > _CORRECTIONS:
            raise InvalidResponse(f"The model's verdict was invalid three times ({problem[:200]}); try another model.")
        return Envelope.failure(InvalidInput(f"{problem} Correct this and submit again."))


def _request(job: Job) -> list[Section]:
    earlier = "\n\n---\n\n".join(answer.text for answer in job.earlier)
    return [Section("The maintainer's request", job.guidance, True, 4), Section("Earlier answers", earlier, weight=4)]


def _redacted(section: Section, context: Context) -> Section:
    return msgspec.structs.replace(section, title=context.redacted(section.title), text=context.redacted(section.text))


def _logged(tool: Tool, context: Context) -> Tool:
    async def call(arguments: dict[str, Any]) -> Envelope:
        call_id = secrets.token_hex(6)
        context.run.record(ToolStarted(call_id, tool.name, context.redacted_values(arguments)))
        envelope = await tool.call(arguments)
        error = envelope.error
        failure = (error.type, error.http_status, context.redacted(error.message)) if error else (None, None, "")
        await context.run.save(ToolFinished(call_id, tool.name, envelope.outcome, *failure))
        return envelope

    return replace(tool, call=call)
