import asyncio
from contextlib import closing
from datetime import timedelta

import pytest
from msgspec.structs import replace
from sqlalchemy import text

from issuelens.adapters.in_memory.queue import InMemoryQueue
from issuelens.adapters.store.allowances import SqlAllowances, admissions
from issuelens.adapters.store.database import Database, StoreUnavailable
from issuelens.adapters.store.queue.ledger import DurableQueue
from issuelens.adapters.store.queue.tables import jobs as ledger
from issuelens.adapters.store.retention import drop_expired
from issuelens.adapters.store.runs import SqlRunLog, run_events
from issuelens.adapters.store.watchlist import SqlWatchlist
from issuelens.domain.clock import now
from issuelens.domain.errors import Conflict, NotFound
from issuelens.domain.events.caps import Cap, CapReached, Caps
from issuelens.domain.events.queue import QueueItem
from issuelens.domain.events.tasks import Watch
from issuelens.domain.runs import Progressed, RunSummary


@pytest.fixture(params=["memory", "sqlite", "postgresql"])
def jobs(request, tmp_path):
    if request.param == "memory":
        yield InMemoryQueue()
        return
    on_postgres = request.param == "postgresql"
    database = Database(
        request.getfixturevalue("postgres").new_database() if on_postgres else f"sqlite:///{tmp_path}/db"
    )
    yield DurableQueue(database)
    database.close()


def job(name, key="one", **fields):
    return QueueItem(id=name, key=key, kind="event", subject="acme/widgets#1", task="{}", **fields)


async def until_counts(jobs, **expected):
    async with asyncio.timeout(30):
        while await jobs.counts() != expected:
            await asyncio.sleep(0.02)


async def test_each_job_runs_once_in_the_order_of_its_key_and_a_series_coalesces(jobs):
    started, release, seen = asyncio.Event(), asyncio.Event(), []

    async def handler(each):
        seen.append(each.id)
        if each.id == "first":
            started.set()
            await release.wait()
        return each.done("fine")

    async with jobs.working(handler):
        await jobs.submit([job("first", series="talk")])
        await started.wait()
        await jobs.submit([job("z", series="talk"), job("y"), job("first"), job("x", series="talk"), job("w")])
        await jobs.submit([job("z", series="talk"), job("elsewhere", key="two", series="talk")])
        await until_counts(jobs, running=1, queued=3, done=2)
        assert seen == ["first", "elsewhere"]
        release.set()
        await until_counts(jobs, done=6)

    assert seen == ["first", "elsewhere", "y", "x", "w"]
    assert {each.task for each in await jobs.listed(["done"])} == {""}


async def test_a_deferred_job_frees_its_key_and_a_parked_one_waits_for_a_retry(jobs):
    seen = []

    async def handler(each):
        seen.append(each.id)
        first = {"soon": each.deferred("wait", 1), "late": each.deferred("wait", 3600), "bad": each.parked("broken")}
        return first[each.id] if seen.count(each.id) == 1 else each.done()

    async with jobs.working(handler):
        await jobs.submit([job("soon"), job("late"), job("bad")])
        await until_counts(jobs, done=1, deferred=1, parked=1)
        bad, late = await jobs.listed()
        assert (bad.reason, bad.not_before, late.reason) == ("broken", None, "wait")
        assert late.not_before > now() + timedelta(minutes=59)
        assert [(await jobs.retry(name)).state for name in ("bad", "late")] == ["queued", "queued"]
        await until_counts(jobs, done=3)
        with pytest.raises(Conflict, match="is done"):
            await jobs.retry("bad")
        for unknown in ("nobody", "' OR 1=1 --\0"):
            with pytest.raises(NotFound, match="issuelens jobs"):
                await jobs.retry(unknown)

    assert sorted(seen) == ["bad", "bad", "late", "late", "soon", "soon"]


async def test_a_dismissed_job_never_runs_again_and_any_reason_can_be_stored(jobs):
    seen = []

    async def handler(each):
        seen.append(each.id)
        return each.parked("a model said \0") if each.id == "bad" else each.done()

    async with jobs.working(handler):
        await jobs.submit([job("bad")])
        await until_counts(jobs, parked=1)
        assert (await jobs.dismiss("bad")).reason.startswith("Dismissed. a model said")
        await jobs.submit([job("bad"), job("next")])
        await until_counts(jobs, done=2)
        with pytest.raises(Conflict, match="can be dismissed"):
            await jobs.dismiss("next")
        assert (await jobs.job("bad")).state == "done"
        with pytest.raises(NotFound):
            await jobs.job("missing")

    assert seen == ["bad", "next"]


async def test_each_of_a_burst_hears_that_it_was_not_stored_and_the_next_is_not_affected(database):
    async def handler(each):
        return each.done()

    jobs = DurableQueue(database)
    async with jobs.working(handler):
        database.transact(lambda db: db.execute(text("ALTER TABLE jobs RENAME TO away")))
        refusals = await asyncio.gather(*(jobs.submit([job(f"a{each}")]) for each in range(5)), return_exceptions=True)
        database.transact(lambda db: db.execute(text("ALTER TABLE away RENAME TO jobs")))
        await asyncio.gather(*(jobs.submit([job(f"b{each}", key=str(each))]) for each in range(5)))

        assert [type(each) for each in refusals] == [StoreUnavailable] * 5
        await until_counts(jobs, done=5)


async def test_a_durable_write_is_flushed_to_the_disk(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/db")) as database:
        assert await database.write(lambda db: db.scalar(text("PRAGMA synchronous")), durable=True) == 2


def test_postgresql_frees_the_locks_of_a_node_that_vanished(postgres):
    with closing(Database(postgres.new_database(), migrate=False)) as database:
        for _ in range(2):  # the pool's rollback must not undo it
            assert database.transact(lambda db: db.scalar(text("SHOW idle_in_transaction_session_timeout"))) == "1min"


async def test_a_headline_may_hold_any_character(database):
    await record_run(database, "a1", headline="before\0after")
    assert (await SqlRunLog(database).summary("a1")).headline == "before\ufffdafter"


async def test_a_stopping_worker_finishes_what_it_can_and_leaves_the_rest_with_its_checkpoint(jobs):
    started, resumed = asyncio.Barrier(3), []

    async def interrupted(each):
        await jobs.checkpoint(replace(each, run_id="run"))
        await started.wait()
        await asyncio.sleep(0.2 if each.id == "quick" else 3600)
        return each.done()

    async def successor(each):
        resumed.append((each.id, each.run_id, each.crashes))
        return each.done()

    async with jobs.working(interrupted, drain_seconds=1):
        await jobs.submit([job("slow"), job("next"), job("quick", key="two")])
        await started.wait()
    async with jobs.working(successor):
        await until_counts(jobs, done=3)

    assert resumed == [("slow", "run", 0), ("next", "", 0)]


async def test_finished_workflows_do_not_pile_up(database):
    async def handler(each):
        return each.done()

    jobs, table = DurableQueue(database, lease_seconds=0.3), f"{'' if database.is_sqlite else 'dbos.'}workflow_status"
    async with jobs.working(handler), asyncio.timeout(30):
        await jobs.submit([job("a"), job("b")])
        await until_counts(jobs, done=2)
        while await database.read(lambda db: db.scalar(text(f"SELECT count(*) FROM {table}"))):
            await asyncio.sleep(0.05)


async def test_a_watch_starts_once_and_never_goes_back(database):
    watchlist, watch, before = SqlWatchlist(database), Watch.of("Acme/Widgets", "issues"), now()
    await watchlist.add(watch)
    first = await watchlist.seen_until()
    await watchlist.add(watch)
    await watchlist.advance(watch, before - timedelta(minutes=5))
    assert await watchlist.seen_until() == first
    assert first[watch] >= before

    await watchlist.advance(watch, later := now() + timedelta(minutes=1))
    assert await watchlist.seen_until() == {watch: later}
    await watchlist.remove(watch)
    assert await watchlist.seen_until() == {}


def caps(runs=0, tokens=0):
    return Caps(Cap(runs, "RUNS"), Cap(tokens, "TOKENS"))


async def record_run(database, name, *, age=timedelta(0), **fields):
    at, defaults = now() - age, {"repository": "acme/widgets", "origin": "event", "actor": "Eve", "status": "completed"}
    summary = RunSummary(id=name, role="triage", subject="", started_at=at, updated_at=at, **defaults | fields)
    await SqlRunLog(database).append(summary, [Progressed("Reading.")])


async def test_a_burst_cannot_slip_past_a_cap_and_an_occasion_counts_once(database):
    allowances = SqlAllowances(database, caps(runs=5), caps(runs=3))

    def burst(author):
        tries = (allowances.admit(f"{author} {each}", "Acme/Widgets", author) for each in range(12))
        return asyncio.gather(*tries, return_exceptions=True)

    eve = await burst("Eve")
    assert eve.count(None) == 3
    assert [each is None for each in await burst("Eve")] == [each is None for each in eve]
    refusal = next(filter(None, eve))
    assert str(refusal) == "Eve has reached the cap of 3 runs a day; wait, or raise RUNS."
    assert 86_300 < refusal.retry_after <= 86_400
    assert (await burst("")).count(None) == 2
    await allowances.admit("elsewhere", "acme/gadgets", "bo")
    with pytest.raises(CapReached):
        await allowances.admit("also elsewhere", "acme/gadgets", "eve")

    database.transact(lambda db: db.execute(admissions.update().values(at=now() - timedelta(hours=25))))
    await allowances.admit("the next day", "acme/widgets", "eve")


async def test_tokens_count_for_a_day_and_only_those_of_events(database):
    allowances = SqlAllowances(database, caps(tokens=1000), caps(tokens=100))
    await record_run(database, "a1", tokens=5000, age=timedelta(hours=25))
    await record_run(database, "a2", tokens=5000, origin="cli")
    await record_run(database, "a3", tokens=800, origin="command")
    await allowances.admit("1", "acme/widgets", "eve")

    await record_run(database, "a4", tokens=100)
    with pytest.raises(CapReached, match="eve has reached the cap of 100 tokens"):
        await allowances.admit("2", "acme/widgets", "eve")
    await record_run(database, "a5", tokens=900, actor="bo")
    with pytest.raises(CapReached, match="acme/widgets has reached the cap of 1,000 tokens"):
        await allowances.admit("3", "acme/widgets", "cy")

    await allowances.admit("4", "acme/widgets", "", commanded=True)
    await record_run(database, "a6", tokens=200, origin="command")
    with pytest.raises(CapReached, match="acme/widgets, in commands, has reached the cap of 1,000 tokens"):
        await allowances.admit("5", "acme/widgets", "", commanded=True)


async def test_retention_keeps_what_is_recent_held_or_needed_by_a_job(database):
    old = timedelta(days=91)
    await asyncio.gather(*(record_run(database, f"0{each}", age=old) for each in range(205)))
    await record_run(database, "held", age=old, status="held")
    await record_run(database, "needed", age=old, status="partial")
    await record_run(database, "recent", age=timedelta(days=89))
    stored = [job("parked", run_id="needed", state="parked"), job("old", run_id="00", state="done")]
    stored = [*(replace(each, updated_at=now() - old) for each in stored), job("new", state="done")]
    rows = [{name: getattr(each, name) for name in each.__struct_fields__} for each in stored]
    database.transact(lambda db: db.execute(ledger.insert(), rows))

    await drop_expired(database, run_days=0)
    assert len(await SqlRunLog(database).recent(limit=1000)) == 208
    await drop_expired(database, run_days=90)

    assert {each.id for each in await SqlRunLog(database).recent()} == {"held", "needed", "recent"}
    assert len(database.transact(lambda db: db.execute(run_events.select()).all())) == 3
    assert {each.id for each in await DurableQueue(database).listed(["parked", "done"])} == {"parked", "new"}
