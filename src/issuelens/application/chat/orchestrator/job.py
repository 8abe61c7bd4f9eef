"""Asks the model which jobs a request calls for."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from issuelens.application.asking import ask
from issuelens.application.context import Context
from issuelens.application.job import Draft, Job
from issuelens.domain.chat.conversation import ConversationState
from issuelens.domain.chat.routing import MAX_ISSUES, JobName, Routing, authorise, handles
from issuelens.domain.chat.scope import Scope
from issuelens.domain.clock import now
from issuelens.domain.errors import InvalidInput, Refused
from issuelens.domain.prompts import Section
from issuelens.domain.proposals import Refusal


def _direct_reply(fields: Mapping[str, object]) -> object:
    return None if fields.get("steps") or fields.get("json_only") else fields.get("question") or fields.get("reply")


@dataclass(frozen=True, kw_only=True)
class RouteJob(Job):
    """Its `guidance` is the user's own words. It is given no attachments, no earlier answers and no tools."""

    role = "orchestrator"
    scope: Scope
    state: ConversationState
    offered: Collection[JobName]
    attachment_count: int = 0
    can_recall: bool = False

    async def draft(self, context: Context) -> Draft:
        async def check(routing: Routing) -> str | None:
            try:
                authorise(routing, self.scope, self.state, self.offered)
            except InvalidInput as slip:
                return str(slip)
            except Refused as refusal:
                context.decline([Refusal("the steps", str(refusal))])
            return None

        routing = await ask(
            context, self, Routing, self._sections(), prompts=("orchestrator",), check=check, answer_in=_direct_reply
        )
        steps = ", ".join(f"{step.job} {' '.join(step.targets)}".strip() for step in routing.steps)
        return Draft(answer=steps or routing.question or routing.reply, report=routing)

    def _sections(self) -> list[Section]:
        state = self.state
        results = (
            f"{handle}: {result.job} {result.subject}"
            + (", a preview" if result.previews else "")
            + (f"; found {', '.join(result.listed[:MAX_ISSUES])}" if result.listed else "")
            for handle, result in zip(handles(state), state.results, strict=True)
        )
        facts = [
            f"Time: {now():%A %Y-%m-%d %H:%M} UTC",
            f"Jobs available: {', '.join(self.offered)}",
            f"Attachments: {self.attachment_count}",
            f"Files or messages from earlier turns: {'some' if self.can_recall else 'none'}",
            f"Repositories known: {', '.join(self.scope.readable) or 'none'}",
            f"Last discussed: {', '.join(state.targets) or 'nothing'}",
        ]
        return [
            Section("Facts", "\n".join(facts), True),
            Section("Earlier results", "\n".join(results), True),
            Section("Their earlier requests, newest first", "\n---\n".join(reversed(state.turns)), True),
            Section("Your question, which the request's last part answers", state.question, True),
        ]
