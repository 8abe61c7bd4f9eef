"""Opening a pull request, and creating a label."""

from issuelens.adapters.in_memory.coding import InMemoryDrafts
from issuelens.domain.tracker.issues import Label
from tests.rigs.github.routing import REPO, Rejected, Reply, route


@route("POST", REPO + "/pulls", "pull_requests")
async def open_pull_request(call):
    """With a Git server in `state["git"]`, the branch is the one that was pushed there."""
    sent, git = call.json, call.github.state.get("git")
    assert sent["draft"] is True, "IssueLens opens only drafts"
    if call.repo.info.visibility != "public" and "contents" not in call.caller.permissions:
        unreadable = {"resource": "PullRequest", "code": "custom", "message": "not all refs are readable"}
        raise Rejected(422, "Validation Failed", errors=[unreadable])
    if git and sent["head"] not in call.repo.branches:
        call.repo.commit(git.files(call.name, sent["head"]), sent["head"])
    drafts = InMemoryDrafts(call.tracker)
    pull = await drafts.open_draft(call.name, sent["head"], sent["base"], sent["title"], sent["body"])
    return Reply(call.render.pull_request(pull), 201)


@route("POST", REPO + "/labels", "issues")
async def create_label(call):
    await InMemoryDrafts(call.tracker).create_label(call.name, Label(**call.json))
    return Reply(call.render.label(**call.json), 201)
