"""Issues, their comments, labels, assignees and reactions."""

import heapq

from issuelens.domain.refs import has_name
from issuelens.domain.tracker.issues import Comment, Reaction
from issuelens.domain.tracker.pull_requests import PullRequest
from issuelens.domain.tracker.suggestions import Change
from tests.rigs.github.render import account
from tests.rigs.github.routes.uploads import body_html
from tests.rigs.github.routing import REPO, Rejected, Reply, route

ISSUE = REPO + "/issues/{issue_number}"
COMMENT = REPO + "/issues/comments/{comment_id}"
_DEEPEST_NUMBERED_ITEM = 1000
LISTED = 30_000
"""The repository-wide listings of comments and events end here, with no sign that there are more."""


@route("GET", REPO + "/issues", "issues")
async def list_issues(call):
    per_page, page = call.paging.values()
    state, since = call.query.get("state", "open"), call.since
    sign = 1 if call.query.get("direction") == "asc" else -1
    field = f"{call.query.get('sort', 'created')}_at"
    issues = call.repo.issues
    chosen = (each for each in list(issues.values()) if not since or each.updated_at >= since)
    if not _may_see_pulls(call):
        chosen = (each for each in chosen if not each.is_pull_request)
    keys = [
        (sign * getattr(each, field).timestamp(), sign * each.number) for each in chosen if state in ("all", each.state)
    ]
    skipped = (page - 1) * per_page
    if after := call.query.get("after"):
        cursor = tuple(map(float, after.split("_")))
        keys, skipped = [key for key in keys if key > cursor], 0
    elif skipped >= _DEEPEST_NUMBERED_ITEM:
        raise Rejected(422, "Pagination with the page parameter is not supported for large datasets")
    shown = heapq.nsmallest(skipped + per_page, keys)[skipped:]
    more = len(keys) > skipped + per_page
    headers = call.link(after="_".join(map(str, shown[-1])), page=page + 1) if more else {}
    return Reply([call.render.issue(issues[abs(number)]) for _, number in shown], headers=headers)


@route("GET", REPO + "/issues/comments", "issues")
async def list_comments(call):
    since, field = call.since, f"{call.query.get('sort', 'created')}_at"
    comments = (each for thread in list(call.repo.comments.values()) if thread for each in thread.values())
    recent = [each for each in comments if not since or each.updated_at >= since]
    recent.sort(key=lambda each: getattr(each, field), reverse=call.query.get("direction") == "desc")
    return call.paged(recent[:LISTED], call.render.comment)


@route("GET", REPO + "/issues/events", "issues")
async def list_events(call):
    def render(event):
        shown = call.render.event(event) | {"issue": call.render.issue(call.repo.issues[event.issue_number])}
        if "assignee" in shown:  # here GitHub makes the person assigned the actor
            shown |= {"actor": shown["assignee"], "assigner": shown["actor"]}
        return shown

    events = [each for timeline in list(call.repo.events.values()) for each in timeline]
    return call.paged(sorted(events, key=lambda each: -each.id)[:LISTED], render)


@route("GET", ISSUE, "issues")
async def get_issue(call):
    issue = await call.tracker.issue(call.ref)
    rendered = {"body_html": body_html(call.github, issue.body)} if "html" in call.headers.get("accept", "") else {}
    return call.render.issue(issue) | rendered


@route("PATCH", ISSUE, "issues")
async def update_issue(call):
    if isinstance(call.json.get("type"), dict):
        await _send(call, "set_type", call.json["type"], "value")
    elif "type" in call.json:
        await call.tracker.set_type(call.ref, call.json["type"])
    for each in call.json.get("issue_field_values", ()):
        await _send(call, "add_field", each, "value", field_id=each["field_id"])
    if call.json.get("state") == "open":
        await call.tracker.reopen_issue(call.ref)
    elif state := call.json.get("state"):
        reason, original = call.json.get("state_reason") or "completed", None
        if reason == "duplicate" and (wanted := call.json.get("duplicate_issue_id")):
            original = next((each for each in call.repo.issues if call.render.issue_id(each) == wanted), None)
            if original is None:
                raise Rejected(422, "Validation Failed")
        if isinstance(state, dict):
            await _send(call, "close_issue", state | {"why": reason}, "why", original=original)
        else:
            await call.tracker.close_issue(call.ref, reason, original)
    return await get_issue(call)


@route("GET", ISSUE + "/timeline", "issues")
async def timeline(call):
    def render(item):
        if isinstance(item, Comment):
            return call.render.comment(item) | {"event": "commented", "actor": account(item.author.login)}
        return call.render.mention(item) if isinstance(item, PullRequest) else call.render.event(item)

    found = await call.tracker.timeline(call.ref)
    items = sorted([*found.comments, *found.events], key=lambda each: each.id)
    return call.paged([*items, *(call.repo.pull_requests_mentioning(call.ref) if _may_see_pulls(call) else ())], render)


@route("GET", ISSUE + "/comments", "issues")
async def issue_comments(call):
    return call.paged((await call.tracker.timeline(call.ref)).comments, call.render.comment)


@route("POST", ISSUE + "/comments", "issues")
async def add_comment(call):
    return Reply(call.render.comment(await call.tracker.add_comment(call.ref, _body(call))), 201)


@route("GET", COMMENT, "issues")
async def get_comment(call):
    return call.render.comment(await call.tracker.comment(*await _target(call)))


@route("PATCH", COMMENT, "issues")
async def edit_comment(call):
    return call.render.comment(await call.tracker.edit_comment(*await _target(call), _body(call)))


@route("GET", REPO + "/labels", "issues")
async def labels(call):
    return call.paged(call.repo.labels, lambda label: call.render.label(label.name, label.description or None))


@route("POST", ISSUE + "/labels", "issues")
async def add_labels(call):
    for label in call.json["labels"]:
        plain = isinstance(label, str)
        await (call.tracker.add_label(call.ref, label) if plain else _send(call, "add_label", label, "name"))
    return (await get_issue(call))["labels"]


@route("DELETE", ISSUE + "/labels/{name}", "issues")
async def remove_label(call):
    if not has_name((await call.tracker.issue(call.ref)).labels, call.params["name"]):
        raise Rejected(404, "Label does not exist")
    await call.tracker.remove_label(call.ref, call.params["name"])
    return (await get_issue(call))["labels"]


@route("POST", ISSUE + "/assignees", "issues")
async def add_assignees(call):
    for login in call.json["assignees"]:
        plain = isinstance(login, str)
        await (call.tracker.add_assignee(call.ref, login) if plain else _send(call, "add_assignee", login, "login"))
    return Reply(await get_issue(call), 201)


@route("DELETE", ISSUE + "/assignees", "issues")
async def remove_assignees(call):
    for login in call.json["assignees"]:
        await call.tracker.remove_assignee(call.ref, login)
    return await get_issue(call)


@route("GET", ISSUE + "/reactions", "issues")
@route("GET", COMMENT + "/reactions", "issues")
async def reactions(call):
    return call.paged(await call.tracker.reactions(*await _target(call)), call.render.reaction)


@route("POST", ISSUE + "/reactions", "issues")
@route("POST", COMMENT + "/reactions", "issues")
@route("POST", REPO + "/pulls/comments/{comment_id}/reactions", "pull_requests")
async def react(call):
    assert call.json["content"] == "eyes", "the tracker has no other reaction"
    in_review = call.path.split("/")[4] == "pulls"
    new = await call.tracker.react_with_eyes(*await _target(call, in_review), in_review=in_review)
    return Reply(call.render.reaction(Reaction("eyes", await call.tracker.identity())), 201 if new else 200)


async def _send(call, action, given, key, **more):
    """A value that came as an object, with a rationale, a confidence or `suggest`."""
    change = Change(action, given[key], reason=given.get("rationale", ""), confidence=given.get("confidence"), **more)
    await call.tracker.send_changes(call.ref, [change], suggest=given.get("suggest", False))


async def _target(call, in_review=False):
    if "comment_id" not in call.params:
        return call.ref, None
    comment_id = int(call.params["comment_id"])
    return await call.tracker.commented_on(call.name, comment_id, in_review=in_review), comment_id


def _body(call):
    if len(call.json["body"]) > 65_536:
        raise Rejected(422, "Body is too long (maximum is 65536 characters)")
    return call.json["body"]


def _may_see_pulls(call):
    """GitHub does not document what a listing shows to a token that may read only issues; we assume the least."""
    return call.repo.info.visibility == "public" or "pull_requests" in call.caller.permissions
