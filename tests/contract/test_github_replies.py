"""Replies that are kept from one process to the next."""

import stat

import pytest

from issuelens.adapters.github import replies
from issuelens.adapters.github.endpoints import JSON
from issuelens.adapters.github.replies import Replies
from issuelens.adapters.github.responses import Response
from issuelens.application.evidence.issue import files_named_in, source_sections
from issuelens.application.reading.policy import load_policy
from issuelens.domain.errors import NotFound
from issuelens.domain.grants import Requester
from issuelens.domain.tracker.issues import Label
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.settings import Settings

NEVER = "version: 1\nlimits:\n  never_label: [{}]"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "replies.db"


@pytest.fixture
def read(github, tracker, file):
    """Reads a private issue as a new process would."""
    issue = tracker.add_repository("acme/secret", visibility="private").open_issue("CANARY")

    async def read(auth="token", **settings):
        container = Container(settings=Settings(**github.settings(auth) | settings), replies_file=file)
        async with container.cleanup():
            return (await container.tracker().issue(issue.ref)).title, github.requests[-1].status

    return read


def saved(file, *bodies):
    kept = Replies(file)
    for number, body in enumerate(bodies):
        kept.keep(str(number), JSON, "", Response(str(number), 200, {"etag": "x"}, body))
    kept.save()
    return Replies(file)


@pytest.mark.parametrize("auth", ["token", "app"])
async def test_a_new_process_pays_for_nothing_that_is_unchanged(github, read, file, auth):
    assert [await read(auth), await read(auth)] == [("CANARY", 200), ("CANARY", 304)]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert github.token.encode() not in file.read_bytes()


async def test_etags_of_an_unknown_recipe_are_sent_back_as_they_came(github, read):
    github.etag_salt = b"other"

    assert [(await read(auth))[1] for auth in ("token", "token", "app")] == [200, 304, 200]


async def test_other_credentials_get_nothing_that_github_would_not_give_them(github, read):
    await read()
    outsider = github.accounts.issue("personal", "dee", repositories=[])

    for attempt in (read("anonymous"), read(gh_token=outsider)):
        with pytest.raises(NotFound):
            await attempt


async def test_a_damaged_file_is_replaced(read, file):
    file.write_bytes(b"not a database" * 100)

    assert [await read(), await read()] == [("CANARY", 200), ("CANARY", 304)]


async def test_a_file_that_cannot_be_opened_costs_only_requests(read, file):
    file.mkdir()

    assert [await read(), await read()] == [("CANARY", 200)] * 2


def test_tokens_in_a_reply_never_reach_the_disk(file):
    saved(file, b'{"temp_clone_token": "CANARY", "download_url": "https://example.com/a?token=CANARY"}')

    assert b"CANARY" not in file.read_bytes()


def test_the_file_keeps_only_the_latest_that_fit(file, monkeypatch):
    monkeypatch.setattr(replies, "MAX_DISK_BYTES", 10)
    kept = saved(file, b"1111", b"2222", b"3333")

    assert [kept.get(url, JSON) is not None for url in "012"] == [False, True, True]


async def test_nothing_is_kept_unless_the_entry_point_asks(connect, repo, tmp_path):
    port = connect()
    await port.labels("acme/widgets")
    await port.client.close()

    assert list(tmp_path.rglob("*.db")) == []


@pytest.mark.parametrize(
    ("change", "never"),
    [
        ({}, ("old",)),
        ({".github/issuelens.yml": NEVER.format("new")}, ("new",)),
        ({".github/issuelens.yml": None, ".github/IssueLens.yml": NEVER.format("new")}, ("new",)),
        ({".github/issuelens.yml": None}, ()),
    ],
)
async def test_policy_that_is_asked_for_ahead_is_never_out_of_date(github, repo, file, change, never):
    async def load():
        github.requests.clear()
        container = Container(settings=Settings(**github.settings()), replies_file=file)
        async with container.cleanup():
            return (await load_policy(container.tracker(), repo.info.name)).limits.never_label

    repo.commit({".github/issuelens.yml": NEVER.format("old")})
    await load()
    repo.commit(change)

    assert await load() == never
    assert not [each for each in github.requests if each.path.endswith("/contents")]


@pytest.mark.parametrize("now", [250, 40, 100, 301])
async def test_the_pages_of_a_known_listing_are_asked_for_at_once_and_none_is_out_of_date(github, connect, repo, now):
    port, labels = connect(), [Label(f"area {number}") for number in range(400)]
    repo.labels[:] = labels[:250]
    await port.labels(repo.info.name)
    repo.labels[:] = labels[-now:]
    github.requests.clear()
    github.fail(path="^/repos/.*/labels", status=None, delay=0.3)  # the first page

    assert set(await port.labels(repo.info.name)) == set(labels[-now:])
    assert {each.query.get("page") for each in github.requests[:2]} == {"2", "3"}


@pytest.mark.parametrize(("change", "shown"), [({}, "src/a.py"), ({"src/a.py": None, "lib/a.py": "new"}, "lib/a.py")])
async def test_source_that_is_asked_for_ahead_is_never_out_of_date(github, connect, repo, wire, change, shown):
    container = wire()
    container.tracker.override(port := connect())
    context = container.lens().reader(Requester("cli"), repo.info.name)
    repo.commit({"src/a.py": "old"})
    await port.paths(repo.info.name)
    repo.commit(change)
    issue = repo.open_issue("It fails in a.py")

    async def files():
        assert github.requests[-1].path.endswith("/contents/src/a.py")
        return await files_named_in(context, issue)

    [section] = await source_sections(context, issue, files())

    assert section.text.startswith(shown) and not context.notes
