"""Drops what is old and finished."""

from datetime import timedelta

from sqlalchemy import Column, ColumnElement, select

from issuelens.adapters.store.allowances import admissions
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.queue.tables import jobs
from issuelens.adapters.store.runs import runs
from issuelens.domain.clock import now
from issuelens.domain.events.caps import DAY

JOBS_KEPT_FOR = timedelta(days=14)
"""Longer than GitHub redelivers and than a catch-up looks back, so that neither repeats a job."""
_BATCH = 200


async def drop_expired(database: Database, run_days: int) -> None:
    """Keeps each run that waits for a maintainer or that a job will come back to; with no `run_days`, every run."""
    await _drop(database, jobs.c.id, jobs.c.state == "done", jobs.c.updated_at < now() - JOBS_KEPT_FOR)
    await _drop(database, admissions.c.occasion, admissions.c.at < now() - DAY)
    if run_days:
        wanted = select(jobs.c.run_id).where(jobs.c.state != "done")
        cutoff = now() - timedelta(days=run_days)
        is_old = (runs.c.started_at < cutoff) & (runs.c.updated_at < cutoff)  # the first is for its index
        await _drop(database, runs.c.id, is_old, runs.c.status != "held", runs.c.id.not_in(wanted))


async def _drop(database: Database, key: Column[str], *conditions: ColumnElement[bool]) -> None:
    """In short transactions, so that no delivery waits behind one."""
    deletion = key.table.delete().where(key.in_(select(key).where(*conditions).limit(_BATCH)))
    while await database.write(lambda db: db.execute(deletion).rowcount) == _BATCH:
        pass
