"""Draft pull requests and their labels."""

from issuelens.adapters.github.client import GitHubClient
from issuelens.adapters.github.endpoints import endpoint
from issuelens.adapters.github.tracker import GitHubTracker
from issuelens.adapters.github.wire_changes import WirePull
from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.issues import Label
from issuelens.domain.tracker.pull_requests import PullRequest


class GitHubDrafts:
    def __init__(self, client: GitHubClient) -> None:
        self._client = client
        self._issues = GitHubTracker(client)

    async def pull_from(self, repository: str, branch: str) -> PullRequest | None:
        head = f"{repository.partition('/')[0]}:{branch}"
        at = endpoint(repository, "pull_requests", "pulls", state="all", head=head, per_page=1)
        return next((each.value() for each in await self._client.read(at, tuple[WirePull, ...])), None)

    async def open_draft(self, repository: str, branch: str, base: str, title: str, body: str) -> PullRequest:
        request = {"head": branch, "base": base, "title": title, "body": body, "draft": True}
        # Without the `contents` permission, GitHub cannot see the two branches of a private repository.
        at = endpoint(repository, "pull_requests", "pulls").also_reading("contents")
        return (await self._client.write("POST", at, request, WirePull)).value.value()

    async def label_draft(self, repository: str, number: int, label: str) -> tuple[str, ...]:
        return await self._issues.add_label(IssueRef(repository, number), label)

    async def unlabel_draft(self, repository: str, number: int, label: str) -> tuple[str, ...]:
        return await self._issues.remove_label(IssueRef(repository, number), label)

    async def create_label(self, repository: str, label: Label) -> None:
        await self._client.write("POST", endpoint(repository, "issues", "labels"), label)
