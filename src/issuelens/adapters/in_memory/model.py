"""A model that follows a script."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from issuelens.domain.model.envelope import Envelope
from issuelens.domain.runs import Usage
from issuelens.ports.model import Conversation


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)

    def arguments_for(self, schema: dict[str, Any]) -> dict[str, Any]:
        """An empty `{}` is not accepted as a verdict, so `submit()` with no fields sends its first field as null."""
        if self.arguments or self.tool != "submit":
            return self.arguments
        return dict.fromkeys(list(schema.get("properties", ()))[:1])


ScriptedReply = Call | Callable[[Conversation], Call]


def submit(**verdict: Any) -> Call:
    """With no fields, it is a model that has nothing to say."""
    return Call("submit", verdict)


class ScriptedModel:
    """Each model call takes the next step. When none is left it takes `always`, or stops."""

    def __init__(
        self, *steps: ScriptedReply, always: ScriptedReply | None = None, context_tokens: int = 128_000
    ) -> None:
        self.steps = deque(steps)
        self.always = always
        self.context_tokens = context_tokens
        self.conversations: list[Conversation] = []
        self.results: list[Envelope] = []
        self.calls = 0

    def accepts(self, media_type: str) -> bool:
        return media_type.startswith(("image/", "text/")) or media_type == "application/json"

    def prepare(self) -> None:
        pass

    async def warm(self) -> None:
        pass

    async def converse(self, conversation: Conversation) -> None:
        self.conversations.append(conversation)
        tools = {tool.name: tool for tool in conversation.tools}
        for _ in range(conversation.max_calls):
            step = self.steps.popleft() if self.steps else self.always
            self.calls += 1
            conversation.on_usage(Usage("scripted"))
            if step is None:
                return
            call = step if isinstance(step, Call) else step(conversation)
            if call.tool not in tools:
                conversation.on_unknown_tool(call.tool)
                continue
            tool = tools[call.tool]
            self.results.append(result := await tool.call(call.arguments_for(tool.parameters)))
            if result.success and tool.terminal:
                return
        raise conversation.out_of_calls()
