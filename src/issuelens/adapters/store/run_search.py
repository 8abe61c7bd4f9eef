"""Finds runs for people."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime

from sqlalchemy import ColumnElement, func, or_, select

from issuelens.adapters.store.database import Database
from issuelens.adapters.store.runs import runs
from issuelens.domain.errors import InvalidInput
from issuelens.domain.refs import parse_issue
from issuelens.domain.runs import RunStatus, RunSummary

_MAX_WORDS = 8
_SEARCHED = (runs.c.subject, runs.c.title, runs.c.headline, runs.c.actor)


class SqlRunSearch:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def find(
        self,
        text: str = "",
        *,
        repository: str = "",
        status: RunStatus | None = None,
        without: Collection[str] = (),
        before: datetime | None = None,
        limit: int = 50,
    ) -> list[RunSummary]:
        conditions = [self._matching(word) for word in text.replace("\0", " ").split()[:_MAX_WORDS]]
        if repository:
            conditions.append(runs.c.repository == repository.replace("\0", " ").lower())
        if without:
            conditions.append(runs.c.role.not_in(list(without)) | (runs.c.status == "failed"))
        if status:
            conditions.append(runs.c.status == status)
        if before:
            conditions.append(runs.c.started_at < before)
        query = select(runs).where(*conditions).order_by(runs.c.started_at.desc()).limit(limit)
        return await self._database.read(lambda db: [RunSummary(**row) for row in db.execute(query).mappings()])

    async def count_held(self, but: Collection[str] = ()) -> int:
        query = select(func.count()).where(runs.c.status == "held")
        if but:
            query = query.where(runs.c.id.not_in(list(but)))
        return await self._database.read(lambda db: db.scalar(query) or 0)

    def _matching(self, word: str) -> ColumnElement[bool]:
        with suppress(InvalidInput):
            return func.lower(runs.c.subject) == parse_issue(word).key
        if re.fullmatch("[0-9a-f]{8,16}", word):
            return runs.c.id.between(word, f"{word}g")
        if re.fullmatch("#[0-9]+", word):
            return runs.c.subject.endswith(word)
        # SQLite's LIKE ignores case as it is, and is three times as fast without `lower`.
        searches = (each.contains if self._database.is_sqlite else each.icontains for each in _SEARCHED)
        return or_(runs.c.role == word.lower(), *(contains(word, autoescape=True) for contains in searches))
