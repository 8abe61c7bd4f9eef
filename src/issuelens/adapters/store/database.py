"""The connection to the database, off the event loop, with its schema kept current."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, StaticPool, Table, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DatabaseError, IntegrityError, InterfaceError
from sqlalchemy.exc import TimeoutError as PoolExhausted

from issuelens.domain.errors import Misconfigured, Unreachable

T = TypeVar("T")
_MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = 0x155E1E25
# A host that dies does not close its connections. Without these timeouts, the other side would wait and hold locks for
# hours.
_NOTICE_A_LOST_SERVER = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5}
_NOTICE_A_LOST_NODE = "SET idle_in_transaction_session_timeout = '60s'"


class StoreUnavailable(Unreachable):
    def __init__(self, cause: object) -> None:
        reason = str(cause).partition("\n")[0]
        super().__init__(f"The database cannot be used ({reason}); check its disk or its server.")


class Database:
    """With no URL, a private database in memory."""

    def __init__(self, url: str = "sqlite://", *, migrate: bool = True) -> None:
        self.engine = _engine(url)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self.in_memory = in_memory = isinstance(self.engine.pool, StaticPool)
        self._is_a_file = self.is_sqlite and not in_memory
        self._durable_engine = _engine(url, synchronous="FULL") if self._is_a_file else self.engine
        # SQLite has one writer at a time. Queueing here is faster than its own sleeping retries.
        self._write_lock = threading.Lock() if self.is_sqlite else nullcontext()
        self._writers = ThreadPoolExecutor(1 if self.is_sqlite else 4, "issuelens-store")
        self._durable_writers = self._writers if in_memory else ThreadPoolExecutor(2, "issuelens-store")
        self._readers = self._writers if in_memory else ThreadPoolExecutor(4, "issuelens-store")
        if migrate:
            self.transact(self._migrate)

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._readers, self.transact, work)

    async def look_up(self, work: Callable[[Connection], T]) -> T:
        """Reads a few rows by key. A SQLite file is read on the event loop, which is quicker than using a thread."""
        return self.transact(work) if self._is_a_file else await self.read(work)

    async def write(self, work: Callable[[Connection], T], *, durable: bool = False) -> T:
        """Goes through even if the caller is cancelled meanwhile.

        Any write survives a crash of the process. A `durable` one survives a power cut too, and passes those that wait.
        """
        threads, engine = (self._durable_writers, self._durable_engine) if durable else (self._writers, self.engine)

        def write() -> T:
            with self._write_lock:
                return _transact(engine, work)

        return await asyncio.shield(asyncio.get_running_loop().run_in_executor(threads, write))

    def transact(self, work: Callable[[Connection], T]) -> T:
        return _transact(self.engine, work)

    def insert(self, table: Table) -> Any:
        """An INSERT that has `on_conflict_do_update`, which both dialects spell alike."""
        if self.is_sqlite:
            from sqlalchemy.dialects import sqlite

            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    def upsert(self, table: Table, *changing: str, where: Any = None) -> Any:
        """An INSERT that, if a row has the same primary key, updates that row's `changing` columns instead."""
        insert = self.insert(table)
        changes = {name: insert.excluded[name] for name in changing}
        return insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes, where=where)

    def lock(self, connection: Connection, key: int) -> None:
        """Makes transactions with the same key take turns. In SQLite, the first write of each has that effect."""
        if not self.is_sqlite:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({key})")

    def close(self) -> None:
        for threads in (self._writers, self._durable_writers, self._readers):
            threads.shutdown()
        self._durable_engine.dispose()
        self.engine.dispose()

    def _migrate(self, connection: Connection) -> None:
        if is_current(connection):
            return  # the usual case, which need not pay for importing Alembic
        from alembic import command, config

        # Processes that start together take turns, and a migration that is killed leaves nothing behind.
        lock = "BEGIN IMMEDIATE" if self.is_sqlite else f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"
        connection.exec_driver_sql(lock)
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, "head")


def is_current(connection: Connection) -> bool:
    known = sorted(path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))
    current: str | None = None
    if inspect(connection).has_table("alembic_version"):
        current = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if current and current not in known:
        raise Misconfigured(f"The database (format {current}) is newer than this program; upgrade IssueLens.")
    return current == known[-1]


def _transact(engine: Engine, work: Callable[[Connection], T]) -> T:
    try:
        with engine.begin() as connection:
            return work(connection)
    except IntegrityError:
        raise
    except (DatabaseError, InterfaceError) as error:
        raise StoreUnavailable(error.orig) from error
    except PoolExhausted as error:
        raise StoreUnavailable("every connection is waiting for it") from error


def _engine(address: str, synchronous: str = "NORMAL") -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise Misconfigured("ISSUELENS_DATABASE_URL is not a URL; write it as postgresql://user@host/name.") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _postgresql_engine(url.set(drivername="postgresql+psycopg"))
    if url.get_backend_name() != "sqlite":
        raise Misconfigured("ISSUELENS_DATABASE_URL must name PostgreSQL or SQLite; leave it unset for SQLite.")
    # No cap on connections, so that a look-up on the event loop never waits for one.
    pool = {"max_overflow": -1} if url.database else {"poolclass": StaticPool}
    engine = create_engine(url, hide_parameters=True, connect_args={"check_same_thread": False, "timeout": 30}, **pool)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous={synchronous}; PRAGMA foreign_keys=ON")

    return engine


def _postgresql_engine(url: URL) -> Engine:
    engine = create_engine(
        url, pool_pre_ping=True, pool_size=12, hide_parameters=True, connect_args=_NOTICE_A_LOST_SERVER
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute(_NOTICE_A_LOST_NODE)
        connection.commit()

    return engine
