"""What GitHub does that the simplest client would not expect."""

import time
from types import SimpleNamespace

import msgspec
import pytest

from issuelens.adapters.github.drafts import GitHubDrafts
from issuelens.adapters.github.endpoints import endpoint
from issuelens.adapters.github.responses import Response
from issuelens.adapters.github.webhooks import read_delivery
from issuelens.adapters.github.wire_changes import WireCommit
from issuelens.domain.errors import InvalidInput
from tests.rigs.github.render import Render


async def test_the_app_opens_a_draft_in_a_private_repository(github, connect, tracker):
    repo = tracker.add_repository("acme/secret", visibility="private")
    repo.commit({"a.py": "1"})
    repo.commit({"a.py": "2"}, "fix")
    client = connect("app").client
    request = {"head": "fix", "base": "main", "title": "Fix", "body": "", "draft": True}
    with pytest.raises(InvalidInput, match="Validation Failed: not all refs are readable"):
        await client.write("POST", endpoint("acme/secret", "pull_requests", "pulls"), request)

    assert (await GitHubDrafts(client).open_draft("acme/secret", "fix", "main", "Fix", "")).draft
    assert github.requests[-1].permissions == {"pull_requests": "write", "contents": "read"}


@pytest.mark.parametrize(
    ("errors", "said"),
    [
        ([{"resource": "Label", "field": "name", "code": "already_exists"}], "Failed: name already exists"),
        ([{"code": "custom", "message": "No commits.\n"}, "Too long"], "Failed: No commits; Too long"),
        ("Too long", "Failed: Too long"),
        ([7, {}], "Failed"),
        (None, "Failed"),
    ],
)
def test_the_causes_that_github_lists_are_passed_on(errors, said):
    assert Response("", 422, {}, msgspec.json.encode({"message": "Failed", "errors": errors})).message == said


@pytest.mark.parametrize(
    ("committer", "author", "year"),
    [(None, {"date": "2020-01-01T00:00:00Z"}, 2020), ({"name": "Ana"}, None, 1970)],
)
def test_a_commit_may_lack_a_committer_or_a_date(committer, author, year):
    sent = {"sha": "a", "commit": {"message": "", "committer": committer, "author": author}}
    assert msgspec.convert(sent, WireCommit).value().at.year == year


def test_a_webhooks_issue_may_have_a_null_assignee_and_no_state(repo):
    issue = Render("https://api.github.com", repo).issue(repo.open_issue("One")) | {"assignees": [None]}
    del issue["state"]
    event = {"action": "opened", "issue": issue, "repository": {"full_name": repo.info.name}}
    assert read_delivery("issues", msgspec.json.encode(event)).job


async def test_a_connection_outlasts_a_model_call(github, connect, repo, monkeypatch):
    port, issue = connect(), repo.open_issue("One")
    await port.issue(issue.ref)
    monkeypatch.setattr("httpcore._async.http11.time", SimpleNamespace(monotonic=lambda: time.monotonic() + 60))
    await port.issue(issue.ref)
    assert len(github.connections) == 1


@pytest.mark.parametrize("granted", [True, False])
async def test_a_private_issues_fix_is_seen_if_the_app_may_read_pull_requests(github, connect, tracker, granted):
    repo = tracker.add_repository("acme/secret", visibility="private")
    issue = repo.open_issue("One")
    repo.merge(repo.open_pull_request("Fix", {"a.py": "1"}, body="Fixes #1").number)
    if not granted:
        del github.accounts.app_permissions["pull_requests"]
    port = connect("app")
    await port.repository("acme/secret")
    listed = [each for each in (await port.list_issues("acme/secret")).items if each.is_pull_request]
    assert len((await port.timeline(issue.ref)).merges) == len(listed) == int(granted)
