"""The daily caps. Runs are counted as they are admitted, so a burst cannot slip past; tokens once they are known."""

from sqlalchemy import Column, Connection, Executable, Index, Table, Text, bindparam, func, select

from issuelens.adapters.store.columns import Moment, metadata
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.runs import runs
from issuelens.domain.clock import now
from issuelens.domain.events.caps import DAY, Caps, Spent
from issuelens.domain.tracker.issues import Comment, Issue

admissions = Table(
    "admissions",
    metadata,
    Column("occasion", Text, primary_key=True),
    Column("repository", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("at", Moment, nullable=False),
    Index("admissions_by_time", "at"),
)
_ADMISSION_LOCK = 0x155E1E26
_WHO, _SINCE = bindparam("who", type_=Text), bindparam("since", type_=Moment)
_RUNS = select(func.count(), func.min(admissions.c.at)).where(
    admissions.c.at > _SINCE, admissions.c.occasion != bindparam("this")
)
_TOKENS = select(func.coalesce(func.sum(runs.c.tokens), 0), func.min(runs.c.started_at)).where(
    runs.c.started_at > _SINCE, runs.c.tokens > 0
)
_COMMANDS = ", in commands,"
"""Appended to a repository's name, so that commands have a cap of their own. It shows in the cap's message."""
_BY_REPOSITORY = (
    _RUNS.where(admissions.c.repository == _WHO),
    _TOKENS.where(runs.c.repository == _WHO, runs.c.origin == "event"),
)
_BY_COMMANDS = (_BY_REPOSITORY[0], _TOKENS.where(runs.c.repository + _COMMANDS == _WHO, runs.c.origin == "command"))
_BY_AUTHOR = (
    _RUNS.where(admissions.c.author == _WHO),
    _TOKENS.where(func.lower(runs.c.actor) == _WHO, runs.c.origin == "event"),
)


class SqlAllowances:
    def __init__(self, database: Database, per_repository: Caps, per_author: Caps) -> None:
        self._database = database
        self._per_repository = per_repository
        self._per_author = per_author
        self._insert = database.insert(admissions).on_conflict_do_nothing().returning(admissions.c.occasion)

    async def admit(
        self,
        occasion: str,
        repository: str,
        author: str,
        *,
        commanded: bool = False,
        cause: Issue | Comment | None = None,
    ) -> None:
        repository, queries = (repository + _COMMANDS, _BY_COMMANDS) if commanded else (repository, _BY_REPOSITORY)
        row = {"occasion": occasion, "repository": repository.lower(), "author": author.lower(), "at": now()}

        def admit(connection: Connection) -> None:
            self._database.lock(connection, _ADMISSION_LOCK)
            if connection.execute(self._insert, row).first():  # a cap that is reached rolls it back
                _check(connection, occasion, repository, self._per_repository, *queries)
                if author:
                    _check(connection, occasion, author, self._per_author, *_BY_AUTHOR)

        await self._database.write(admit)


def _check(connection: Connection, occasion: str, who: str, caps: Caps, runs: Executable, tokens: Executable) -> None:
    values = {"who": who.lower(), "since": now() - DAY, "this": occasion}
    for cap, unit, query in ((caps.runs, "runs", runs), (caps.tokens, "tokens", tokens)):
        if cap.limit:
            cap.check(who, unit, Spent(*connection.execute(query, values).one()))
