"""`--offline`: the application on imported issues, with no GitHub at all."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing
from typing import Annotated

from cyclopts import Parameter

from issuelens.adapters.store.columns import metadata
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.runs import SqlRunLog
from issuelens.application.lens import IssueLens
from issuelens.domain.errors import NotFound
from issuelens.domain.history.mirror import imported_repository
from issuelens.domain.tracker.issues import Repository
from issuelens.entrypoints.container import Container
from issuelens.ports.history import History

Offline = Annotated[bool, Parameter(help="Use the issues from `issuelens import`, and do not contact GitHub.")]


@asynccontextmanager
async def opened_offline(container: Container, names: Iterable[str]) -> AsyncIterator[IssueLens]:
    from issuelens.adapters.in_memory.snapshot import add_snapshot
    from issuelens.adapters.in_memory.tracker import InMemoryTracker

    async with container.cleanup() as cleanup:
        history, tracker = container.history(), InMemoryTracker(login=None)
        for name in names:
            repository = await find_import(history, name)
            add_snapshot(tracker, repository, await history.issues(repository))
        # Runs go to a scratch database. Otherwise a later --apply could reuse an offline preview on the live issue.
        scratch = cleanup.enter_context(closing(Database(migrate=False)))
        scratch.transact(metadata.create_all)  # far quicker than importing Alembic
        container.override_providers(tracker=tracker, images=None, wiki=None, runs=SqlRunLog(scratch))
        yield container.lens()


async def find_import(history: History, name: str) -> Repository:
    if not (status := await history.status(imported_repository(name))).issues:
        raise NotFound(f"Nothing was imported as {name}; run `issuelens import {name} FILE` first.")
    return status.repository
