"""The in-memory tracker's files, commits and pull requests."""

import difflib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from issuelens.adapters.in_memory.repository import InMemoryRepository
from issuelens.domain.errors import NotFound, Unauthenticated
from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.code_search import MAX_SCANNED_FILE_BYTES, CodeScan, blob_sha, match_in
from issuelens.domain.tracker.pull_requests import (
    ChangedFile,
    CodeMatch,
    Comparison,
    PastCommit,
    PullRequest,
    PullReview,
    ReviewComment,
)
from issuelens.ports.tracker import numbered_page

_MAX_COMPARED_FILES = 300


class InMemoryCode(ABC):
    login: str | None

    @abstractmethod
    def __getitem__(self, name: str) -> InMemoryRepository: ...

    def last_paths(self, repository: str) -> tuple[str, ...]:
        return ()

    def last_listing(self, repository: str, path: str) -> tuple[str, ...]:
        return ()

    async def folder(self, repository: str, path: str) -> tuple[str, ...]:
        prefix = f"{path}/" if path else ""
        inside = (each.removeprefix(prefix) for each in await self.paths(repository) if each.startswith(prefix))
        return tuple(dict.fromkeys(each.partition("/")[0] for each in inside))

    async def file(self, repository: str, path: str, ref: str | None = None) -> bytes:
        files = self[repository].commits[await self.commit_sha(repository, ref)]
        if path not in files:
            raise NotFound(f"{repository} has no file {path}; check the path.", http_status=404)
        return files[path]

    async def commit_sha(self, repository: str, ref: str | None = None) -> str:
        found = self[repository]
        sha = found.branches.get(ref or found.info.default_branch, ref)
        if sha is not None and sha not in found.commits and len(sha) >= 7:
            sha = next((each for each in found.commits if each.startswith(sha)), None)
        if sha is None or sha not in found.commits:
            raise NotFound(f"{repository} has no branch or commit {ref}; check its name.", http_status=404)
        return sha

    async def paths(self, repository: str, ref: str | None = None) -> tuple[str, ...]:
        return tuple(sorted(self[repository].commits[await self.commit_sha(repository, ref)]))

    async def search_code(
        self, repository: str, words: str, *, per_page: int = 30, page: int = 1
    ) -> tuple[CodeMatch, ...]:
        if self.login is None:
            raise Unauthenticated("Code search needs credentials; set GH_TOKEN or configure the GitHub App.")
        wanted, found = words.lower().split(), []
        for path, content in sorted(self[repository].commits[await self.commit_sha(repository)].items()):
            text = content.decode(errors="replace")
            if all(word in text.lower() for word in wanted):
                lines = [line for line in text.splitlines() if any(word in line.lower() for word in wanted)]
                found.append(CodeMatch(path, blob_sha(content), tuple(lines[:2])))
        return numbered_page(found, per_page, page)

    async def scan_code(self, repository: str, text: str, ref: str | None = None) -> CodeScan:
        sha = await self.commit_sha(repository, ref)
        files = self[repository].commits[sha]
        small = sorted(path for path, content in files.items() if len(content) <= MAX_SCANNED_FILE_BYTES)
        matches = tuple(filter(None, (match_in(path, files[path], text) for path in small)))
        return CodeScan(sha, matches, ("large_files",) * (len(small) < len(files)))

    async def pull_request(self, ref: IssueRef) -> PullRequest:
        if pull := self[ref.repository].pull_requests.get(ref.number):
            return pull
        raise NotFound(f"{ref} is not a pull request; check its number.", http_status=404)

    async def pull_request_files(self, ref: IssueRef, *, per_page: int = 100, page: int = 1) -> tuple[ChangedFile, ...]:
        pull, trees = await self.pull_request(ref), self[ref.repository].commits
        start = (await self.compare(ref.repository, pull.base_sha, pull.head_sha)).merge_base_sha
        return numbered_page(_changes(trees[start], trees[pull.head_sha]), per_page, page)

    async def pull_request_commits(
        self, ref: IssueRef, *, per_page: int = 100, page: int = 1
    ) -> tuple[PastCommit, ...]:
        pull = await self.pull_request(ref)
        return (await self.compare(ref.repository, pull.base_sha, pull.head_sha, per_page=per_page, page=page)).commits

    async def reviews(self, ref: IssueRef, *, per_page: int = 100, page: int = 1) -> tuple[PullReview, ...]:
        await self.pull_request(ref)
        return numbered_page(self[ref.repository].reviews[ref.number], per_page, page)

    async def review_comments(self, ref: IssueRef, *, per_page: int = 100, page: int = 1) -> tuple[ReviewComment, ...]:
        await self.pull_request(ref)
        return numbered_page(list(self[ref.repository].review_comments[ref.number].values()), per_page, page)

    async def open_pull_requests(
        self, repository: str, *, head: str | None = None, per_page: int = 100, page: int = 1
    ) -> tuple[PullRequest, ...]:
        pulls = reversed(self[repository].pull_requests.values())
        found = [each for each in pulls if each.state == "open" and head in (None, each.head_ref)]
        return numbered_page(found, per_page, page)

    async def merged_pull_requests(
        self, repository: str, base: str, *, since: datetime | None = None, limit: int = 100
    ) -> tuple[PullRequest, ...]:
        pulls = sorted(self[repository].pull_requests.values(), key=lambda each: (each.updated_at, each.number))
        return tuple(each for each in reversed(pulls) if each.base_ref == base and each.merged_since(since))[:limit]

    async def pull_requests_of_commit(self, repository: str, sha: str) -> tuple[PullRequest, ...]:
        sha = await self.commit_sha(repository, sha)
        pulls = self[repository].pull_requests.values()
        return tuple(each for each in pulls if sha in (each.merge_commit_sha, each.head_sha))

    async def latest_commits(
        self, repository: str, *, limit: int = 100, since: datetime | None = None
    ) -> tuple[PastCommit, ...]:
        found = self[repository]
        commits = (found.log[sha] for sha in found.ancestry(await self.commit_sha(repository))[::-1])
        return tuple(each for each in commits if since is None or each.at >= since)[:limit]

    async def commits_of_file(self, repository: str, path: str, *, limit: int = 5) -> tuple[PastCommit, ...]:
        found = self[repository]
        shas = found.ancestry(await self.commit_sha(repository))
        contents = [None, *(found.commits[sha].get(path) for sha in shas)]
        changing = [found.log[sha] for index, sha in enumerate(shas) if contents[index] != contents[index + 1]]
        return tuple(changing[::-1][:limit])

    async def commit(self, repository: str, sha: str, *, per_page: int = 100, page: int = 1) -> PastCommit:
        found = self[repository]
        commit = found.log[await self.commit_sha(repository, sha)]
        before = found.commits[commit.parents[0]] if commit.parents else {}
        return replace(commit, files=numbered_page(_changes(before, found.commits[commit.sha]), per_page, page))

    async def compare(self, repository: str, base: str, head: str, *, per_page: int = 100, page: int = 1) -> Comparison:
        found = self[repository]
        bases, heads = [found.ancestry(await self.commit_sha(repository, each)) for each in (base, head)]
        shared = sum(one == other for one, other in zip(bases, heads, strict=False))
        ahead, behind = heads[shared:], bases[shared:]
        status: Literal["ahead", "behind", "diverged", "identical"]
        status = ("diverged" if behind else "ahead") if ahead else ("behind" if behind else "identical")
        files = _changes(found.commits[heads[shared - 1]], found.commits[heads[-1]]) if page == 1 else []
        return Comparison(
            status=status,
            merge_base_sha=heads[shared - 1],
            total_commits=len(ahead),
            behind_by=len(behind),
            commits=numbered_page([found.log[sha] for sha in ahead], per_page, page),
            files=tuple(files[:_MAX_COMPARED_FILES]),
        )


def _changes(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> list[ChangedFile]:
    paths = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
    return [_change(path, before.get(path), after.get(path)) for path in paths]


def _change(path: str, old: bytes | None, new: bytes | None) -> ChangedFile:
    status = "added" if old is None else "removed" if new is None else "modified"
    if b"\0" in (old or b"") + (new or b""):
        return ChangedFile(path=path, status=status)
    old_lines, new_lines = ((each or b"").decode(errors="replace").splitlines() for each in (old, new))
    lines = list(difflib.unified_diff(old_lines, new_lines, lineterm=""))[2:]
    additions, deletions = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    return ChangedFile(path=path, status=status, additions=additions, deletions=deletions, patch="\n".join(lines))
