"""The backtest that a repository's first policy follows."""

from issuelens.application.history import sync_repository
from issuelens.application.history.backtest import run_backtest
from issuelens.application.ports import Ports
from issuelens.domain.history.backtest import Backtest
from issuelens.domain.history.mirror import imported_repository
from issuelens.domain.tracker.issues import Repository
from issuelens.ports.history import Progress

_QUICK_UP_TO = 2000
"""Issues and pull requests. Syncing and replaying more would keep `init` waiting for minutes."""


async def first_backtest(ports: Ports, repository: Repository, progress: Progress) -> Backtest | None:
    """The last `eval`'s, or else a new one if that is quick."""
    for mirrored in (repository, imported_repository(repository.name)):
        if (stored := await ports.history.last_backtest(mirrored)) and stored.findings:
            return stored
    latest = (await ports.tracker.list_issues(repository.name)).items
    if not latest or max(each.number for each in latest) > _QUICK_UP_TO:
        return None
    progress(f"Backtesting {repository.name}, to see what can be turned on.")
    status = await sync_repository(ports, repository, progress=progress)
    if not (status.issues and status.sync.complete):
        return None
    backtest, *_ = await run_backtest(ports.history, repository, progress)
    await ports.history.keep_backtest(repository, backtest)
    return backtest
