from contextlib import closing
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.adapters.store.database import Database
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.settings import Settings
from tests.rigs.postgres import running_postgres

pytest_plugins = ["tests.rigs.github.fixtures"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@cache
def _migrated():
    with closing(Database()) as database:
        return database.transact(lambda db: db.connection.serialize())


def _empty_database():
    """A copy, since running the migrations would take longer than most tests do."""
    database = Database(migrate=False)
    database.transact(lambda db: db.connection.deserialize(_migrated()))
    return database


@pytest.fixture(scope="session", autouse=True)
def _without_the_semantic_extra():
    """Otherwise every test that wires history would download the model. Its own tests hand it over themselves."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("issuelens.adapters.history.embedder.is_installed", lambda: False)
        yield


@pytest.fixture
def tracker():
    return InMemoryTracker()


@pytest.fixture
def repo(tracker):
    labels = ["bug", "enhancement", "question", "duplicate", "p1", "area-auth", "area-sync", "lgtm"]
    return tracker.add_repository("acme/widgets", labels=labels, maintainers=["ana", "bo", "cy"])


@pytest.fixture
async def wire(tracker, tmp_path):
    """The real container on the in-memory tracker. Keywords name providers to override, or else settings."""
    containers = []

    def wire(model=None, **keywords):
        overrides = {name: keywords.pop(name) for name in list(keywords) if name in Container.providers}
        defaults = {"issuelens_home": str(tmp_path / "home"), "issuelens_writes_per_minute": 0}
        defaults["issuelens_settle_seconds"] = 0
        container = Container(settings=Settings(**defaults | keywords))
        if "database" not in overrides:
            overrides["database"] = _empty_database()
            container.cleanup().callback(overrides["database"].close)
        container.override_providers(**{"tracker": tracker, "model": model, "wiki": None, "images": None} | overrides)
        containers.append(container)
        return container

    yield wire
    for container in reversed(containers):
        await container.cleanup().aclose()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'issuelens.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as database:
        yield database
