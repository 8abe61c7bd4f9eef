import asyncio
import importlib
import pkgutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from msgspec.structs import replace
from sqlalchemy import text

from issuelens import adapters
from issuelens.adapters.store.columns import metadata
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.runs import SqlRunLog
from issuelens.adapters.store.turns import SqlTurns, leases
from issuelens.domain.clock import now
from issuelens.domain.effects.pace import Pace
from issuelens.domain.errors import Conflict, InvalidInput, Misconfigured, NotFound, Unreachable
from issuelens.domain.runs import Progressed, RunSummary


def summary(run_id, **fields):
    names = {"role": "triage", "repository": "o/r", "subject": "O/r#1", "origin": "cli", "actor": ""}
    return RunSummary(**{"id": run_id, "started_at": now(), "updated_at": now(), **names, **fields})


async def test_runs_come_back_whole_and_in_order(database):
    log, first = SqlRunLog(database), summary("ab12")
    events = [Progressed("one"), Progressed("日本語 \0")]
    await log.append(first, events[:1])
    await log.append(held := replace(first, status="held"), events[1:])
    await log.append(later := summary("ab34", started_at=now() + timedelta(1), subject="o/r#2"), [])

    assert await log.events("ab12") == events
    assert await log.summary("ab1") == held
    assert await log.recent(repository="O/R") == [later, held]
    assert await log.recent(status="held") == await log.recent(subject="o/R#1") == [held]
    with pytest.raises(InvalidInput):
        await log.summary("ab")
    with pytest.raises(NotFound):
        await log.summary("")


async def test_one_holder_at_a_time(database):
    inside = []

    async def hold(name):
        async with SqlTurns(database).lease("o/r#1"):
            inside.append(name)
            await asyncio.sleep(0.01)
            inside.append(name)

    await asyncio.gather(*map(hold, "abc"))

    assert inside[::2] == inside[1::2]


async def test_a_paused_holder_finds_out_that_it_was_replaced(database):
    turns = SqlTurns(database)
    async with turns.lease("t") as paused:
        await database.write(lambda db: db.execute(leases.update().values(expires_at=0)))
        async with turns.lease("t") as successor, successor.fenced():
            with pytest.raises(Conflict):
                await paused.fenced().__aenter__()


async def test_processes_share_one_pace(database):
    bookings = await asyncio.gather(*(SqlTurns(database).reserve_writes(Pace(6, True), 14) for _ in range(3)))

    assert sorted(round(wait / 10) for each in bookings for wait in each.waits) == [0] * 40 + [1, 2]


def test_processes_may_start_together_on_an_empty_database(database_url):
    with ThreadPoolExecutor(3) as pool:
        databases = list(pool.map(Database, [database_url] * 3))
    for database in databases:
        with closing(database):
            assert database.transact(lambda db: db.scalar(text("SELECT count(*) FROM alembic_version"))) == 1


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_the_migrations_make_the_tables_that_the_code_uses(database):
    for module in pkgutil.walk_packages(adapters.__path__, "issuelens.adapters."):
        if module.name.split(".")[2] in ("store", "history", "jobs") and "migrations" not in module.name:
            importlib.import_module(module.name)

    assert database.transact(lambda db: compare_metadata(MigrationContext.configure(db), metadata)) == []


def test_a_newer_database_is_refused(database, database_url):
    database.transact(lambda db: db.execute(text("UPDATE alembic_version SET version_num = '9999'")))
    with pytest.raises(Misconfigured, match="newer than this program"):
        Database(database_url)


@pytest.mark.parametrize(
    ("url", "error"), [("nonsense", Misconfigured), ("mysql://x", Misconfigured), ("sqlite:///{}/no/db", Unreachable)]
)
def test_a_bad_address_is_a_clear_error(tmp_path, url, error):
    with pytest.raises(error):
        Database(url.format(tmp_path))
