"""Checks for a coordinator, which keeps one wiki for several repositories.

Anyone who can dispatch its workflow can name any source, so each claim is verified.
"""

from collections.abc import Mapping

from msgspec import Struct

from issuelens.domain.errors import Refused
from issuelens.domain.refs import has_name, same_name
from issuelens.domain.tracker.issues import Repository

SOURCE_WORKFLOW = ".github/workflows/team-memory-post-merge.yml"
COORDINATOR_WORKFLOW = ".github/workflows/team-memory-coordinator.yml"


class SourceRun(Struct, frozen=True, kw_only=True):
    """One attempt of the workflow run that asked for the update."""

    id: int
    attempt: int
    event: str
    workflow: str
    branch: str | None
    head_sha: str
    repository_id: int
    head_repository_id: int | None
    actor: str
    triggering_actor: str


def workflow_ref(repository: Repository, workflow: str) -> str:
    return f"{repository.name}/{workflow}@refs/heads/{repository.default_branch}"


def check_listed(name: str, coordinator: Repository, allowed: Mapping[str, int]) -> None:
    """Checks the name against the allow-list, before any request is made to that repository."""
    if not has_name([coordinator.name, *allowed], name):
        raise Refused(f"{name} is not one of this coordinator's sources; add it to `source-repositories`.")


def check_source(name: str, source: Repository, coordinator: Repository, allowed: Mapping[str, int]) -> None:
    """Checks the id as well, since anyone can take over the name of a deleted or renamed repository."""
    ids = {each.lower(): number for each, number in {**allowed, coordinator.name: coordinator.id}.items()}
    if not same_name(name, source.name) or ids.get(name.lower()) != source.id:
        raise Refused(f"{name} is not the repository that `source-repositories` lists; check its name and id.")
    if source.id != coordinator.id and {source.visibility, coordinator.visibility} != {"public"}:
        raise Refused(f"{name} and {coordinator.name} must both be public to share a coordinator; give each its own.")


def check_run(run: SourceRun, source: Repository, after: str) -> None:
    """Checks that the run was started by the push to `after`. GitHub does not record where that push began."""
    faults = {
        "was not started by a push": run.event != "push",
        f"is not a run of {SOURCE_WORKFLOW}": run.workflow != SOURCE_WORKFLOW,
        "did not run on the default branch": run.branch != source.default_branch,
        "ran another repository's code": {run.repository_id, run.head_repository_id} != {source.id},
        "did not run at `push-after`": run.head_sha != after,
    }
    if fault := next((fault for fault, found in faults.items() if found), None):
        raise Refused(f"Run {run.id} of {source.name} {fault}; pass on the post-merge workflow's own values.")
