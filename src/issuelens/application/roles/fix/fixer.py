"""The model at work in a copy of the repository."""

from collections.abc import Sequence
from dataclasses import dataclass
from shlex import join
from typing import Annotated

from msgspec import Meta, Struct

from issuelens.application.asking import ask
from issuelens.application.evidence.issue import issue_sections
from issuelens.application.evidence.wiki import wiki_sections
from issuelens.application.roles.fix.attempt import FixAttempt
from issuelens.application.roles.fix.verify import verify
from issuelens.application.roles.hands.chat import Answer
from issuelens.application.roles.hands.hosted import NetworkTools, NoteTools
from issuelens.application.roles.hands.sandboxed import WorkspaceTools, read_text
from issuelens.application.roles.hands.toolkit import Toolkit
from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.domain.fix.patch import path_objection
from issuelens.domain.fix.verification import Candidate, FixReport, Selection, Verification
from issuelens.domain.prompts import Section
from issuelens.domain.runs import Event
from issuelens.domain.tracker.files import Change, File, FileTree, checksum
from issuelens.ports.coding import Workspace

_CONVENTIONS = ("AGENTS.md", ".github/copilot-instructions.md", "CONTRIBUTING.md", ".github/CONTRIBUTING.md")
_EVIDENCE_BYTES = 40_000
_ATTEMPTS = 3


class FixVerdict(Struct, frozen=True):
    title: Annotated[str, Meta(min_length=1, max_length=120, description="Of the pull request.")]
    summary: Annotated[str, Meta(max_length=8000, description="The cause and the change, or why you give up.")]
    files: Annotated[tuple[str, ...], Meta(description="Each file that you added, changed or deleted.")] = ()
    selection: Annotated[Selection, Meta(description="Arguments for the test command that run your new tests.")] = ()


@dataclass
class Fixer:
    attempt: FixAttempt
    base: FileTree
    prepared: Workspace
    workspace: Workspace
    candidate: Candidate | None = None
    verification: Verification | None = None
    objection: str | None = None
    attempts: int = 0

    async def fix(self, stopped_run: Sequence[Event]) -> tuple[FixReport, str]:
        """The report, and in words what was changed or why nothing was."""
        toolkit, evidence = await self._equip(stopped_run, writable=True)
        attempt, prompts = self.attempt, ("fix", "skills/evidence")
        verdict = await ask(
            attempt.context,
            attempt.job,
            FixVerdict,
            evidence,
            prompts=prompts,
            tools=toolkit.tools(),
            check=self._check,
            evidence_bytes=_EVIDENCE_BYTES,
        )
        if verdict.files and self.objection is None:
            return FixReport("verified", attempt.branch, self.candidate, self.verification), verdict.summary
        # A model that gives up has said why; an earlier attempt's failure is not the reason.
        why = self.objection if verdict.files and self.objection else verdict.summary
        return FixReport("unverified", attempt.branch, self.candidate, self.verification), why

    async def research(self, stopped_run: Sequence[Event]) -> str:
        toolkit, evidence = await self._equip(stopped_run, writable=False)
        attempt, prompts, tools = self.attempt, ("research", "skills/evidence"), toolkit.tools()
        verdict = await ask(
            attempt.context, attempt.job, Answer, evidence, prompts=prompts, tools=tools, evidence_bytes=_EVIDENCE_BYTES
        )
        return verdict.answer

    async def _equip(self, stopped_run: Sequence[Event], *, writable: bool) -> tuple[Toolkit, list[Section]]:
        attempt, operator = self.attempt, self.attempt.coding.operator
        hands = WorkspaceTools(self.workspace, operator, writable, attempt.project).hands()
        hands += NetworkTools(attempt.coding, attempt.repository.visibility == "public").hands()
        memory: dict[str, str] = {}
        if settings := operator.tools.memory:
            notes = NoteTools(attempt.coding, attempt.repository, settings)
            hands, memory = hands + notes.hands(), await notes.files()
        toolkit = Toolkit(attempt.context, hands, operator.sandbox.output_kb * 1024)
        await toolkit.wake(stopped_run)
        woken = "An earlier run stopped. Its changes are in the workspace, and `get_events` shows what it did."
        return toolkit, [
            *self._evidence(),
            *await wiki_sections(attempt.context, attempt.repository, attempt.state.issue.text),
            Section("Waking", woken if stopped_run else "", True),
            Section("Your notes, newest first", toolkit.notes, weight=2),
            Section("Your memory", "\n\n".join(f"{path}\n{text[:2000]}" for path, text in memory.items()), weight=2),
        ]

    def _evidence(self) -> list[Section]:
        project, state, files = self.attempt.project, self.attempt.state, self.base.files
        protected = ", ".join([".github/", *project.protected_paths])
        rules = [
            f"The test command is `{join(project.test)}`. Tests are files that match {', '.join(project.test_paths)}.",
            f"You may change {', '.join(project.allowed_paths)}, but not {protected}.",
        ]
        conventions = (files[path].content.decode(errors="replace") for path in _CONVENTIONS if path in files)
        return [
            Section("Rules", "\n".join(rules), True, 2),
            *issue_sections(state),
            Section("The plan", self.attempt.plan, weight=6),
            Section("The repository's conventions", "\n\n".join(conventions), weight=3),
            Section("Files", "\n".join(sorted(files, key=lambda path: (path.count("/"), path))), weight=2),
        ]

    async def _check(self, verdict: FixVerdict) -> str | None:
        """A failed verification goes back to the model, until the last one stands as the outcome."""
        if not verdict.files:
            return None
        self.attempts += 1
        output = ""
        try:
            self.candidate = Candidate(verdict.title, verdict.summary, await self._changes(verdict), verdict.selection)
            self.verification = await verify(self.attempt, self.base, self.prepared, self.candidate)
            why, output = self.verification.objection, self.verification.last.tail
            self.objection = why and f"Verification failed: {why}."
        except (InvalidInput, LimitExceeded) as error:
            self.candidate, self.verification, self.objection = None, None, str(error)
        return f"{self.objection}\n{output}\n" if self.objection and self.attempts < _ATTEMPTS else None

    async def _changes(self, verdict: FixVerdict) -> tuple[Change, ...]:
        paths = sorted(set(verdict.files))
        if why := path_objection(paths, self.attempt.project):
            raise InvalidInput(f"The patch was refused: {why}.")
        changes = []
        for path in paths:
            text, before = await read_text(self.workspace, path), checksum(self.base.files.get(path))
            if checksum(None if text is None else File(text.encode())) != before:
                changes.append(Change(path, text, before))
        return tuple(changes)
