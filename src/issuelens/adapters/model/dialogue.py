"""The rules that both model clients follow: the limit on calls, running tools, and taking an answer from text."""

import json
import re
from typing import Any, Literal

import msgspec

from issuelens.adapters.model.providers import Provider
from issuelens.domain.errors import Forbidden, InvalidInput, InvalidResponse, LimitExceeded, NotFound
from issuelens.domain.model.envelope import Envelope
from issuelens.domain.model.verdicts import is_answer
from issuelens.domain.runs import Usage
from issuelens.domain.text.reasoning import without_reasoning
from issuelens.ports.model import Conversation

Ending = Literal["finished", "cut", "filtered", "refused", "garbled"]
"""A `garbled` reply held a tool call that the server could not parse."""
LAST_CALL = "Your next reply is your last. Give your answer now, from what you have."
_CUT = "Your reply was cut off at the limit on its length, and was not used. Answer again, much more briefly."
_FENCED = re.compile(
    r"^```\w*+\s*+(\{(?:(?!^```).)*?\})\s*^```|<tool_call>\s*+(\{(?:(?!<tool_call>).)*?\})\s*+</tool_call>", re.S | re.M
)
# A call that the server left in the text, in the model's own markup: submit({…}), <function=submit>{…}</function>.
_WRAPPED = re.compile(r"[^{\s]*+\s?\[?(\{.*\})[^}\s]*+", re.S)
_NOT_JSON = "The arguments are not a whole JSON object; send them again."
_MAX_GARBLED = 3
_MAX_REPAIRED_CHARS = 100_000


class Dialogue:
    def __init__(self, conversation: Conversation, provider: Provider) -> None:
        self.conversation = conversation
        self.calls_left = conversation.max_calls
        self.finished = False
        """Whether a terminal tool has succeeded."""
        self.terminal = next((tool for tool in conversation.tools if tool.terminal), None)
        self._provider = provider
        self._tools = {tool.name: tool for tool in conversation.tools}
        self._cuts = self._garbled = 0

    def heard(self, usage: Usage, ending: Ending = "finished") -> None:
        """Counts one model call. Half an answer could read like a whole one, so a reply that was cut is never used."""
        self.calls_left -= 1
        self.conversation.on_usage(usage)
        if ending == "filtered":
            raise self._provider.filtered()
        if ending == "refused":
            raise Forbidden("The model refused to answer; handle this by hand, or try another model.")
        self._cuts += ending == "cut"
        if ending == "cut" and (self._cuts > 1 or self.calls_left <= 0):
            cap = "max_output_tokens" if self._provider.wire == "responses" else "max_tokens"
            remedy = f"raise `{cap}` in ISSUELENS_MODEL_OPTIONS, or " if self._provider.kind != "copilot" else ""
            raise LimitExceeded(f"The model's reply was cut off at its limit on length; {remedy}try another model.")

    def hearing(self, tool: str, so_far: str) -> None:
        """Takes a tool call as it streams in, or the reply's text if `tool` is empty. Only the answer is passed on."""
        is_the_answer = self.terminal and tool in (self.terminal.name, "")
        if is_the_answer and self.conversation.on_partial:
            self.conversation.on_partial(so_far)

    def require_call(self) -> None:
        if self.calls_left <= 0:
            raise self.conversation.out_of_calls()

    def warned(self, message: str) -> str:
        """The message that starts the next call, with a warning if no call can follow that one."""
        return f"{message}\n\n{LAST_CALL}" if self.calls_left == 1 else message

    def knows(self, tool: str) -> bool:
        if tool not in self._tools:
            self.conversation.on_unknown_tool(tool)
        return tool in self._tools

    async def run(self, name: str, arguments: dict[str, Any] | None) -> str:
        """The result for the model. `arguments` is None if they were not JSON."""
        bare = re.split(r"[.:]", name.partition("<|")[0])[-1]  # functions.submit, or submit<|channel|>commentary
        name = bare if bare in self._tools and name not in self._tools else name
        if not self.knows(name):
            envelope = Envelope.failure(NotFound(f"That tool does not exist; there are {', '.join(self._tools)}."))
        elif arguments is None:
            envelope = Envelope.failure(InvalidInput(self._objection_to_garbling()))
        else:
            self._garbled = 0
            envelope = await self._tools[name].call(arguments)
            self.finished = envelope.success and self._tools[name].terminal
        return msgspec.json.encode(envelope).decode()

    async def objection_to(self, text: str, ending: Ending) -> str | None:
        """Handles a reply that called no tool, and returns what to tell the model.

        A JSON answer in its text counts as a call of the terminal tool. Returns None if there is no such answer.
        """
        if ending == "cut":
            return _CUT
        if ending == "garbled":
            return self._objection_to_garbling()
        if self.terminal and (answer := _answer_in(text)) is not None and is_answer(answer, self.terminal.parameters):
            return await self.run(self.terminal.name, answer)
        return None

    def _objection_to_garbling(self) -> str:
        self._garbled += 1
        if self._garbled >= _MAX_GARBLED:
            raise InvalidResponse("Three of the model's tool calls in a row were not valid JSON; try another model.")
        return _NOT_JSON

    def give_up(self, last_text: str) -> None:
        if not without_reasoning(last_text).strip():
            raise InvalidResponse(f"{self._provider.title} sent only empty replies; check {self._provider.place}.")


def parsed(text: str, *, mend: bool = True) -> dict[str, Any] | None:
    """A JSON object, with slips such as a trailing comma mended. One that does not end is not guessed at."""
    text = re.sub(r"\A```\w*|```\Z", "", text.strip()).strip() or "{}"
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        if not (mend and text.endswith("}")) or len(text) > _MAX_REPAIRED_CHARS:
            return None
        import json_repair  # slow to import, and seldom needed

        try:
            value = json_repair.loads(text, skip_json_loads=True)
            json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            return None
    if isinstance(value, list) and len(value) == 1:
        [value] = value
    if isinstance(value, str) and value.lstrip().startswith("{"):  # encoded twice
        return parsed(value)
    return value if isinstance(value, dict) else None


def _answer_in(text: str) -> dict[str, Any] | None:
    """The one object that stands on its own. JSON inside a sentence may be a quotation from the issue."""
    text = text.strip()
    if not text.startswith("{"):
        text = without_reasoning(text).strip()
    if not text.startswith("{") and (fenced := _FENCED.findall(text)):
        return parsed("".join(fenced[0])) if len(fenced) == 1 else None
    start = re.search(r"(?:^|:[ \t]*+)(?=\{)", text, re.M)
    found = start and re.match(r"(\{.*\})[ \t]*+$", text[start.end() :], re.S | re.M)
    found = found or _WRAPPED.fullmatch(text)
    return parsed(found[1]) if found else None
