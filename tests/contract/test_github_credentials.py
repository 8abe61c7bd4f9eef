"""The App, personal and Actions tokens, and no credentials at all."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from issuelens.adapters.github.relay import GitHubRelay
from issuelens.domain import errors
from issuelens.domain.refs import IssueRef
from issuelens.domain.sandbox.github import rest_read
from issuelens.domain.sandbox.requests import Request
from issuelens.entrypoints.settings import Settings
from issuelens.entrypoints.wiring.github import addresses, make_client
from tests.rigs.github.accounts import app_key_pem

NAME = "acme/widgets"
ONE = IssueRef(NAME, 1)


@pytest.fixture(autouse=True)
def issue(repo):
    return repo.open_issue("One")


def minted(github):
    return [each for each in github.accounts.tokens.values() if each.kind == "installation"]


@pytest.mark.parametrize(
    ("auth", "login", "owner"),
    [("token", "maintainer", None), ("actions", "github-actions[bot]", None), ("app", "issuelens[bot]", "acme")],
)
async def test_our_identity_is_the_author_of_our_comments(connect, auth, login, owner):
    port = connect(auth)

    assert (await port.add_comment(ONE, "Hello")).author == await port.identity()
    assert ((await port.identity()).login, await port.client.app_owner()) == (login, owner)


async def test_anyone_reads_what_is_public_and_writes_nothing(github, connect, tracker):
    tracker.add_repository("acme/secret", visibility="private")
    github.accounts.installed_on = []
    for auth, refusal in (("anonymous", "needs credentials"), ("app", "is not installed on acme/widgets")):
        port = connect(auth)
        assert (await port.issue(ONE)).title == "One"
        assert github.requests[-1].caller == "anonymous"
        assert not await port.can_write(NAME, "ana")
        assert await port.client.token(NAME, "contents") is None
        with pytest.raises(errors.NotFound):
            await port.repository("acme/secret")
        with pytest.raises(errors.IssueLensError, match=refusal):
            await port.add_label(ONE, "bug")
    assert not github.writes


async def test_each_app_token_has_one_repository_and_one_permission(github, connect, tracker):
    tracker.add_repository("acme/other")
    port = connect("app")
    await asyncio.gather(port.issue(ONE), port.timeline(ONE), port.labels(NAME))
    await port.file(NAME, "README.md")
    await port.add_label(ONE, "bug")
    await port.add_label(ONE, "p1")

    assert [each.permissions for each in minted(github)] == [
        {"issues": "read"},
        {"contents": "read"},
        {"issues": "write"},
    ]
    assert {each.repositories for each in minted(github)} == {(NAME,)}


@pytest.mark.parametrize(("lifetime", "tokens"), [(360, 1), (290, 2)])
async def test_an_app_token_is_replaced_five_minutes_early(github, connect, lifetime, tokens):
    github.accounts.token_seconds = lifetime
    port = connect("app")
    await port.issue(ONE)
    await port.issue(ONE)

    assert len(minted(github)) == tokens


async def test_a_revoked_app_token_is_replaced(github, connect):
    port = connect("app")
    await port.issue(ONE)
    github.accounts.tokens.clear()

    assert (await port.issue(ONE)).title == "One"


async def test_the_app_reaches_a_private_pull_request_through_the_issue_endpoints(connect, tracker):
    secret = tracker.add_repository("acme/secret", visibility="private")
    ref, port = secret.open_pull_request("Mend", {"a.py": ""}).ref, connect("app")

    assert (await port.issue(ref)).is_pull_request
    assert (await port.add_comment(ref, "Hello")).id in secret.comments[1]


@pytest.mark.parametrize(("route", "accept"), [("pulls/1", "application/vnd.github.v3.diff"), ("commits", "*/*")])
async def test_what_gh_asks_goes_with_every_read_that_the_app_has(github, connect, tracker, route, accept):
    secret = tracker.add_repository("acme/secret", visibility="private")
    secret.open_pull_request("Mend", {"a.py": ""})
    read = rest_read(Request("GET", f"/repos/acme/secret/{route}", accept))

    assert (await GitHubRelay(connect("app").client).send(read)).status == 200
    assert {level for each in minted(github) for level in each.permissions.values()} == {"read"}


async def test_an_apps_installation_token_knows_its_own_comments(github, connect):
    port = connect(gh_token=github.accounts.issue("installation", "other-app[bot]"))

    assert (await port.add_comment(ONE, "Hello")).author == await port.identity()


async def test_a_read_only_workflow_token_is_refused_once(github, connect):
    token = github.accounts.issue("actions", "github-actions[bot]", {"issues": "read"})
    with pytest.raises(errors.Forbidden, match="check your permissions"):
        await connect(gh_token=token).add_label(ONE, "bug")

    assert len(github.writes) == 1


async def test_a_permission_that_the_app_lacks_is_named(github, connect):
    github.accounts.app_permissions["issues"] = "read"
    with pytest.raises(errors.Forbidden, match="`issues: write` on acme/widgets"):
        await connect("app").add_label(ONE, "bug")


async def test_bad_credentials_never_become_anonymous(connect, tmp_path):
    (key := tmp_path / "key.pem").write_text("not a key")
    with pytest.raises(errors.Unauthenticated, match="GH_TOKEN"):
        await connect(gh_token="ghp_wrong").issue(ONE)
    with pytest.raises(errors.Unauthenticated, match="GITHUB_APP_ID"):
        await connect("app", github_app_id="1").issue(ONE)
    with pytest.raises(errors.Misconfigured, match="not an RSA private key"):
        await connect("app", github_app_private_key_file=str(key)).issue(ONE)


async def test_a_key_saved_on_windows_works(connect, tmp_path):
    (key := tmp_path / "key.pem").write_text(app_key_pem().decode(), "utf-8-sig", newline="\r\n")

    assert (await connect("app", github_app_private_key_file=str(key)).issue(ONE)).title == "One"


@pytest.mark.parametrize(
    "settings",
    [
        {"github_app_id": "1"},
        {"github_app_private_key_file": "key.pem"},
        {"github_api_url": "http://github.example/api/v3"},
        {"github_server_url": "github.example"},
        {"gh_token": "ghp_abc…"},
    ],
)
def test_unusable_settings_are_refused(settings):
    with pytest.raises(errors.Misconfigured):
        make_client(Settings(**settings), AsyncExitStack())


@pytest.mark.parametrize(
    ("settings", "api", "server"),
    [
        ({}, "https://api.github.com", "https://github.com"),
        ({"github_api_url": "https://git.example/api/v3/"}, "https://git.example/api/v3", "https://git.example"),
        ({"github_server_url": "https://git.example"}, "https://git.example/api/v3", "https://git.example"),
        ({"github_server_url": "https://acme.ghe.com"}, "https://api.acme.ghe.com", "https://acme.ghe.com"),
    ],
)
def test_an_address_that_is_left_unset_follows_the_other(settings, api, server):
    assert addresses(Settings(**settings)) == (api, server)
