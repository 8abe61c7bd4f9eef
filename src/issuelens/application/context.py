"""What a role works with during one run."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any, TypeVar

from issuelens.application.ports import Options, Ports
from issuelens.application.run import Run
from issuelens.domain.errors import IssueLensError, Refused
from issuelens.domain.grants import Grant
from issuelens.domain.proposals import Refusal
from issuelens.domain.refs import has_name
from issuelens.domain.runs import Declined, Progressed
from issuelens.domain.text.redaction import map_texts, redact
from issuelens.domain.text.restraint import Limit
from issuelens.domain.tracker.issues import Repository
from issuelens.ports.tracker import TrackerReader

T = TypeVar("T")


class Context:
    def __init__(self, ports: Ports, options: Options, grant: Grant, run: Run, max_model_calls: int) -> None:
        self.ports = ports
        self.tracker: TrackerReader = ports.tracker
        self.options = options
        self.grant = grant
        self.run = run
        self.max_model_calls = max_model_calls
        self.sources: set[str] = set()
        self.refusals: list[Refusal] = []
        self.notes: list[str] = []
        self.issues_read: set[str] = set()
        """The keys of the issues that the model read with its tools."""
        self._opened: dict[str, Repository] = {}
        self._opening = asyncio.Lock()
        self._assignable: dict[tuple[str, str], bool] = {}

    async def open(self, name: str, just_read: Repository | None = None) -> Repository:
        """Call this before reading a repository. It checks the grant, and notes the repository as a source."""
        async with self._opening:
            if name.lower() in self._opened:
                return self._opened[name.lower()]
            if not has_name(self.grant.readable, name):
                raise Refused(f"This request may not read {name}; name that repository in the request.")
            return self._admit(name, just_read or await self.tracker.repository(name))

    async def open_public(self, name: str) -> Repository:
        """Opens a repository that policy names. Policy cannot widen a grant, so it must be public."""
        repository = self._opened.get(name.lower()) or await self.tracker.repository(name)
        if repository.visibility != "public":
            raise Refused(f"{name} is not public, so it was not read.")
        return self._admit(name, repository)

    async def is_assignable(self, repository: str, login: str) -> bool:
        """Remembers the answer for the rest of the run."""
        if (key := (repository.lower(), login.lower())) not in self._assignable:
            self._assignable[key] = await self.tracker.is_assignable(repository, login)
        return self._assignable[key]

    @property
    def repository_ids(self) -> dict[str, int]:
        return {name: repository.id for name, repository in self._opened.items()}

    def restrain(self, limits: Iterable[Limit] = ()) -> None:
        """Removes from the grant what the request rules out. `limits` are those that a model found in it."""
        before, self.grant = self.grant.kinds, self.grant.restrained(limits)
        if ruled_out := [kind for kind in before if kind not in self.grant.kinds]:
            self.note(f"The request's own words rule out these kinds of write: {', '.join(ruled_out)}.")

    def set_title(self, title: str) -> None:
        """Names the run after its issue or pull request, for lists and searches."""
        self.run.set_title(self.redacted(title))

    def progress(self, message: str) -> None:
        self.run.record(Progressed(self.redacted(message)))

    def note(self, message: str) -> None:
        """Adds a note that the requester sees. It is never posted on the issue."""
        if (message := self.redacted(message)) not in self.notes:
            self.notes.append(message)

    def decline(self, refusals: Iterable[Refusal]) -> None:
        for each in refusals:
            refusal = Refusal(self.redacted(each.what), self.redacted(each.why))
            if refusal not in self.refusals:
                self.refusals.append(refusal)
                self.run.record(Declined(refusal))

    async def optional(self, what: str, evidence: Awaitable[T], fallback: T) -> T:
        """Awaits `evidence`. If it cannot be read, the run gets a note and goes on with `fallback`."""
        try:
            return await evidence
        except IssueLensError as error:
            self.note(f"{what} could not be read: {error}")
            return fallback

    def redacted(self, text: str) -> str:
        return redact(text, self.options.secrets)

    def redacted_values(self, value: Any) -> Any:
        """`redacted`, on each string in JSON-like data."""
        return map_texts(value, self.redacted)

    def _admit(self, name: str, repository: Repository) -> Repository:
        self.sources.add(repository.name)
        self._opened[name.lower()] = self._opened[repository.name.lower()] = repository
        return repository
