"""The hand-off between `propose` and `apply`, stored as versioned JSON."""

from typing import Any, Literal

from msgspec import Struct

from issuelens.domain.effects import Effect
from issuelens.domain.grants import Grant
from issuelens.domain.tracker.issues import Issue


class Refusal(Struct, frozen=True):
    what: str
    why: str

    def __str__(self) -> str:
        return f"{self.what}: {self.why}"


class Proposal(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    run_id: str
    role: str
    repository: str
    """The repository whose policy governs it. Empty when the job is about none."""
    subject: str
    grant: Grant
    effects: tuple[Effect, ...] = ()
    sources: tuple[str, ...] = ()
    """The repositories that the evidence came from."""
    fingerprints: dict[str, str] = {}
    """Each target as it was read. One that has changed since makes its effects stale."""
    answer: str = ""
    """Markdown for whoever asked."""
    report: dict[str, Any] = {}
    """The role's findings for programs."""
    refusals: tuple[Refusal, ...] = ()
    notes: tuple[str, ...] = ()
    """What the evidence lacked, and other things that the requester should know."""

    def is_stale_for(self, target: str, issue: Issue) -> bool:
        return self.fingerprints.get(target) not in (None, issue.fingerprint)


class Review(Struct, frozen=True):
    """A maintainer's decision on held effects, by id."""

    by: str
    approved: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
