"""Issue types, and the organization's issue fields."""

from issuelens.domain.refs import same_name
from issuelens.domain.tracker.fields import TYPE
from tests.rigs.github.render import id_of
from tests.rigs.github.routes.issues import ISSUE
from tests.rigs.github.routing import REPO, Rejected, Reply, route

VALUES = ISSUE + "/issue-field-values"


@route("GET", REPO + "/issue-types", "metadata")
async def issue_types(call):
    if not (types := [option for field in call.repo.fields if field.name == TYPE for option in field.options]):
        raise Rejected(404)
    return [call.render.issue_type(each.name, each.description) | {"is_enabled": True} for each in types]


@route("GET", "/orgs/{org}/issue-fields")
async def issue_fields(call):
    repositories = call.github.tracker.repositories.values()
    owned = (each for each in repositories if same_name(each.info.name.partition("/")[0], call.params["org"]))
    if not (fields := {field for each in owned for field in each.fields if field.name != TYPE}):
        raise Rejected(404)
    if call.caller.kind != "personal" and "issue_fields" not in call.caller.permissions:
        raise Rejected(403, "Resource not accessible by integration")
    return [
        {
            "id": field.id,
            "node_id": f"IF_{field.id}",
            "name": field.name,
            "description": field.description or None,
            "data_type": "single_select",
            "visibility": "organization_members_only" if field.members_only else "all",
            "options": [
                {"id": id_of(each.name), "name": each.name, "description": each.description or None}
                for each in field.options
            ],
        }
        for field in sorted(fields, key=lambda field: field.id)
    ]


@route("GET", VALUES, "issues")
async def field_values(call):
    return call.paged(await call.tracker.field_values(call.ref), call.render.field_value)


@route("POST", VALUES, "issues")
async def add_field_values(call):
    _require_push_access(call)
    for each in call.json["issue_field_values"]:
        await call.tracker.set_field(call.ref, each["field_id"], each["value"])
    return await field_values(call)


@route("DELETE", VALUES + "/{issue_field_id}", "issues")
async def delete_field_value(call):
    _require_push_access(call)
    field_id = int(call.params["issue_field_id"])
    if all(each.field_id != field_id for each in await call.tracker.field_values(call.ref)):
        raise Rejected(404)
    await call.tracker.clear_field(call.ref, field_id)
    return Reply(None, 204)


def _require_push_access(call):
    if not call.repo.can_push(call.caller.login):
        raise Rejected(403, "Must have push access to repository")
