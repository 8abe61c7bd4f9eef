"""What a fix claims, and what was seen when code tried it."""

import re
import shlex
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from issuelens.domain.text.sanitiser import fenced
from issuelens.domain.tracker.files import Change

NEVER_STARTED = (125, 126, 127)
"""Exit codes for a service that did not come up, and for a program that cannot be run or found."""
Selection = Annotated[tuple[Annotated[str, Meta(pattern=r"^[^\x00\n`|]{1,240}\Z")], ...], Meta(max_length=20)]
_SHOWN_CHARACTERS = 3000
# Colours and cursor movements, titles and links, and choices of character set.
_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")


class Execution(Struct, frozen=True):
    code: int | None
    """None when it ran out of time."""
    output: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "output", _TERMINAL_CODES.sub("", self.output))

    @property
    def passed(self) -> bool:
        return self.code == 0

    @property
    def failed(self) -> bool:
        """Whether it ran and failed. A command that never started says nothing about the code."""
        return not self.passed and self.code not in NEVER_STARTED

    @property
    def ending(self) -> str:
        return "timed out" if self.code is None else f"exit code {self.code}"

    @property
    def result(self) -> str:
        return "passed" if self.passed else f"failed, {self.ending}"

    @property
    def tail(self) -> str:
        return self.output[-_SHOWN_CHARACTERS:].strip() or "(no output)"


class Sample(Struct, frozen=True):
    """A standalone program that does what the reporter did. It is published beside the fix, not in it."""

    files: tuple[Change, ...]
    command: Selection


class SampleRuns(Struct, frozen=True):
    command: tuple[str, ...]
    before: Execution
    after: Execution


class Candidate(Struct, frozen=True):
    """A proposed patch, from the fixer or from an Actions worker. Nothing in it is trusted until it is verified."""

    title: Annotated[str, Meta(min_length=1, max_length=120)]
    summary: Annotated[str, Meta(max_length=8000)]
    changes: tuple[Change, ...]
    selection: Selection = ()
    sample: Sample | None = None


class Verification(Struct, frozen=True):
    """A step is None when an earlier one had already settled the matter."""

    base: str
    reproduction: tuple[str, ...]
    test: tuple[str, ...]
    before: Execution
    after: Execution | None = None
    suite: Execution | None = None
    suite_before: Execution | None = None
    """The whole suite without the fix. It shows that the bug appears without the model's choice of test arguments."""
    sample: SampleRuns | None = None

    @property
    def objection(self) -> str | None:
        if self.before.passed:
            return "the test passes without the fix, so it does not show the bug"
        if not self.before.failed:
            return "the test command or one of its services did not start"
        if not (self.after and self.after.passed):
            return "the test still fails with the fix"
        if not (self.suite and self.suite.passed):
            return "the fix breaks the project's other tests"
        if not (self.suite_before and self.suite_before.failed):
            return "without the fix only the selection fails, not the whole suite; add the test where the suite runs it"
        if self.sample and not self.sample.after.passed:
            return "the sample fails with the fix"
        if self.sample and not self.sample.before.failed:
            return "the sample does not fail without the fix, so it does not show the bug"
        return None

    @property
    def last(self) -> Execution:
        return self.sample.after if self.sample else self.suite_before or self.suite or self.after or self.before

    def table(self) -> str:
        steps = [
            (f"Base {self.base[:7]} with the new tests", self.reproduction, self.before),
            ("With the fix", self.reproduction, self.after),
            ("All tests, with the fix", self.test, self.suite),
            ("All tests, without the fix", self.test, self.suite_before),
        ]
        if sample := self.sample:
            steps += [("The sample, without the fix", sample.command, sample.before)]
            steps += [("The sample, with the fix", sample.command, sample.after)]
        rows = (
            f"| {name} | `{shlex.join(argv).replace('|', '¦')}` | {seen.result} |" for name, argv, seen in steps if seen
        )
        return "\n".join(["| Checked in a fresh sandbox | Command | Result |", "|---|---|---|", *rows])

    def evidence(self) -> str:
        shown = {"Without the fix": self.before}
        if self.sample:
            shown |= {"The sample, without the fix": self.sample.before, "The sample, with the fix": self.sample.after}
        return "\n\n".join([self.table(), *(f"{name}:\n\n{fenced(seen.tail)}" for name, seen in shown.items())])


class FixReport(Struct, frozen=True):
    outcome: Literal["verified", "unverified", "exists", "skipped", "delegated", "researched"]
    branch: str = ""
    candidate: Candidate | None = None
    """In a stored report its `changes` are empty, because redaction would alter them. `PushFix` holds them."""
    verification: Verification | None = None
    url: str = ""
    """Of the pull request that exists, or of the worker's run."""
