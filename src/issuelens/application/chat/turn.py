"""One turn of a user: who asks, in which words, and with what."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Self

from msgspec import structs

from issuelens.application.chat.replies import StepResult, text_before_answer
from issuelens.application.exchange import Request
from issuelens.application.job import AnswerListener, Streaming
from issuelens.application.lens import IssueLens
from issuelens.application.run import Watcher
from issuelens.domain.chat.conversation import MAX_TURNS, QUOTED_BYTES, Result
from issuelens.domain.chat.scope import Scope
from issuelens.domain.grants import Requester
from issuelens.domain.model.attachments import Attachment
from issuelens.domain.prompts import Section, render, trim
from issuelens.domain.refs import issues_named_in
from issuelens.domain.text.quoting import read_message
from issuelens.domain.text.redaction import redact
from issuelens.domain.text.restraint import Limit, without_preview_words

_EARLIER_REQUEST_LENGTH = 8000  # each is parsed again on every turn, so a longer one is passed over


@dataclass(frozen=True)
class Turn:
    lens: IssueLens
    request: Request
    words: str
    quoted: str
    watch: Watcher | None
    limits: Sequence[Limit] = ()
    """Limits such as "no comment", which the orchestrator's model found in the words."""

    @classmethod
    def of(cls, lens: IssueLens, request: Request, watch: Watcher | None) -> Self:
        state, secrets = request.state, lens.options.secrets
        earlier = [text for role, text in request.history if role == "user" and len(text) <= _EARLIER_REQUEST_LENGTH]
        for text in () if state.turns else earlier[-MAX_TURNS:]:
            words = redact(read_message(text).words, secrets)
            state = state.after(words, targets=[str(issue) for issue in issues_named_in(words)])
        message, request = read_message(request.text), replace(request, state=state)
        return cls(lens, request, redact(message.words, secrets), redact(message.quoted, secrets), watch)

    def continued(self) -> Self:
        """A turn that answers our question completes the request before it."""
        state = self.request.state
        if not state.question:
            return self
        quoted = f"{state.quoted}\n{self.quoted}".strip()
        request = self.request
        if state.had_files and not request.attachments:
            request = replace(request, attachments=request.earlier_attachments, earlier_attachments=())
        return replace(self, request=request, words="\n".join([*state.turns[-1:], self.words]), quoted=quoted)

    @property
    def recalled(self) -> Sequence[Attachment]:
        """Earlier turns' files and messages. Nobody knows which repositories they came from."""
        history = "\n\n".join(f"{role}: {text}" for role, text in self.request.history)
        messages = [Attachment("earlier messages", "text/plain", history.encode())] if history else []
        return [structs.replace(each, recalled=True) for each in (*self.request.earlier_attachments, *messages)]

    @property
    def requester(self) -> Requester:
        return Requester("user", self.request.user, self.words).heeding(self.limits)

    @property
    def asks_for_preview(self) -> bool:
        """Whether the words rule out every write to an issue."""
        return not self.requester.allowed(("label", "assign", "comment"))

    def as_if_applied(self) -> Self:
        """The turn without its "dry run" words, so that a preview can show what would be written."""
        limits = [each for each in self.limits if not each.asks_for_preview]
        return replace(self, words=without_preview_words(self.words), limits=limits)

    @property
    def guidance(self) -> str:
        """The request as a role's model sees it: with standing instructions, and pasted text marked as untrusted."""
        pasted = Section("What they quoted or pasted", trim(self.quoted, QUOTED_BYTES))
        standing = redact(trim(self.request.instructions, QUOTED_BYTES), self.lens.options.secrets)
        return "\n\n".join(filter(None, [self.words, standing, self.quoted and render([pasted])]))

    def result_of(self, step: StepResult) -> Result:
        """The result for later steps and turns. If this turn had files, it counts as possibly private."""
        return step.as_result().of_unknown_origin() if self.request.attachments else step.as_result()

    def streaming_after(self, steps: Sequence[StepResult], job: str) -> Streaming | None:
        """Streams the last step's answer, after the text that the earlier `steps` put in the reply."""
        if (listener := self.request.on_answer) is None:
            return None

        def listener_for(subject: str) -> AnswerListener:
            opening = text_before_answer(steps, job, subject, self.lens.options)
            return lambda answer: listener(opening + answer)

        return listener_for

    @property
    def scope(self) -> Scope:
        return Scope.of(self.words, self.request.state, self.lens.options.repositories, self.lens.options.recipients)


def in_order(lens: IssueLens, owner: str, conversation: str | None) -> AbstractAsyncContextManager[object]:
    """The turns of one conversation wait for each other, so that each remembers the one before."""
    return lens.ports.turns.lease(f"conversation {owner}/{conversation}") if conversation else nullcontext()
