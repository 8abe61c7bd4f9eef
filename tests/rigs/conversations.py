"""A small conversation for testing models, which records what happens in it."""

from issuelens.domain.errors import InvalidInput
from issuelens.domain.model.envelope import Envelope
from issuelens.ports.model import Conversation, Tool

_ANYTHING = {"type": "object"}


class Talk:
    """Has a read tool, `look`, and `submit`, which turns down `wrong=True`."""

    def __init__(self, prompt="Triage this.", *, max_calls=6, look=None, attachments=()):
        self.calls, self.usage, self.unknown, self.unread = [], [], [], []
        self.conversation = Conversation(
            role="triage",
            instructions="You triage issues.",
            prompt=prompt,
            tools=[
                Tool("look", "Reads.", _ANYTHING, look or self._look),
                Tool("submit", "Answers.", _ANYTHING, self._submit, terminal=True),
            ],
            max_calls=max_calls,
            reminder="Call submit.",
            on_usage=self.usage.append,
            on_unknown_tool=self.unknown.append,
            attachments=attachments,
            on_unread=self.unread.append,
        )

    async def held_with(self, model):
        await model.converse(self.conversation)
        return self

    async def _look(self, arguments):
        self.calls.append(("look", arguments))
        return Envelope.of("x" * arguments.get("bytes", 1))

    async def _submit(self, arguments):
        self.calls.append(("submit", arguments))
        return Envelope.failure(InvalidInput("That is wrong.")) if arguments.get("wrong") else Envelope.of("accepted")
