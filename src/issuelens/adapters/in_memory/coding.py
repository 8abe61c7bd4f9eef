"""The coding loop's side of GitHub, over the in-memory tracker."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.domain.effects.workflow import Delegation, WorkerRun
from issuelens.domain.errors import Conflict, InvalidInput, LimitExceeded
from issuelens.domain.refs import IssueRef, has_name
from issuelens.domain.tracker.files import Commit, File, FileTree
from issuelens.domain.tracker.issues import Label, Repository
from issuelens.domain.tracker.pull_requests import PullRequest


@dataclass
class InMemoryGit:
    tracker: InMemoryTracker

    async def snapshot(self, repository: str, branch: str) -> FileTree:
        sha = await self.tracker.commit_sha(repository, branch)
        return FileTree(sha, {path: File(content) for path, content in self.tracker[repository].commits[sha].items()})

    async def head(self, repository: str, branch: str) -> str | None:
        return self.tracker[repository].branches.get(branch)

    async def sha_of(self, repository: str, commit: Commit) -> str:
        return hashlib.sha1(msgspec.json.encode(commit)).hexdigest()

    async def create_branch(self, repository: str, branch: str, commit: Commit) -> str:
        found = self.tracker[repository]
        if branch in found.branches:
            raise Conflict(f"{repository} already has another {branch}; delete that branch to replace it.")
        found.branches[branch] = commit.parent
        made = found.commit({each.path: each.text for each in commit.changes}, branch, message=commit.message)
        sha = found.branches[branch] = await self.sha_of(repository, commit)
        found.commits[sha], found.log[sha] = found.commits[made], replace(found.log[made], sha=sha)
        return sha


@dataclass
class InMemoryDrafts:
    tracker: InMemoryTracker

    async def pull_from(self, repository: str, branch: str) -> PullRequest | None:
        pulls = reversed(self.tracker[repository].pull_requests.values())
        return next((each for each in pulls if each.head_ref == branch), None)

    async def open_draft(self, repository: str, branch: str, base: str, title: str, body: str) -> PullRequest:
        if branch not in self.tracker[repository].branches or await self.tracker.open_pull_requests(
            repository, head=branch
        ):
            raise InvalidInput(f"{branch} is missing or already has a pull request; check it.", http_status=422)
        author = self.tracker.login or ""
        return self.tracker[repository].open_pull_request(
            title, body=body, author=author, head=branch, base=base, draft=True
        )

    async def label_draft(self, repository: str, number: int, label: str) -> tuple[str, ...]:
        return await self.tracker.add_label(IssueRef(repository, number), label)

    async def unlabel_draft(self, repository: str, number: int, label: str) -> tuple[str, ...]:
        return await self.tracker.remove_label(IssueRef(repository, number), label)

    async def create_label(self, repository: str, label: Label) -> None:
        labels = self.tracker[repository].labels
        if has_name((each.name for each in labels), label.name):
            raise InvalidInput(f"The label {label.name} exists already; use it.", http_status=422)
        labels.append(label)


@dataclass
class Dispatched:
    """A test plays the worker by setting `run` and `result`."""

    delegation: Delegation
    inputs: Mapping[str, str]
    run: WorkerRun
    result: bytes | None = None


@dataclass
class InMemoryWorkflows:
    dispatched: list[Dispatched] = field(default_factory=list)

    async def latest(self, delegation: Delegation) -> WorkerRun | None:
        return next((each.run for each in reversed(self.dispatched) if each.delegation == delegation), None)

    async def dispatch(self, delegation: Delegation, inputs: Mapping[str, str]) -> None:
        number = len(self.dispatched) + 1
        url = f"https://github.example/{delegation.repository}/actions/runs/{number}"
        self.dispatched.append(Dispatched(delegation, inputs, WorkerRun(number, "queued", url)))

    async def cancel(self, delegation: Delegation, run_id: int) -> None:
        found = self.dispatched[run_id - 1]
        found.run = replace(found.run, state="cancelled")

    async def result(self, delegation: Delegation, run_id: int, max_bytes: int) -> bytes | None:
        content = self.dispatched[run_id - 1].result
        if content and len(content) > max_bytes:
            raise LimitExceeded(f"The result of run {run_id} is over {max_bytes:,} bytes; check the worker.")
        return content


@dataclass
class InMemoryMemory:
    files: dict[tuple[str, int], dict[str, str]] = field(default_factory=dict)

    async def load(self, repository: Repository) -> dict[str, str]:
        return dict(self.files.get((repository.host, repository.id), {}))

    async def save(self, repository: Repository, files: Mapping[str, str]) -> None:
        self.files[repository.host, repository.id] = dict(files)
