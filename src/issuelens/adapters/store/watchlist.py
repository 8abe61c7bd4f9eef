"""For each repository, the time up to which its events have been handled."""

from datetime import datetime

from sqlalchemy import Column, ColumnElement, Table, Text, select

from issuelens.adapters.store.columns import Moment, metadata
from issuelens.adapters.store.database import Database
from issuelens.domain.clock import now
from issuelens.domain.events.tasks import Watch

watches = Table(
    "watches",
    metadata,
    Column("repository", Text, primary_key=True),
    Column("feed", Text, primary_key=True),
    Column("seen_until", Moment, nullable=False),
)


class SqlWatchlist:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, watch: Watch) -> None:
        row = {"repository": watch.repository, "feed": watch.feed, "seen_until": now()}
        await self._database.write(lambda db: db.execute(self._database.insert(watches).on_conflict_do_nothing(), row))

    async def remove(self, watch: Watch) -> None:
        await self._database.write(lambda db: db.execute(watches.delete().where(_named(watch))))

    async def seen_until(self) -> dict[Watch, datetime]:
        rows = await self._database.read(lambda db: db.execute(select(watches)).all())
        return {Watch(row.repository, row.feed): row.seen_until for row in rows}

    async def advance(self, watch: Watch, until: datetime) -> None:
        update = watches.update().where(_named(watch), watches.c.seen_until < until).values(seen_until=until)
        await self._database.write(lambda db: db.execute(update))


def _named(watch: Watch) -> ColumnElement[bool]:
    return (watches.c.repository == watch.repository) & (watches.c.feed == watch.feed)
