"""What a coordinator reads. A test adds a source's run with `push_run`, and turns a workflow off in `state["off"]`."""

from issuelens.domain.clock import now
from issuelens.domain.team_memory.coordination import SOURCE_WORKFLOW
from tests.rigs.github.render import account, links, node, stamp
from tests.rigs.github.routing import REPO, Rejected, route


def push_run(github, repo, run_id, attempt=1, **fields):
    """`fields` replace those of GitHub's JSON."""
    branch = repo.info.default_branch
    usual = {"event": "push", "path": SOURCE_WORKFLOW, "head_branch": branch, "head_sha": repo.branches[branch]}
    github.state.setdefault("attempts", {})[repo.info.id, run_id, attempt] = usual | fields


@route("GET", REPO + "/actions/runs/{run_id}/attempts/{attempt_number}", "actions")
async def get_attempt(call):
    run_id, attempt = int(call.params["run_id"]), int(call.params["attempt_number"])
    if not (fields := call.github.state.get("attempts", {}).get((call.repo.info.id, run_id, attempt))):
        raise Rejected(404)
    url = f"{call.render.url}/actions/runs/{run_id}"
    return links(url, "jobs logs check_suite artifacts cancel rerun workflow html") | {
        **node(run_id, url),
        **dict.fromkeys(("created_at", "updated_at"), stamp(now())),
        **dict.fromkeys(("repository", "head_repository"), call.render.repository()),
        **dict.fromkeys(("actor", "triggering_actor"), account("developer")),
        **dict.fromkeys(("conclusion", "head_commit")),
        "display_title": "A merge",
        "status": "in_progress",
        "run_number": run_id,
        "run_attempt": attempt,
        "workflow_id": 1,
        "pull_requests": [],
        **fields,
    }


@route("GET", REPO + "/actions/workflows/{workflow_id}", "actions")
async def get_workflow(call):
    name, repo = call.params["workflow_id"], call.repo
    if (path := f".github/workflows/{name}") not in repo.commits[repo.branches[repo.info.default_branch]]:
        raise Rejected(404)
    url = f"{call.render.url}/actions/workflows/1"
    return links(url, "html badge") | {
        **node(1, url),
        **dict.fromkeys(("created_at", "updated_at"), stamp(now())),
        "name": name,
        "path": path,
        "state": "disabled_manually" if name in call.github.state.get("off", ()) else "active",
    }
