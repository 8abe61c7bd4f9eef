"""Issue types and fields, on the in-memory adapter and on the GitHub adapter."""

import pytest

from issuelens.domain.errors import InvalidInput
from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.fields import FieldValue

NAME = "acme/widgets"
ONE = IssueRef(NAME, 1)


@pytest.fixture(params=["in memory", "token", "app"])
def port(request, tracker, repo):
    repo.open_issue("Crash")
    if request.param == "in memory":
        return tracker
    request.getfixturevalue("github").accounts.app_permissions["issue_fields"] = "read"
    return request.getfixturevalue("connect")(request.param)


async def test_a_repository_may_have_none(port):
    assert await port.fields(NAME) == ()


async def test_a_type_is_set_changed_and_cleared(port, repo):
    types = repo.add_field("Type", "Bug", "Feature")
    assert await port.fields(NAME) == (types,)
    assert [await port.set_type(ONE, name) for name in ("bug", "Feature", None)] == ["Bug", "Feature", None]
    assert [(each.kind, each.subject, each.previous) for each in (await port.timeline(ONE)).events] == [
        ("issue_type_added", "Bug", ""),
        ("issue_type_changed", "Feature", "Bug"),
        ("issue_type_removed", "", "Feature"),
    ]
    with pytest.raises(InvalidInput):
        await port.set_type(ONE, "Epic")


async def test_a_type_is_dropped_in_silence_without_push_access(port, repo):
    repo.add_field("Type", "Bug")
    repo.triagers.append((await port.identity()).login)
    assert await port.set_type(ONE, "Bug") is None


async def test_setting_one_field_leaves_the_others(port, repo):
    priority, effort = repo.add_field("Priority", "High", "Low"), repo.add_field("Effort", "Small", members_only=True)
    repo.set_field(1, "Effort", "Small", by="ana")
    small, high = FieldValue(effort.id, "Effort", "Small"), FieldValue(priority.id, "Priority", "High")

    assert await port.fields(NAME) == (priority, effort)
    assert await port.set_field(ONE, priority.id, "High") == (small, high) == (await port.issue(ONE)).fields
    assert [await port.clear_field(ONE, priority.id) for _ in range(2)] == [(small,), (small,)]


async def test_an_issue_names_its_milestone_and_parent(port, repo):
    child = repo.open_issue("Part", milestone="2.0", parent=ONE)
    found = await port.issue(child.ref)
    assert (found.milestone, found.parent) == ("2.0", ONE)


async def test_an_app_without_the_organizations_permission_still_has_types(connect, repo):
    types, _ = repo.add_field("Type", "Bug"), repo.add_field("Priority", "High")
    assert await connect("app").fields(NAME) == (types,)
