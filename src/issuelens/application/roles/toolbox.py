"""From a user's request to calls of the operator's tools."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from issuelens.application.asking import ask
from issuelens.application.context import Context
from issuelens.application.job import Draft, Job
from issuelens.application.writers.toolbox import required
from issuelens.domain.attachments import UNKNOWN_ORIGIN
from issuelens.domain.effects.toolbox import ANY_TOOL, EARLIER, CallTool
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.notify.grant import sending_grant
from issuelens.domain.prompts import Section
from issuelens.ports.toolbox import ToolboxTool

_MAX_CALLS = 5
_CATALOGUE_BYTES = 60_000


class Call(Struct, frozen=True):
    tool: str
    arguments: dict[str, Any] = {}


class ToolboxVerdict(Struct, frozen=True):
    calls: Annotated[tuple[Call, ...], Meta(max_length=_MAX_CALLS)] = ()
    answer: Annotated[str, Meta(description="For the user, when there is no call to make.")] = ""


@dataclass(frozen=True, kw_only=True)
class ToolboxJob(Job):
    """Its model reads only the user's words and the list of tools, so no issue can talk it into a call."""

    role = "toolbox"
    call_id: str = ""

    @property
    def subject(self) -> str:
        return ""

    def grant(self, requester: Requester, operator_recipients: Iterable[str] = ()) -> Grant:
        return sending_grant(requester, "toolbox", ANY_TOOL, operator_recipients)

    async def draft(self, context: Context) -> Draft:
        context.sources.add(UNKNOWN_ORIGIN)
        listed = await required(context.ports.toolbox).tools(self.call_id)
        tools = {tool.name: tool for tool in listed if not _reaches_github(tool)}
        if left_out := len(listed) - len(tools):
            context.note(f"The toolbox's GitHub tools are never used: {left_out} left out.")
        if not tools:
            return Draft(answer="The toolbox has no tool that IssueLens may use.")

        async def check(verdict: ToolboxVerdict) -> str | None:
            return next((f"There is no tool {call.tool}." for call in verdict.calls if call.tool not in tools), None)

        earlier = "\n\n".join(answer.text for answer in self.earlier)
        sections = [
            Section("Earlier result", earlier and f"There is one. Write {EARLIER} where its text belongs.", True),
            Section("Tools", "\n".join(msgspec.json.encode(tool).decode() for tool in tools.values())),
        ]
        words = replace(self, guidance=context.grant.requester.words, earlier=(), attachments=())
        verdict = await ask(
            context, words, ToolboxVerdict, sections, prompts=["toolbox"], check=check, evidence_bytes=_CATALOGUE_BYTES
        )
        effects = [
            CallTool(call.tool, call.arguments, earlier if EARLIER in str(call.arguments) else "", self.call_id)
            for call in verdict.calls
        ]
        chosen = ", ".join(f"`{effect.tool}`" for effect in effects)
        answer = f"From the toolbox: {chosen}." if effects else verdict.answer or "No tool in the toolbox does that."
        return Draft(answer=answer, effects=effects)


def _reaches_github(tool: ToolboxTool) -> bool:
    """Such a tool would get round every rule on writes."""
    takes_repository = {"owner", "repo"} <= set(tool.parameters.get("properties", ()))
    return takes_repository or "github" in f"{tool.name} {tool.description}".lower()
