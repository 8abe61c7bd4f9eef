"""The wiring. Tests and the demo use it too, overriding the providers that reach the outside."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from issuelens.adapters.store.conversations import SqlConversations
from issuelens.adapters.store.run_search import SqlRunSearch
from issuelens.adapters.store.runs import SqlRunLog
from issuelens.adapters.store.scorecard import SqlScorecard
from issuelens.adapters.store.sign_outs import SqlSignOuts
from issuelens.adapters.store.turns import SqlTurns
from issuelens.adapters.store.watchlist import SqlWatchlist
from issuelens.application.lens import IssueLens
from issuelens.application.ports import Options, Ports
from issuelens.application.telemetry import watch
from issuelens.entrypoints.integrations import without_integrations
from issuelens.entrypoints.settings import Settings, listed
from issuelens.entrypoints.wiring import coding, github, messages, model, store
from issuelens.entrypoints.wiring.telemetry import make_telemetry

with without_integrations():
    from dependency_injector import containers, providers


def _options(settings: Settings) -> Options:
    return Options(
        review=settings.issuelens_review,
        repositories=listed(settings.issuelens_repositories),
        private_pairs=settings.private_pairs,
        recipients=listed(settings.recipients),
        writes_per_minute=settings.issuelens_writes_per_minute,
        settle_seconds=settings.issuelens_settle_seconds,
        deadline_seconds=settings.issuelens_deadline_seconds,
        max_model_calls=settings.issuelens_max_model_calls,
        secrets=settings.secrets,
    )


class Container(containers.DeclarativeContainer):
    settings = providers.Dependency(instance_of=Settings)
    cleanup = providers.Singleton(AsyncExitStack[bool | None])

    home = providers.Singleton(store.make_home, settings)
    database = providers.Singleton(store.make_database, settings, home, cleanup)
    runs = providers.Singleton(SqlRunLog, database)
    run_search = providers.Singleton(SqlRunSearch, database)
    scorecard = providers.Singleton(SqlScorecard, database)
    conversations = providers.Singleton(SqlConversations, database, settings.provided.issuelens_lease_seconds)
    turns = providers.Singleton(SqlTurns, database, settings.provided.issuelens_lease_seconds)
    jobs = providers.Singleton(store.make_queue, settings, database)
    sign_outs = providers.Singleton(SqlSignOuts, database)
    watchlist = providers.Singleton(SqlWatchlist, database)
    allowances = providers.Singleton(store.make_allowances, settings, database)
    embedder = providers.Singleton(store.make_embedder, settings)
    history = providers.Singleton(store.make_history, database, home, embedder)
    # Where GitHub's replies are cached on disk. Off by default, since forks can restore the action's folder.
    replies_file: providers.Provider[Path | None] = providers.Object(None)
    github_client = providers.Singleton(github.make_client, settings, cleanup, replies_file)
    tracker = providers.Singleton(github.make_tracker, github_client)
    wiki = providers.Singleton(github.make_wiki, home, github_client)
    foundry_tokens = providers.Singleton(model.make_foundry_tokens, cleanup)
    model = providers.Singleton(model.make_model, settings, home, cleanup, foundry_tokens)
    images = providers.Singleton(github.make_images, github_client)
    notifier = providers.Singleton(messages.make_notifier, settings)
    toolbox = providers.Singleton(messages.make_toolbox, settings, foundry_tokens)
    workshop = providers.Singleton(coding.make_coding_ports, settings, home, github_client.provider)

    ports = providers.Singleton(
        Ports,
        tracker=tracker,
        runs=runs,
        turns=turns,
        history=history,
        scorecard=scorecard,
        model=model,
        images=images,
        notifier=notifier,
        toolbox=toolbox,
        wiki=wiki,
        workshop=workshop,
        allowances=allowances,
        jobs=jobs,
    )
    options = providers.Singleton(_options, settings)
    telemetry = providers.Singleton(make_telemetry, settings, cleanup)
    watchers = providers.List(providers.Object(watch))
    lens = providers.Singleton(IssueLens, ports, options, watchers)


@asynccontextmanager
async def opened(container: Container) -> AsyncIterator[IssueLens]:
    """The application, with everything that it starts closed afterwards."""
    async with container.cleanup():
        yield container.lens()
