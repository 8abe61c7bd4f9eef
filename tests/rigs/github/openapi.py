"""Checks traffic against GitHub's own OpenAPI description."""

from functools import cache

import msgspec
from jsonschema import Draft4Validator
from jsonschema.exceptions import best_match

from tests.rigs.programs import require_npm

# GitHub's own links carry this cursor, though the description leaves it out.
_UNDESCRIBED_PARAMETERS = {"after"}
_resolved = {}


@cache
def description():
    return msgspec.json.decode((require_npm("@octokit/openapi") / "generated/api.github.com.json").read_bytes())


def request_problem(route, call):
    operation = _operation(route.method, route.template)
    if operation is None:
        return "the description has no such operation"
    parameters = {each["name"]: each for each in operation.get("parameters", ()) if each["in"] == "query"}
    for name in call.query.keys() - _UNDESCRIBED_PARAMETERS:
        if name not in parameters:
            return f"the parameter {name} is not described"
        schema, value = parameters[name]["schema"], call.query[name]
        if problem := _problem(schema, int(value) if schema.get("type") == "integer" else value):
            return f"{name}: {problem}"
    if missing := [name for name, each in parameters.items() if each.get("required") and name not in call.query]:
        return f"{missing} are required"
    body = operation.get("requestBody", {})
    if route.template.endswith("{issue_number}") and isinstance(state := (call.json or {}).get("state"), dict):
        # The description has a suggested closing only in the reply. GitHub's own MCP server sends it like a type.
        schema = body["content"]["application/json"]["schema"]
        return _problem(schema["properties"]["type"], state) or _problem(schema, call.json | {"state": state["value"]})
    if call.body and not body:
        return "it takes no body"
    if call.body or body.get("required"):
        return _problem(body["content"]["application/json"]["schema"], call.json)
    return None


def reply_problem(route, reply):
    responses = _operation(route.method, route.template)["responses"]
    if str(reply.status) not in responses:
        return f"status {reply.status} is not described"
    schema = responses[str(reply.status)].get("content", {}).get("application/json", {}).get("schema")
    return _problem(schema, reply.body) if schema and not isinstance(reply.body, bytes) else None


def _problem(schema, value):
    validator = Draft4Validator(schema)
    if validator.is_valid(value):
        return None
    error = best_match(validator.iter_errors(value))
    return f"{error.json_path}: {error.message[:300]}"


@cache
def _operation(method, template):
    return _plain(description()["paths"].get(template, {}).get(method.lower()))


def _plain(node):
    """OpenAPI 3.0 as plain JSON Schema: references resolved, and `nullable` spelt out."""
    if isinstance(node, list):
        return [_plain(each) for each in node]
    if not isinstance(node, dict):
        return node
    if isinstance(reference := node.get("$ref"), str):
        if reference not in _resolved:
            _, _, section, name = reference.split("/")
            _resolved[reference] = {}  # filled in place, since some schemas contain themselves
            _resolved[reference].update(_plain(description()["components"][section][name]))
        return _resolved[reference]
    plain = {key: _plain(value) for key, value in node.items() if key not in ("example", "examples")}
    if "oneOf" in plain:
        plain["anyOf"] = plain.pop("oneOf")  # GitHub's alternatives overlap
    return {"anyOf": [{"type": "null"}, plain]} if node.get("nullable") is True else plain
