"""A repository that the coding loop works in, with or without an issue."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from shlex import join

from issuelens.application.asking import ask
from issuelens.application.context import Context
from issuelens.application.job import Job
from issuelens.application.roles.hands.chat import Answer
from issuelens.application.roles.hands.clis import CliProxy
from issuelens.application.roles.hands.hosted import NetworkTools, NoteTools
from issuelens.application.roles.hands.sandboxed import WorkspaceTools
from issuelens.application.roles.hands.toolkit import Toolkit
from issuelens.domain.errors import Misconfigured
from issuelens.domain.prompts import Section
from issuelens.domain.runs import Event
from issuelens.domain.sandbox.operator import Project
from issuelens.domain.tracker.files import FileTree
from issuelens.domain.tracker.issues import Repository
from issuelens.ports.coding import CodingPorts, Workspace

EVIDENCE_BYTES = 40_000
_CONVENTIONS = ("AGENTS.md", ".github/copilot-instructions.md", "CONTRIBUTING.md", ".github/CONTRIBUTING.md")
_SETUP_CHARACTERS = 1000


@dataclass(frozen=True)
class Worksite:
    context: Context
    job: Job
    repository: Repository
    project: Project

    @property
    def coding(self) -> CodingPorts:
        return self.context.ports.require_coding()

    async def require_sandbox(self) -> None:
        if problem := await self.coding.sandbox.problem():
            raise Misconfigured(problem)

    async def snapshot(self) -> FileTree:
        self.context.progress(f"Fetching {self.repository.name}.")
        return await self.coding.git.snapshot(self.repository.name, self.repository.default_branch)

    @asynccontextmanager
    async def prepared(self, base: FileTree) -> AsyncIterator[Workspace]:
        """The base commit with its dependencies. It is only ever copied, so each copy is pristine."""
        seconds = self.coding.operator.sandbox.command_seconds
        async with self.coding.sandbox.workspace() as workspace:
            await workspace.fill(base.files)
            for argv in self.project.setup:
                self.context.progress(f"Setting up: {join(argv)}")
                done = await workspace.set_up(argv, seconds=seconds, hosts=self.project.setup_hosts)
                if not done.passed:
                    said = self.context.redacted(done.output).strip()[-_SETUP_CHARACTERS:]
                    raise Misconfigured(f"`{join(argv)}` failed ({done.ending}); fix the operator's `setup`.\n{said}")
            yield workspace

    async def subject_sections(self) -> list[Section]:
        """What the work is about, beyond the request itself."""
        return []

    async def equip(
        self, base: FileTree, workspace: Workspace, stopped_run: Sequence[Event], *, writable: bool
    ) -> tuple[Toolkit, list[Section]]:
        operator, files = self.coding.operator, base.files
        network = NetworkTools(self.coding, self.repository.visibility == "public")
        clis = await CliProxy(self.context, network, self.repository.name).clis_in(workspace)
        hands = WorkspaceTools(workspace, operator, writable, self.project, clis).hands() + network.hands()
        memory: dict[str, str] = {}
        if settings := operator.tools.memory:
            notes = NoteTools(self.coding, self.repository, settings)
            hands, memory = hands + notes.hands(), await notes.files()
        toolkit = Toolkit(self.context, hands, operator.sandbox.output_kb * 1024)
        await toolkit.wake(stopped_run)
        woken = "An earlier run stopped. Its changes are in the workspace, and `get_events` shows what it did."
        conventions = (files[path].content.decode(errors="replace") for path in _CONVENTIONS if path in files)
        return toolkit, [
            Section("Rules", _rules(self.project), True, 2),
            *await self.subject_sections(),
            Section("The repository's conventions", "\n\n".join(conventions), weight=3),
            Section("Files", "\n".join(sorted(files, key=lambda path: (path.count("/"), path))), weight=2),
            Section("Waking", woken if stopped_run else "", True),
            Section("Your notes, newest first", toolkit.notes, weight=2),
            Section("Your memory", "\n\n".join(f"{path}\n{text[:2000]}" for path, text in memory.items()), weight=2),
        ]

    async def research(self, base: FileTree, workspace: Workspace, stopped_run: Sequence[Event] = ()) -> str:
        toolkit, evidence = await self.equip(base, workspace, stopped_run, writable=False)
        prompts, tools = ("research", "skills/evidence"), toolkit.tools()
        verdict = await ask(
            self.context, self.job, Answer, evidence, prompts=prompts, tools=tools, evidence_bytes=EVIDENCE_BYTES
        )
        return verdict.answer


def _rules(project: Project) -> str:
    protected = ", ".join([".github/", *project.protected_paths])
    return (
        f"The test command is `{join(project.test)}`. Tests are files that match {', '.join(project.test_paths)}, "
        "and the test blocks and doctests of a source file.\n"
        f"You may change {', '.join(project.allowed_paths)}, but not {protected}."
    )
