import stat
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from issuelens.adapters.in_memory.queue import InMemoryQueue
from issuelens.adapters.store.allowances import SqlAllowances
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.queue.ledger import DurableQueue
from issuelens.application.events.runner_caps import TrackerAllowances
from issuelens.domain.errors import Misconfigured
from issuelens.domain.events.caps import Cap, Caps
from issuelens.entrypoints.settings import Settings
from issuelens.ports.history import History

if TYPE_CHECKING:
    from issuelens.adapters.history.embedder import Embedder
from issuelens.ports.queue import Queue
from issuelens.ports.store import Allowances
from issuelens.ports.tracker import IssueFeed


def make_home(settings: Settings) -> Path:
    """Owner-only, since it holds copies of private issues."""
    home = settings.home
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A shared folder such as /tmp, which chmod would lock others out of.
        if (mode := home.stat().st_mode) & stat.S_ISVTX:
            raise Misconfigured(f"{home} is shared with other users; set ISSUELENS_HOME to a folder of its own.")
        if mode & 0o077:
            home.chmod(0o700)
    except OSError as error:
        raise Misconfigured(f"{home} cannot hold the state ({error.strerror}); set ISSUELENS_HOME.") from None
    return home


def database_url(settings: Settings, home: Path) -> str:
    return settings.issuelens_database_url or f"sqlite:///{home / 'issuelens.db'}"


def make_database(settings: Settings, home: Path, cleanup: AsyncExitStack) -> Database:
    database = Database(database_url(settings, home))
    cleanup.callback(database.close)
    return database


def make_embedder(settings: Settings) -> "Embedder | None":
    from issuelens.adapters.history import embedder

    name = settings.issuelens_embedding_model
    if name.lower() in ("off", "no", "none", "false"):
        return None
    if embedder.is_installed():
        return embedder.OnnxEmbedder(name or embedder.DEFAULT_MODEL)
    if name:
        raise Misconfigured(
            "ISSUELENS_EMBEDDING_MODEL needs the extra `issuelens[semantic]`; install it, or unset that."
        )
    return None


def make_history(database: Database, home: Path, embedder: "Embedder | None") -> History:
    from issuelens.adapters.history import LocalHistory

    return LocalHistory(database, home / "index", embedder)


def make_allowances(settings: Settings, database: Database) -> Allowances:
    return SqlAllowances(database, *_caps(settings))


def make_runner_allowances(settings: Settings, feed: IssueFeed) -> Allowances:
    return TrackerAllowances(feed, *(caps.runs for caps in _caps(settings)))


def _caps(settings: Settings) -> tuple[Caps, Caps]:
    per_repository = Caps(
        Cap(settings.issuelens_daily_runs_per_repository, "ISSUELENS_DAILY_RUNS_PER_REPOSITORY"),
        Cap(settings.issuelens_daily_tokens_per_repository, "ISSUELENS_DAILY_TOKENS_PER_REPOSITORY"),
    )
    per_author = Caps(
        Cap(settings.issuelens_daily_runs_per_author, "ISSUELENS_DAILY_RUNS_PER_AUTHOR"),
        Cap(settings.issuelens_daily_tokens_per_author, "ISSUELENS_DAILY_TOKENS_PER_AUTHOR"),
    )
    return per_repository, per_author


def make_queue(settings: Settings, database: Database) -> Queue:
    if database.in_memory:  # as in the demo
        return InMemoryQueue()
    return DurableQueue(database, settings.issuelens_max_jobs, settings.issuelens_lease_seconds)
