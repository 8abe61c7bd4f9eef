"""The history on SQLite and on PostgreSQL. Two `LocalHistory`s on one database stand for two processes."""

import asyncio
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from msgspec.structs import replace

from issuelens.adapters.history import LocalHistory, local
from issuelens.adapters.store.database import Database
from issuelens.domain.history.mirror import Mark, imported_repository
from issuelens.domain.tracker.issues import Repository
from tests.rigs.history import START, invented, issue

REPOSITORY = Repository("github.example", 1, "acme/widgets")
ASKED = issue(900, "Upload stalls")


@pytest.fixture
def history(database, tmp_path):
    return LocalHistory(database, tmp_path / "index")


@pytest.fixture
def other_database():
    with closing(Database()) as database:
        yield database


async def found(history, repository=REPOSITORY):
    return [each.issue.number for each in (await history.advise(repository, ASKED)).similar]


async def test_one_process_sees_at_once_what_another_remembers_edits_and_forgets(history, database):
    other = LocalHistory(database)
    assert await found(history) == []
    await other.remember(REPOSITORY, [issue(1, "Upload stalls"), issue(2, "Upload \0 fails"), issue(3, "Typo")])
    assert await found(history) == [1, 2]

    await other.remember(REPOSITORY, [issue(2, "Dark theme", updated_at=START + timedelta(days=9))])
    await other.forget(REPOSITORY, [1])

    assert await found(history) == []
    assert (await history.status(REPOSITORY)).issues == 2


async def test_pull_requests_and_stale_copies_are_ignored(history):
    fresh = issue(1, "New title", updated_at=START + timedelta(days=9))
    await history.remember(REPOSITORY, [fresh, issue(2, "A change", is_pull_request=True)])
    await history.remember(REPOSITORY, [issue(1, "Old title")])
    assert await history.issues(REPOSITORY) == [fresh]


async def test_concurrent_writers_lose_nothing(history, database):
    writers = [history, LocalHistory(database)]

    async def write(number):
        await writers[number % 2].remember(REPOSITORY, [issue(number, "Upload stalls")])
        await found(history)

    await asyncio.gather(*map(write, range(1, 21)))
    assert (await history.advise(REPOSITORY, ASKED)).searched == (await history.status(REPOSITORY)).issues == 20


async def test_a_rename_keeps_the_history_and_an_import_or_a_reused_name_does_not_share_it(history):
    await history.remember(REPOSITORY, [issue(1, "Upload stalls")])

    [match] = (await history.advise(replace(REPOSITORY, name="acme/gadgets"), ASKED)).similar

    assert str(match.issue.ref) == "acme/gadgets#1"
    assert await found(history, replace(REPOSITORY, id=2)) == []
    assert await found(history, imported_repository(REPOSITORY.name)) == []


async def test_marks_may_arrive_before_their_issue(history):
    await history.remember(REPOSITORY, marks=[Mark(2, "original", "1", START)])
    await history.remember(REPOSITORY, [issue(1, "Sending files hangs"), issue(2, "Upload stalls", state="closed")])
    assert (await history.advise(REPOSITORY, ASKED)).similar[0].duplicate_of == 1


async def test_similar_to_each_leaves_out_the_issue_itself(history):
    issues = [issue(1, "Upload stalls"), issue(2, "Upload stalls"), issue(3, "Typo")]
    await history.remember(REPOSITORY, issues)
    similar = await history.similar_to_each(REPOSITORY, issues)
    assert {key: [each.issue.number for each in value] for key, value in similar.items()} == {1: [2], 2: [1], 3: []}


async def test_a_new_process_uses_the_cache_and_survives_its_damage(history, database, tmp_path, monkeypatch):
    await history.remember(REPOSITORY, [each.issue for each in invented(60)])
    await history.learn(REPOSITORY)
    expected = await history.advise(REPOSITORY, ASKED)
    [cache] = (tmp_path / "index").iterdir()
    whole = cache.read_bytes()

    with monkeypatch.context() as patch:
        patch.delattr(local, "_caught_up")
        assert await LocalHistory(database, cache.parent).advise(REPOSITORY, ASKED) == expected
    for damaged in (b"", whole[:-9], whole[:5000] + bytes(200) + whole[5200:]):
        cache.write_bytes(damaged)
        restarted = LocalHistory(database, cache.parent)
        assert await restarted.advise(REPOSITORY, ASKED) == expected
        await restarted.learn(REPOSITORY)
        assert cache.read_bytes() == whole


async def test_the_cache_of_a_replaced_database_is_not_believed(history, other_database, tmp_path):
    await history.remember(REPOSITORY, [issue(1, "Upload stalls")])
    await history.learn(REPOSITORY)
    fresh = LocalHistory(other_database, tmp_path / "index")
    await fresh.remember(REPOSITORY, [issue(1, "Typo"), issue(2, "Upload stalls")])
    assert await found(fresh) == [2]


async def test_the_cache_misses_nothing_that_is_stored_after_a_backup_was_restored(tmp_path):
    live, backup = tmp_path / "live.db", tmp_path / "backup.db"
    with closing(Database(f"sqlite:///{live}")) as database:
        history = LocalHistory(database, tmp_path / "index")
        await history.remember(REPOSITORY, [issue(1, "Typo")])
        with closing(sqlite3.connect(live)) as source, closing(sqlite3.connect(backup)) as copy:
            source.backup(copy)
        await history.remember(REPOSITORY, [issue(2, "Dark theme")])
        await history.learn(REPOSITORY)

    with closing(Database(f"sqlite:///{backup}")) as database:
        restored = LocalHistory(database, tmp_path / "index")
        await restored.remember(REPOSITORY, [issue(2, "Dark theme"), issue(3, "Upload stalls")])
        assert await found(restored) == [3]


async def test_a_cold_index_searches_all_of_a_large_mirror(history, monkeypatch):
    monkeypatch.setattr(local, "_QUICK", 5)
    await history.remember(REPOSITORY, [issue(1, "Upload stalls"), *(issue(n, "Typo") for n in range(2, 20))])
    assert ((await history.advise(REPOSITORY, ASKED)).searched, await found(history)) == (19, [1])
    await history.remember(REPOSITORY, [issue(20, "Upload stalls")])

    await history.learn(REPOSITORY)

    assert sorted(await found(history)) == [1, 20]
