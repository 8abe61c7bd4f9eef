"""What the coding loop works with."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Literal, Protocol

from issuelens.domain.effects.workflow import Delegation, WorkerRun
from issuelens.domain.fix.verification import Execution
from issuelens.domain.sandbox.github import GitHubRead
from issuelens.domain.sandbox.operator import Credential, Operator, Service
from issuelens.domain.sandbox.requests import Request
from issuelens.domain.tracker.files import Commit, File, FileTree
from issuelens.domain.tracker.issues import Label, Repository
from issuelens.domain.tracker.pull_requests import PullRequest


@dataclass(frozen=True)
class Fetched:
    status: int
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)
    """Only those that a client needs to read it and to ask for the next page."""


@dataclass(frozen=True)
class Cli:
    """A program in the sandbox whose requests the host answers."""

    name: Literal["gh", "az"]
    target: str
    """The repository or the organization that it reads by default."""
    answer: Callable[[Request], Awaitable[Fetched]]


class Workspace(Protocol):
    """A folder for sandboxed commands to work in. A path through a symbolic link raises `InvalidInput`."""

    async def run(
        self,
        argv: Sequence[str],
        *,
        seconds: float,
        services: Sequence[Service] = (),
        writable: bool = True,
        clis: Sequence[Cli] = (),
    ) -> Execution:
        """In a fresh sandbox with no network."""

    async def has(self, program: str) -> bool: ...

    async def set_up(self, argv: Sequence[str], *, seconds: float, hosts: Sequence[str] = ()) -> Execution:
        """Like `run`, but it can reach `hosts`. Use it only for the operator's commands on the unchanged code."""

    async def fill(self, files: Mapping[str, File]) -> None: ...

    async def read(self, path: str, max_bytes: int) -> bytes | None:
        """None if there is no such file. Raises `LimitExceeded` for a larger one."""

    async def write(self, path: str, content: bytes | None) -> None:
        """None deletes it."""

    async def versions(self) -> dict[str, str]:
        """A version for each file. It stays the same in a copy of the workspace until the file is written there."""

    def copy(self) -> AbstractAsyncContextManager["Workspace"]: ...


class Sandbox(Protocol):
    async def problem(self) -> str | None:
        """Why it does not work on this machine, with the next step."""

    def workspace(self) -> AbstractAsyncContextManager[Workspace]:
        """Empty, and deleted afterwards. Raises `Misconfigured` if there is a problem."""


class Git(Protocol):
    async def snapshot(self, repository: str, branch: str) -> FileTree: ...

    async def head(self, repository: str, branch: str) -> str | None: ...

    async def sha_of(self, repository: str, commit: Commit) -> str:
        """The SHA that `create_branch` would give this commit."""

    async def create_branch(self, repository: str, branch: str, commit: Commit) -> str:
        """Returns the SHA. Raises `Conflict` if the branch exists: none is ever moved."""


class Drafts(Protocol):
    """Writes make one attempt each, as `IssueWriter`'s do."""

    async def pull_from(self, repository: str, branch: str) -> PullRequest | None:
        """The newest pull request, open or not, from the repository's own branch of that name."""

    async def open_draft(self, repository: str, branch: str, base: str, title: str, body: str) -> PullRequest: ...

    async def label_draft(self, repository: str, number: int, label: str) -> tuple[str, ...]:
        """Returns its labels afterwards."""

    async def unlabel_draft(self, repository: str, number: int, label: str) -> tuple[str, ...]: ...

    async def create_label(self, repository: str, label: Label) -> None: ...


class Workflows(Protocol):
    async def latest(self, delegation: Delegation) -> WorkerRun | None:
        """The newest run that bears its correlation id, of that workflow at that ref."""

    async def dispatch(self, delegation: Delegation, inputs: Mapping[str, str]) -> None:
        """The run may take a moment to appear."""

    async def cancel(self, delegation: Delegation, run_id: int) -> None: ...

    async def result(self, delegation: Delegation, run_id: int, max_bytes: int) -> bytes | None:
        """What the worker uploaded, if anything."""


class Web(Protocol):
    async def get(self, url: str, hosts: Sequence[str], credential: tuple[str, Credential] | None = None) -> Fetched:
        """Raises `Refused` for a URL or redirect outside `hosts`. A secret goes only to its hosts, and is not shown."""

    async def send(self, host: str, request: Request, credential: tuple[str, Credential]) -> Fetched:
        """Like `get`, for one host and any method. The caller must have checked that the request only reads."""


class GitHubReads(Protocol):
    async def send(self, read: GitHubRead) -> Fetched:
        """With our credential for that repository. Follows no redirect."""


class MemoryStore(Protocol):
    async def load(self, repository: Repository) -> dict[str, str]: ...

    async def save(self, repository: Repository, files: Mapping[str, str]) -> None: ...


@dataclass(frozen=True, kw_only=True)
class CodingPorts:
    operator: Operator
    sandbox: Sandbox
    git: Git
    drafts: Drafts
    workflows: Workflows
    web: Web
    memory: MemoryStore
    github: GitHubReads | None = None
    """Without it, `gh` is not offered."""
    poll_seconds: float = 5
    """How long to wait between two checks of a worker's run."""
