"""From a user's request to calls of the operator's tools."""

from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from issuelens.application.asking import ask
from issuelens.application.context import Context
from issuelens.application.exchange import Applied
from issuelens.application.job import Draft, Job
from issuelens.application.lens import IssueLens
from issuelens.application.run import Watcher
from issuelens.application.writers.toolbox import required
from issuelens.domain.effects.toolbox import ANY_TOOL, EARLIER, CallTool
from issuelens.domain.grants import Grant, Requester, sending_grant
from issuelens.domain.model.attachments import UNKNOWN_ORIGIN, EarlierAnswer
from issuelens.domain.prompts import Section
from issuelens.ports.toolbox import ToolboxTool

_MAX_CALLS = 5
_MAX_ROUNDS = 4
_NOT_SHOWN = "It succeeded. Its result is not shown, since it could repeat the earlier result."
_CATALOGUE_BYTES = 60_000


class Call(Struct, frozen=True):
    tool: str
    arguments: dict[str, Any] = {}


class ToolboxVerdict(Struct, frozen=True):
    calls: Annotated[tuple[Call, ...], Meta(max_length=_MAX_CALLS)] = ()
    then: Annotated[tuple[str, ...], Meta(description="Every tool to call once you have read these results.")] = ()
    answer: Annotated[str, Meta(description="For the user, when there is no call to make.")] = ""


class ToolboxReport(Struct, frozen=True, omit_defaults=True):
    then: tuple[str, ...] = ()
    """The tools of the next round."""


@dataclass(frozen=True, kw_only=True)
class ToolboxJob(Job):
    """One round of calls. Its model never reads an issue, so none can talk it into a call.

    The first round reads only the user's words and the list of tools, and names the tools of every later round. So a
    tool's result can supply an argument, but cannot bring in another tool.
    """

    role = "toolbox"
    call_id: str = ""
    made: Sequence[tuple[CallTool, str]] = ()
    """The calls of earlier rounds, each with its result."""
    foreseen: Sequence[str] = ()
    is_last_round: bool = False

    def grant(self, requester: Requester, operator_recipients: Iterable[str] = ()) -> Grant:
        return sending_grant(requester, "toolbox", ANY_TOOL, operator_recipients)

    async def draft(self, context: Context) -> Draft:
        context.sources.add(UNKNOWN_ORIGIN)
        listed = await required(context.ports.toolbox).tools(self.call_id)
        tools = {tool.name: tool for tool in listed if not _reaches_github(tool)}
        if self.made:
            tools = {name: tool for name, tool in tools.items() if name in self.foreseen}
        elif left_out := len(listed) - len(tools):
            context.note(f"The toolbox's GitHub tools are never used: {left_out} left out.")
        if not tools:
            return Draft(answer="The toolbox has no tool that IssueLens may use.")

        async def check(verdict: ToolboxVerdict) -> str | None:
            if unknown := [
                name for name in (*(call.tool for call in verdict.calls), *verdict.then) if name not in tools
            ]:
                return f"There is no tool {unknown[0]}."
            made = [Call(call.tool, call.arguments) for call, _ in self.made]
            return next((f"That call of {it.tool} has been made." for it in verdict.calls if it in made), None)

        earlier = "\n\n".join(answer.text for answer in self.earlier)
        sections = [
            Section("Earlier result", earlier and f"There is one. Write {EARLIER} where its text belongs.", True),
            Section("Tools", "\n".join(msgspec.json.encode(tool).decode() for tool in tools.values())),
            *(_result_section(number, *each) for number, each in enumerate(self.made, 1)),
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
        if effects and verdict.then and self.is_last_round:
            context.note(
                f"A request has {_MAX_ROUNDS} rounds of toolbox calls, and more were wanted; ask for the rest."
            )
        return Draft(answer=answer, effects=effects, report=ToolboxReport(verdict.then))


async def use_toolbox(
    lens: IssueLens, requester: Requester, earlier: Sequence[EarlierAnswer], call_id: str, watch: Watcher | None = None
) -> AsyncIterator[Applied]:
    """Each round, once it has been applied. A call that is refused, held or fails is the end."""
    job = ToolboxJob(earlier=earlier, call_id=call_id)
    grant = job.grant(requester, lens.options.recipients)
    for number in range(1, _MAX_ROUNDS + 1):
        proposal = await lens.propose(replace(job, is_last_round=number == _MAX_ROUNDS), grant, watch=watch)
        receipts = await lens.apply(proposal, watch=watch)
        if job.made and not (receipts or proposal.refusals):  # or the reply would end in "Nothing was written"
            proposal = msgspec.structs.replace(proposal, grant=Grant(requester, ()))
        yield Applied(proposal, receipts)
        if proposal.refusals or {each.outcome for each in receipts} != {"completed"}:
            return
        pairs = zip(proposal.effects, receipts, strict=True)
        made = [(call, receipt.result["text"]) for call, receipt in pairs if isinstance(call, CallTool)]
        then = (proposal.report_as(ToolboxReport) or ToolboxReport()).then
        job = replace(job, made=[*job.made, *made], foreseen=job.foreseen or then)
        if not (then or set(job.foreseen) - {call.tool for call, _ in job.made}):
            return


def _result_section(number: int, call: CallTool, result: str) -> Section:
    made = msgspec.json.encode(Call(call.tool, call.arguments)).decode()
    return Section(f"Call {number}, and its result", f"{made}\n{_NOT_SHOWN if call.earlier else result}")


def _reaches_github(tool: ToolboxTool) -> bool:
    """Such a tool would get round every rule on writes."""
    takes_repository = {"owner", "repo"} <= set(tool.parameters.get("properties", ()))
    return takes_repository or "github" in f"{tool.name} {tool.description}".lower()
