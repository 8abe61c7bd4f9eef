"""The run log."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import Column, Connection, ForeignKey, Index, Integer, Table, Text, bindparam, func, select

from issuelens.adapters.store.columns import Moment, Prose, Serial, as_json, metadata
from issuelens.adapters.store.database import Database
from issuelens.domain.errors import InvalidInput, NotFound
from issuelens.domain.runs import Event, Intended, RunStatus, RunSummary

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("role", "repository", "subject", "origin", "actor", "status")),
    Column("headline", Prose, nullable=False),
    Column("title", Prose, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("updated_at", Moment, nullable=False),
    Column("model_calls", Integer, nullable=False),
    Column("tokens", Integer, nullable=False),
    Index("runs_by_time", "started_at"),
    Index("runs_by_repository", "repository", "started_at"),
    Index("runs_by_status", "status", "started_at"),
)
Index("runs_by_subject", func.lower(runs.c.subject), runs.c.started_at)
run_events = Table(
    "run_events",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("run_id", Text, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
    Column("event", Text, nullable=False),
    Index("run_events_by_run", "run_id", "id"),
)
_EVENT: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
# Built once, since building a statement costs more than running it.
_APPEND = run_events.insert()
_WITH_IDS = select(runs).where(runs.c.id >= bindparam("first"), runs.c.id < bindparam("past")).limit(2)
_EVENTS = select(run_events.c.event).where(run_events.c.run_id == bindparam("run")).order_by(run_events.c.id)


class SqlRunLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._upsert = database.upsert(runs, "status", "headline", "title", "updated_at", "model_calls", "tokens")

    async def append(self, summary: RunSummary, events: Sequence[Event]) -> None:
        rows = [{"run_id": summary.id, "event": as_json(event)} for event in events]

        def append(connection: Connection) -> None:
            connection.execute(self._upsert, msgspec.structs.asdict(summary))
            if rows:
                connection.execute(_APPEND, rows)

        durable = any(isinstance(event, Intended) and not event.observable for event in events)
        await self._database.write(append, durable=durable)

    async def summary(self, run_id: str) -> RunSummary:
        # Ids are hexadecimal, so this range holds exactly those with the prefix, and uses the index.
        ids = {"first": run_id, "past": f"{run_id}g"}
        rows = await self._database.look_up(lambda db: db.execute(_WITH_IDS, ids).all()) if run_id.isalnum() else []
        if not rows:
            raise NotFound(f"There is no run {run_id[:40]!r}; `issuelens runs` lists them.")
        if len(rows) > 1:
            raise InvalidInput(f"Several runs start with {run_id!r}; give more of the id.")
        return RunSummary(**rows[0]._mapping)

    async def events(self, run_id: str) -> list[Event]:
        stored = await self._database.look_up(lambda db: db.scalars(_EVENTS, {"run": run_id}).all())
        return [_EVENT.decode(each) for each in stored]

    async def recent(
        self,
        *,
        repository: str | None = None,
        subject: str | None = None,
        status: RunStatus | None = None,
        role: str | None = None,
        limit: int = 20,
    ) -> list[RunSummary]:
        query = select(runs).order_by(runs.c.started_at.desc()).limit(limit)
        if repository:
            query = query.where(runs.c.repository == repository.lower())
        if subject:
            query = query.where(func.lower(runs.c.subject) == subject.lower())
        if role:
            query = query.where(runs.c.role == role)
        if status:
            query = query.where(runs.c.status == status)
        read = self._database.look_up if subject else self._database.read  # one subject has few runs, and an index
        return await read(lambda db: [RunSummary(**row) for row in db.execute(query).mappings()])
