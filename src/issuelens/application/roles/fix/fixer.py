"""Lets the model write a fix in a copy of the repository, and verifies each attempt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from issuelens.application.asking import ask
from issuelens.application.roles.fix.attempt import FixAttempt
from issuelens.application.roles.fix.verify import verify
from issuelens.application.roles.fix.worksite import EVIDENCE_BYTES
from issuelens.application.roles.hands.sandboxed import read_text
from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.domain.fix.patch import MAX_FILES, MAX_PATCH_BYTES, not_ignored, path_objection
from issuelens.domain.fix.verification import Candidate, FixReport, Sample, Selection, Verification
from issuelens.domain.runs import Event
from issuelens.domain.text.restraint import QuotedLimits
from issuelens.domain.tracker.files import Change, File, FileTree, checksum
from issuelens.ports.coding import Workspace

_ATTEMPTS = 3
_NAMED_FILES = 20


class FixVerdict(Struct, frozen=True):
    title: Annotated[str, Meta(min_length=1, max_length=120, description="Of the pull request.")]
    summary: Annotated[str, Meta(max_length=8000, description="The cause and the change, or why you give up.")]
    files: Annotated[tuple[str, ...], Meta(description="Each file that you added, changed or deleted.")] = ()
    selection: Annotated[Selection, Meta(description="Arguments for the test command that run your new tests.")] = ()
    sample_files: Annotated[
        tuple[str, ...], Meta(description="Your standalone sample, if any. Not among `files`.")
    ] = ()
    sample_command: Annotated[Selection, Meta(description="The program and arguments that run the sample.")] = ()
    limits: QuotedLimits = ()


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
    reminded: bool = False
    """Whether the model has been told of files that it left out."""

    async def fix(self, stopped_run: Sequence[Event]) -> tuple[FixReport, str]:
        """The report, and in words what was changed or why nothing was."""
        toolkit, evidence = await self.attempt.equip(self.base, self.workspace, stopped_run, writable=True)
        attempt, prompts = self.attempt, ("fix", "skills/evidence")
        verdict = await ask(
            attempt.context,
            attempt.job,
            FixVerdict,
            evidence,
            prompts=prompts,
            tools=toolkit.tools(),
            check=self._check,
            evidence_bytes=EVIDENCE_BYTES,
        )
        attempt.context.restrain(verdict.limits)
        if verdict.files and self.objection is None:
            return FixReport("verified", attempt.branch, self.candidate, self.verification), verdict.summary
        # A model that gives up has said why; an earlier attempt's failure is not the reason.
        why = self.objection if verdict.files and self.objection else verdict.summary
        return FixReport("unverified", attempt.branch, self.candidate, self.verification), why

    async def _check(self, verdict: FixVerdict) -> str | None:
        """Verifies the patch and returns any failure to the model. After the last attempt, the failure is final."""
        self.attempts += 1
        failure = await self._verify(verdict) if verdict.files else ""
        gives_up = not verdict.files and self.attempts > 1
        if gives_up or self.attempts >= _ATTEMPTS:
            return None
        return failure + await self._reminder(verdict, failed=bool(failure)) or None

    async def _verify(self, verdict: FixVerdict) -> str:
        output = ""
        try:
            changes, sample = await self._changes(verdict.files), await self._sample(verdict)
            self.candidate = Candidate(verdict.title, verdict.summary, changes, verdict.selection, sample)
            self.verification = await verify(self.attempt, self.base, self.prepared, self.candidate)
            why, output = self.verification.objection, self.verification.last.tail
            self.objection = why and f"Verification failed: {why}."
        except (InvalidInput, LimitExceeded) as error:
            self.candidate, self.verification, self.objection = None, None, str(error)
        return f"{self.objection}\n{output}\n" if self.objection else ""

    async def _reminder(self, verdict: FixVerdict, *, failed: bool) -> str:
        """Tells the model, once, of changed files that it did not list. New files are named only after a failure."""
        if self.reminded:
            return ""
        before, after = await self.prepared.versions(), await self.workspace.versions()
        touched = {path for path, _ in before.items() ^ after.items()} - {*verdict.files, *verdict.sample_files}
        edited = [path for path in sorted(touched & self.base.files.keys())[:MAX_FILES] if await self._differs(path)]
        added = not_ignored(sorted(touched - before.keys()), self.base) if failed else []
        if not (left_out := edited + added):
            return ""
        self.reminded = True
        names = ", ".join(left_out[:_NAMED_FILES])
        return f"You changed {names}, but `files` leaves that out. Add what belongs to the fix; the rest is dropped."

    async def _differs(self, path: str) -> bool:
        try:
            return await self.workspace.read(path, MAX_PATCH_BYTES) != await self.prepared.read(path, MAX_PATCH_BYTES)
        except (InvalidInput, LimitExceeded):
            return False  # no patch could hold it

    async def _sample(self, verdict: FixVerdict) -> Sample | None:
        """The sample is redacted before it runs, so that what ran is the same as what the report stores."""
        if not (verdict.sample_files or verdict.sample_command):
            return None
        files = await self._changes(verdict.sample_files)
        redacted = (replace(each, text=self.attempt.context.redacted(each.text or "")) for each in files)
        return Sample(tuple(redacted), verdict.sample_command)

    async def _changes(self, files: Sequence[str]) -> tuple[Change, ...]:
        paths = sorted(set(files))
        if why := path_objection(paths, self.attempt.project):
            raise InvalidInput(f"The patch was refused: {why}.")
        changes = []
        for path in paths:
            text, before = await read_text(self.workspace, path), checksum(self.base.files.get(path))
            if checksum(None if text is None else File(text.encode())) != before:
                changes.append(Change(path, text, before))
        return tuple(changes)
