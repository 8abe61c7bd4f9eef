"""Suggestions on an issue. They are made through the routes that write, in `issues.py`."""

from tests.rigs.github.render import EPOCH, account, id_of, stamp
from tests.rigs.github.routes.issues import ISSUE
from tests.rigs.github.routing import Rejected, route


@route("GET", ISSUE + "/suggestions", "issues")
async def list_suggestions(call):
    if call.caller.kind == "anonymous" or (listed := await call.tracker.suggestions(call.ref)) is None:
        raise Rejected(404)
    wanted = call.query.get("state", "pending")
    return call.paged([each for each in listed if wanted in ("all", each.state)], lambda each: _shown(call, each))


@route("POST", ISSUE + "/suggestions/{suggestion_id}/approve", "issues")
@route("POST", ISSUE + "/suggestions/{suggestion_id}/dismiss", "issues")
async def resolve(call):
    wanted = int(call.params["suggestion_id"])
    await call.tracker.resolve_suggestion(call.ref, wanted, approve=call.path.endswith("/approve"))
    return next(_shown(call, each) for each in await call.tracker.suggestions(call.ref) if each.id == wanted)


@route("GET", "/user/{account_id}")
async def user_by_id(call):
    repos = call.github.tracker.repositories.values()
    for login in (each for repo in repos for each in (*repo.maintainers, *repo.suggestions.authors.values())):
        if id_of(login) == int(call.params["account_id"]):
            blank = dict.fromkeys(("name", "company", "blog", "location", "email", "hireable", "bio"))
            counts = dict.fromkeys(("public_repos", "public_gists", "followers", "following"), 0)
            return account(login) | blank | counts | dict.fromkeys(("created_at", "updated_at"), EPOCH)
    raise Rejected(404)


def _shown(call, suggested):
    """As in the description's example, a label or a person is given by its id alone."""
    change, actor_id = suggested.change, id_of(call.repo.suggestions.authors[suggested.id])
    by_another = id_of("a maintainer") if suggested.state in ("approved", "dismissed") else None
    targets = {"add_field": change.field_id, "close_issue": change.original and call.render.issue_id(change.original)}
    return {
        "id": suggested.id,
        "issue_id": call.render.issue_id(call.ref.number),
        "action": change.action,
        "state": suggested.state,
        "target_id": targets.get(change.action, id_of(change.name)),
        "target_value": change.name if change.action in ("set_type", "add_field") else None,
        "rationale": change.reason or None,
        "confidence": change.confidence and change.confidence.upper(),
        "actor_id": actor_id,
        "issue_event_id": None,
        "resolved_by": actor_id if suggested.withdrawn_at else by_another,
        "created_at": stamp(suggested.made_at),
        "updated_at": stamp(suggested.withdrawn_at or suggested.made_at),
    }
