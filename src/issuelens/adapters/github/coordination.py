"""The Actions calls between a source repository and its coordinator."""

from collections.abc import Mapping

from msgspec import Struct

from issuelens.adapters.github.client import GitHubClient
from issuelens.adapters.github.endpoints import endpoint
from issuelens.adapters.github.wire import WireId, WireUser
from issuelens.domain.team_memory.coordination import SourceRun


class _Attempt(Struct):
    id: int
    run_attempt: int
    event: str
    path: str
    head_sha: str
    repository: WireId
    head_branch: str | None = None
    head_repository: WireId | None = None
    actor: WireUser | None = None
    triggering_actor: WireUser | None = None


class _Workflow(Struct):
    state: str


async def source_run(client: GitHubClient, repository: str, run_id: int, attempt: int) -> SourceRun:
    at = endpoint(repository, "actions", "actions", "runs", run_id, "attempts", attempt)
    run = await client.read(at.about(f"Attempt {attempt} of run {run_id} in {repository}"), _Attempt)
    return SourceRun(
        id=run.id,
        attempt=run.run_attempt,
        event=run.event,
        workflow=run.path.partition("@")[0],
        branch=run.head_branch,
        head_sha=run.head_sha,
        repository_id=run.repository.id,
        head_repository_id=run.head_repository.id if run.head_repository else None,
        actor=run.actor.login if run.actor else "",
        triggering_actor=run.triggering_actor.login if run.triggering_actor else "",
    )


async def is_active(client: GitHubClient, repository: str, workflow: str) -> bool:
    at = endpoint(repository, "actions", "actions", "workflows", workflow)
    return (await client.read(at.about(f"The workflow {workflow} in {repository}"), _Workflow)).state == "active"


async def dispatch(client: GitHubClient, repository: str, workflow: str, ref: str, inputs: Mapping[str, str]) -> None:
    at = endpoint(repository, "actions", "actions", "workflows", workflow, "dispatches")
    await client.write("POST", at.about(f"{workflow} in {repository}"), {"ref": ref, "inputs": inputs})
