"""What a conversation remembers between turns."""

from collections.abc import Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from issuelens.domain.model.attachments import UNKNOWN_ORIGIN, EarlierAnswer
from issuelens.domain.prompts import trim

MAX_TURNS = 20
MAX_RESULTS = 10
QUOTED_BYTES = 8000
_TURN_LENGTH = 2000


class Result(Struct, frozen=True):
    """What one job came up with."""

    job: str
    subject: str
    answer: EarlierAnswer
    listed: tuple[str, ...] = ()
    """The issues that a scan singled out, as `owner/repo#N`."""
    previews: tuple[str, ...] = ()
    """The runs whose writes were shown and not made."""

    def of_unknown_origin(self) -> Self:
        return replace(self, answer=replace(self.answer, sources=(*self.answer.sources, UNKNOWN_ORIGIN)))


class ConversationState(Struct, frozen=True):
    """Oldest first. Only the most recent turns and results are kept."""

    turns: tuple[str, ...] = ()
    """The user's own words, without anything quoted or fenced."""
    results: tuple[Result, ...] = ()
    targets: tuple[str, ...] = ()
    """The repositories and issues of the latest turn that had any."""
    question: str = ""
    """What the orchestrator asked about the last turn."""
    quoted: str = ""
    """What the user had pasted in that turn."""
    attached_to: str = ""
    """The interface's id for the latest turn that came with attachments."""
    had_files: bool = False
    """Whether the turn that `question` is about came with attachments."""
    runs: tuple[str, ...] = ()
    """The ids of the latest turn's runs, if the transport keeps them."""

    def after(
        self,
        words: str,
        results: Sequence[Result] = (),
        targets: Sequence[str] = (),
        question: str = "",
        quoted: str = "",
        had_files: bool = False,
    ) -> Self:
        # Cut between words: half of `owner/repo#123` would name another issue.
        turn = words if len(words) <= _TURN_LENGTH else words[:_TURN_LENGTH].rpartition(" ")[0]
        return type(self)(
            (*self.turns, turn)[-MAX_TURNS:],
            (*self.results, *results)[-MAX_RESULTS:],
            tuple({each.lower(): each for each in targets if each}.values()) or self.targets,
            trim(question, _TURN_LENGTH),
            trim(quoted, QUOTED_BYTES) if question else "",
            self.attached_to,
            had_files and bool(question),
        )
