"""Hands in a conversation: an empty workspace, and no way to GitHub."""

from dataclasses import dataclass, replace
from typing import Unpack

from msgspec import Struct

from issuelens.application.asking import ask
from issuelens.application.concurrency import all_of
from issuelens.application.context import Context
from issuelens.application.exchange import Applied
from issuelens.application.job import Briefing, Draft, Job
from issuelens.application.lens import IssueLens
from issuelens.application.ports import Ports
from issuelens.application.roles.hands.clis import CliProxy
from issuelens.application.roles.hands.hosted import NetworkTools
from issuelens.application.roles.hands.sandboxed import WorkspaceTools
from issuelens.application.roles.hands.toolkit import Toolkit
from issuelens.application.run import Watcher
from issuelens.domain.errors import Refused
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.model.attachments import UNKNOWN_ORIGIN
from issuelens.domain.prompts import Section
from issuelens.domain.text.digests import digest

_TURNS_KEPT = 20


class Answer(Struct, frozen=True):
    answer: str


def hands_enabled(ports: Ports) -> bool:
    return ports.workshop is not None and ports.workshop.operator.hands_in_chat


@dataclass(frozen=True)
class HandsJob(Job):
    role = "hands"
    effort = 2
    conversation: str

    @property
    def subject(self) -> str:
        return f"#{digest(self.conversation)}"

    async def draft(self, context: Context) -> Draft:
        if not hands_enabled(context.ports):
            raise Refused("Hands are off in chat; the operator turns them on with `hands-in-chat`.")
        context.sources.add(UNKNOWN_ORIGIN)
        coding, log = context.ports.require_coding(), context.ports.runs
        operator = coding.operator
        turns = await log.recent(subject=self.subject, limit=_TURNS_KEPT)
        past = [event for events in await all_of(log.events(each.id) for each in reversed(turns)) for event in events]
        async with coding.sandbox.workspace() as workspace:
            network = NetworkTools(coding, False)
            clis = await CliProxy(context, network).clis_in(workspace)
            hands = [*WorkspaceTools(workspace, operator, operator.tools.edit, clis=clis).hands(), *network.hands()]
            toolkit = Toolkit(context, hands, operator.sandbox.output_kb * 1024, past)
            notes = [Section("Your notes, newest first", toolkit.notes)]
            # Earlier answers may hold a repository's content, which a fetch could carry away.
            alone = replace(self, earlier=())
            verdict = await ask(
                context,
                alone,
                Answer,
                notes,
                prompts=["hands"],
                tools=toolkit.tools(),
                answer_in=lambda it: it.get("answer"),
            )
        return Draft(answer=verdict.answer)


async def use_hands(
    lens: IssueLens, conversation: str, requester: Requester, watch: Watcher | None, **briefing: Unpack[Briefing]
) -> Applied:
    return Applied(await lens.propose(HandsJob(conversation, **briefing), Grant(requester, ()), watch=watch))
