"""Sessions that were ended before their time. Every process that shares the database refuses them."""

from datetime import timedelta

from sqlalchemy import Column, Connection, Table, Text, select

from issuelens.adapters.store.columns import Moment, metadata
from issuelens.adapters.store.database import Database
from issuelens.domain.clock import now

sign_outs = Table(
    "sign_outs", metadata, Column("session", Text, primary_key=True), Column("until", Moment, nullable=False)
)


class SqlSignOuts:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, session: str, kept_for: timedelta) -> None:
        insert = self._database.insert(sign_outs).on_conflict_do_nothing()

        def add(connection: Connection) -> None:
            connection.execute(sign_outs.delete().where(sign_outs.c.until < now()))
            connection.execute(insert, {"session": session, "until": now() + kept_for})

        await self._database.write(add)

    async def has(self, session: str) -> bool:
        query = select(sign_outs.c.session).where(sign_outs.c.session == session)
        return bool(await self._database.read(lambda db: db.scalar(query)))
