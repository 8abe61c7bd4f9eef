"""Our picks, and what became of them."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import msgspec
from sqlalchemy import Column, Connection, Date, Index, Table, Text, bindparam, func, or_, select

from issuelens.adapters.store.columns import Moment, metadata
from issuelens.adapters.store.database import Database
from issuelens.domain.inbox.scorecard import Pick, Tally, week_of
from issuelens.domain.refs import IssueRef

picks = Table(
    "picks",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("issue", "kind", "name")),
    Column("repository", Text, nullable=False),
    Column("week", Date, nullable=False),
    Column("fate", Text, nullable=False),
    Column("at", Moment, nullable=False),
    Index("picks_by_week", "repository", "week", "kind", "fate"),
)
_REJECTED = select(picks.c.kind, picks.c.name).where(picks.c.issue == bindparam("key"), picks.c.fate == "rejected")
_REVERSE = (
    picks.update()
    .where(
        picks.c.issue == bindparam("of_issue"),
        picks.c.kind == bindparam("of_kind"),
        or_(picks.c.name == bindparam("of_name"), bindparam("of_name", type_=Text) == ""),
        picks.c.fate == "kept",
        picks.c.at <= bindparam("of_at"),
    )
    .values(fate="reversed", at=bindparam("of_at"))
)


class SqlScorecard:
    def __init__(self, database: Database) -> None:
        self._database = database
        insert = database.insert(picks)
        self._upsert = insert.on_conflict_do_update(
            index_elements=["issue", "kind", "name"],
            set_={name: insert.excluded[name] for name in ("fate", "at")},
            where=picks.c.at < insert.excluded.at,
        )

    async def record(self, picks: Sequence[Pick]) -> None:
        made = [_row(each) for each in picks if each.fate != "reversed"]
        undone = [
            {f"of_{key}": value for key, value in _row(each).items()} for each in picks if each.fate == "reversed"
        ]

        def record(connection: Connection) -> None:
            for row in made:  # PostgreSQL refuses a batch that names one pick twice
                connection.execute(self._upsert, row)
            if undone:
                connection.execute(_REVERSE, undone)

        if picks:
            await self._database.write(record)

    async def rejected(self, issue: IssueRef) -> frozenset[tuple[str, str]]:
        rows = await self._database.look_up(lambda db: db.execute(_REJECTED, {"key": issue.key}).all())
        return frozenset((row.kind, row.name) for row in rows)

    async def tally(self, repository: str, since: date) -> list[Tally]:
        groups = (picks.c.week, picks.c.kind, picks.c.fate)
        recent = (picks.c.repository == repository.lower(), picks.c.week >= since)
        query = select(*groups, func.count()).where(*recent).group_by(*groups)
        return await self._database.read(lambda db: [Tally(*row) for row in db.execute(query)])


def _row(pick: Pick) -> dict[str, Any]:
    place = {"issue": pick.issue.key, "repository": pick.issue.repository.lower(), "week": week_of(pick.at)}
    return msgspec.structs.asdict(pick) | place
