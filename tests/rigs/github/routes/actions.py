"""Workflow runs. A test plays the worker through `runs(github)`."""

import io
import zipfile
from dataclasses import dataclass

from issuelens.domain.clock import now
from tests.rigs.github.render import links, node, stamp
from tests.rigs.github.routing import REPO, Reply, route

ACTIONS = REPO + "/actions"


@dataclass
class Run:
    id: int
    workflow: str
    ref: str
    inputs: dict
    status: str = "queued"
    conclusion: str | None = None
    artifact: bytes | None = None
    artifact_name: str = "issuelens-result"
    event: str = "workflow_dispatch"

    def finish(self, result=None, conclusion="success", name="result.json"):
        if result is not None:
            with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(name, result)
            self.artifact = packed.getvalue()
        self.status, self.conclusion = "completed", conclusion


def runs(github):
    return github.state.setdefault("runs", [])


def upload(github, workflow, event, name, file, content):
    """A finished run on the default branch, with one artifact."""
    runs(github).append(run := Run(len(runs(github)) + 1, workflow, "main", {}, artifact_name=name, event=event))
    run.finish(content, name=file)


def _run(call):
    return runs(call.github)[int(call.params.get("run_id") or call.params["artifact_id"]) - 1]


@route("POST", ACTIONS + "/workflows/{workflow_id}/dispatches", "actions")
async def dispatch(call):
    runs(call.github).append(Run(len(runs(call.github)) + 1, call.params["workflow_id"], **call.json))
    return Reply(status=204)


def _rendered_run(call, run):
    url, repository = f"{call.render.url}/actions/runs/{run.id}", call.render.repository()
    return links(url, "jobs logs check_suite artifacts cancel rerun workflow html") | {
        **node(run.id, url),
        **dict.fromkeys(("created_at", "updated_at"), stamp(now())),
        **dict.fromkeys(("repository", "head_repository"), repository),
        "display_title": f"issuelens {run.inputs.get('correlation_id')}",
        "event": run.event,
        "status": run.status,
        "conclusion": run.conclusion,
        "head_branch": run.ref,
        "head_sha": call.repo.branches[call.repo.info.default_branch],
        "head_commit": None,
        "path": f".github/workflows/{run.workflow}",
        "run_number": run.id,
        "workflow_id": 1,
        "pull_requests": [],
    }


@route("GET", ACTIONS + "/runs/{run_id}", "actions")
async def get_run(call):
    return _rendered_run(call, _run(call))


@route("GET", ACTIONS + "/workflows/{workflow_id}/runs", "actions")
async def list_runs(call):
    wanted = (call.params["workflow_id"], call.query["branch"])
    found = [_rendered_run(call, run) for run in reversed(runs(call.github)) if (run.workflow, run.ref) == wanted]
    return {"total_count": len(found), "workflow_runs": found}


@route("POST", ACTIONS + "/runs/{run_id}/cancel", "actions")
async def cancel(call):
    _run(call).finish(conclusion="cancelled")
    return Reply({}, 202)


def _artifacts(call, among):
    def render(run):
        url, home = f"{call.render.url}/actions/artifacts/{run.id}", call.repo.info.id
        origin = {"id": run.id, "repository_id": home, "head_repository_id": home, "head_branch": run.ref}
        artifact = node(run.id, url) | dict.fromkeys(("created_at", "updated_at", "expires_at"), stamp(now()))
        artifact |= {"name": run.artifact_name, "archive_download_url": f"{url}/zip", "expired": False}
        return artifact | {"size_in_bytes": len(run.artifact), "workflow_run": origin}

    found = [render(run) for run in among if run.artifact and call.query.get("name") in (None, run.artifact_name)]
    return {"total_count": len(found), "artifacts": found}


@route("GET", ACTIONS + "/runs/{run_id}/artifacts", "actions")
async def artifacts(call):
    return _artifacts(call, [_run(call)])


@route("GET", ACTIONS + "/artifacts", "actions")
async def all_artifacts(call):
    return _artifacts(call, reversed(runs(call.github)))


@route("GET", ACTIONS + "/artifacts/{artifact_id}/{archive_format}", "actions")
async def download(call):
    return Reply(status=302, headers={"location": f"{call.github.server_url}/blobs/{call.params['artifact_id']}"})


@route("GET", "/blobs/{artifact_id}", api=False)
async def blob(call):
    assert not call.headers.get("authorization"), "the link itself grants access"
    return Reply(_run(call).artifact)
