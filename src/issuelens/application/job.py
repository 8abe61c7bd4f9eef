"""One piece of work for one role. Each role subclasses `Job`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, TypedDict

from msgspec import Struct

from issuelens.application.context import Context
from issuelens.application.reading.snapshot import IssueSnapshot, read_snapshot
from issuelens.domain.effects import Effect
from issuelens.domain.grants import Grant
from issuelens.domain.model.attachments import UNKNOWN_ORIGIN, Attachment, EarlierAnswer
from issuelens.domain.proposals import Seen
from issuelens.domain.refs import IssueRef
from issuelens.domain.text.digests import digest
from issuelens.domain.text.restraint import Limit

AnswerListener = Callable[[str], None]
"""Gets the answer so far, redacted. If the model starts again, so does the text."""
Streaming = Callable[[str], AnswerListener]
"""Takes a job's subject, and returns the listener for that job's answer."""


class Briefing(TypedDict, total=False):
    """What chat, commands and events pass to a role's function, which sets these fields of its job."""

    guidance: str
    attachments: Sequence[Attachment]
    earlier: Sequence[EarlierAnswer]
    streaming: Streaming | None


class IssueBriefing(Briefing, total=False):
    snapshot: IssueSnapshot | None
    is_preview: bool


@dataclass(frozen=True, kw_only=True)
class Draft:
    """What a role comes up with. `propose` checks it against the grant and makes it safe to publish."""

    answer: str
    effects: Sequence[Effect] = ()
    report: Struct | None = None
    fingerprints: dict[str, str] = field(default_factory=dict)
    narrowed_to: Sequence[str] | None = None
    """If set, the proposal's grant is cut down to these targets."""
    incomplete: bool = False
    seen: Seen | None = None
    guesses: Sequence[Effect] = ()


@dataclass(frozen=True, kw_only=True)
class Job:
    role: ClassVar[str]
    effort: ClassVar[int] = 1
    """Multiplies the deadline and the cap on model calls."""

    guidance: str = ""
    """What the requester said, for the model."""
    attachments: Sequence[Attachment] = ()
    earlier: Sequence[EarlierAnswer] = ()
    streaming: Streaming | None = field(default=None, repr=False, compare=False)
    """Shows the answer while the model writes it. Roles whose answer code must check first ignore it."""

    @property
    def subject(self) -> str:
        """`owner/repo`, `owner/repo#N`, or empty."""
        return ""

    @property
    def sources(self) -> set[str]:
        """Where its attachments and earlier answers came from, since private material must not be published."""
        recalled = {UNKNOWN_ORIGIN for attachment in self.attachments if attachment.recalled}
        return recalled | {source for answer in self.earlier for source in answer.sources}

    async def draft(self, context: Context) -> Draft:
        raise NotImplementedError

    def request_digest(self, grant: Grant) -> str:
        return digest(repr(self), repr(grant))


@dataclass(frozen=True)
class RepositoryJob(Job):
    repository: str

    @property
    def subject(self) -> str:
        return self.repository


@dataclass(frozen=True)
class IssueJob(Job):
    issue: IssueRef
    command: str = field(default="", kw_only=True)
    """The id of the comment command that asked for it, if any. Its reply's stamp repeats the id."""
    snapshot: IssueSnapshot | None = field(default=None, kw_only=True, repr=False)
    """The issue, if the caller has only just read it. This saves reading it again."""
    is_preview: bool = field(default=False, kw_only=True, repr=False)
    """Whether the result will only be shown, and not written."""

    @property
    def subject(self) -> str:
        return str(self.issue)

    def heed(self, context: Context, limits: Sequence[Limit]) -> None:
        """Obeys limits such as "no comment". A preview ignores "dry run", or it would have nothing to show."""
        context.restrain(each for each in limits if not (self.is_preview and each.asks_for_preview))

    async def open(self, context: Context) -> IssueSnapshot:
        repository = await context.open(self.issue.repository, self.snapshot.repository if self.snapshot else None)
        return self.snapshot or await read_snapshot(context.tracker, self.issue, repository)
