"""A worker's runs in GitHub Actions."""

from collections.abc import Mapping

from msgspec import Struct

from issuelens.adapters.github.artifacts import Artifacts, GitHubArtifacts
from issuelens.adapters.github.client import GitHubClient
from issuelens.adapters.github.coordination import dispatch
from issuelens.adapters.github.endpoints import PAGE_SIZE, Endpoint, Parameter, endpoint
from issuelens.domain.effects.workflow import Delegation, WorkerRun

ARTIFACT = "issuelens-result"
RESULT_FILE = "result.json"


class _Run(Struct):
    id: int
    display_title: str
    html_url: str
    status: str | None = None
    conclusion: str | None = None

    def value(self) -> WorkerRun:
        if self.status != "completed":
            return WorkerRun(self.id, "running" if self.status == "in_progress" else "queued", self.html_url)
        if self.conclusion == "cancelled":
            return WorkerRun(self.id, "cancelled", self.html_url)
        return WorkerRun(self.id, "completed" if self.conclusion == "success" else "failed", self.html_url)


class _Runs(Struct):
    workflow_runs: tuple[_Run, ...]


class GitHubWorkflows:
    def __init__(self, client: GitHubClient) -> None:
        self._client = client

    async def latest(self, delegation: Delegation) -> WorkerRun | None:
        # Only a writer can dispatch, whereas anyone's pull request can start a run with a name of their choosing.
        query: dict[str, Parameter] = {"event": "workflow_dispatch", "branch": delegation.ref, "per_page": PAGE_SIZE}
        listed = await self._client.read(_at(delegation, "workflows", delegation.workflow, "runs", **query), _Runs)
        return next((run.value() for run in listed.workflow_runs if run.display_title == delegation.run_name), None)

    async def dispatch(self, delegation: Delegation, inputs: Mapping[str, str]) -> None:
        await dispatch(self._client, delegation.repository, delegation.workflow, delegation.ref, inputs)

    async def cancel(self, delegation: Delegation, run_id: int) -> None:
        await self._client.write("POST", _at(delegation, "runs", run_id, "cancel"))

    async def result(self, delegation: Delegation, run_id: int, max_bytes: int) -> bytes | None:
        listed = await self._client.read(_at(delegation, "runs", run_id, "artifacts", name=ARTIFACT), Artifacts)
        if (artifact := next((each for each in listed.artifacts if not each.expired), None)) is None:
            return None
        artifacts = GitHubArtifacts(self._client, delegation.repository)
        return await artifacts.read(artifact, RESULT_FILE, max_bytes, run_id=run_id)


def _at(delegation: Delegation, *segments: str | int, **query: Parameter) -> Endpoint:
    return endpoint(delegation.repository, "actions", "actions", *segments, **query)
