"""Apps, tokens and people."""

import time
from datetime import UTC, datetime

from issuelens.domain.refs import matches_any
from tests.rigs.github.accounts import APP_ID, APP_SLUG, INSTALLATION_ID
from tests.rigs.github.render import EPOCH, account, links, stamp
from tests.rigs.github.routing import REPO, Rejected, Reply, route

_DATES = {"created_at": EPOCH, "updated_at": EPOCH}


@route("POST", "/api/graphql", api=False)
async def graphql(call):
    if "lastEditedAt editor { login }" in call.json["query"]:
        asked = call.json["variables"]
        edit = call.github.tracker[f"{asked['owner']}/{asked['name']}"].edits.get(asked["number"])
        issue = {"lastEditedAt": edit and stamp(edit.at), "editor": edit and {"login": edit.editor.login}}
        return {"data": {"repository": {"issue": issue}}}
    assert call.json == {"query": "{ viewer { login } }"}
    return {"data": {"viewer": {"login": call.github.accounts.identify(call.headers.get("authorization")).login}}}


@route("GET", "/user")
async def user(call):
    if call.caller.kind == "anonymous":
        raise Rejected(401, "Requires authentication")
    if call.caller.kind != "personal":
        raise Rejected(403, "Resource not accessible by integration")
    counts = dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0)
    profile = dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location", "name"))
    return account(call.caller.login) | counts | profile | _DATES


@route("GET", "/app")
async def app(call):
    accounts = _as_app(call)
    return {
        **links(call.github.server_url, "external html"),
        **_DATES,
        "id": int(APP_ID),
        "node_id": "A",
        "slug": APP_SLUG,
        "name": "IssueLens",
        "description": None,
        "owner": account(accounts.app_owner),
        "permissions": accounts.app_permissions,
        "events": [],
    }


@route("GET", REPO + "/installation")
async def installation(call):
    accounts = _as_app(call)
    if not matches_any(accounts.installed_on, call.name):
        raise Rejected(404)
    return {
        **links(call.github.api_url, "access_tokens html repositories"),
        **dict.fromkeys(("single_file_name", "suspended_by", "suspended_at")),
        **_DATES,
        "id": INSTALLATION_ID,
        "app_id": int(APP_ID),
        "app_slug": APP_SLUG,
        # The description wants an account to fit the shape of a user and that of an enterprise at once.
        "account": account(owner := call.params["owner"]) | {"name": owner, "slug": owner} | _DATES,
        "target_id": 1,
        "target_type": "Organization",
        "repository_selection": "selected",
        "permissions": accounts.app_permissions,
        "events": [],
    }


@route("POST", "/app/installations/{installation_id}/access_tokens")
async def access_token(call):
    accounts, asked = _as_app(call), call.json or {}
    permissions = asked.get("permissions", accounts.app_permissions)
    if any(accounts.app_permissions.get(name) not in (level, "write") for name, level in permissions.items()):
        raise Rejected(422, "The permissions requested are not granted to this installation.")
    wanted = [*(name.lower() for name in asked.get("repositories", ())), *asked.get("repository_ids", ())]
    scope = [
        info.name
        for info in (each.info for each in call.github.tracker.repositories.values())
        if matches_any(accounts.installed_on, info.name)
        and (not wanted or info.id in wanted or info.name.lower().partition("/")[2] in wanted)
    ]
    if len(scope) < len(wanted):
        raise Rejected(422, "There is at least one repository that does not exist or is not accessible.")
    expires = time.time() + accounts.token_seconds
    token = accounts.issue("installation", f"{APP_SLUG}[bot]", permissions, scope, expires)
    return Reply({"token": token, "expires_at": stamp(datetime.fromtimestamp(expires, UTC))}, 201)


@route("GET", REPO, "metadata")
async def repository(call):
    return call.render.repository()


@route("GET", REPO + "/assignees/{assignee}", "issues")
async def assignable(call):
    if not await call.tracker.is_assignable(call.name, call.params["assignee"]):
        raise Rejected(404)
    return Reply(status=204)


@route("GET", REPO + "/collaborators/{username}/permission", "metadata")
async def permission(call):
    if call.caller.kind == "anonymous":
        raise Rejected(401, "Requires authentication")
    level = "write" if await call.tracker.can_write(call.name, call.params["username"]) else "read"
    role = "triage" if call.params["username"] in call.repo.triagers else level
    return {"permission": level, "role_name": role, "user": account(call.params["username"]) | {"role_name": role}}


def _as_app(call):
    if call.caller.kind != "app":
        raise Rejected(401, "A JSON web token could not be decoded")
    return call.github.accounts
