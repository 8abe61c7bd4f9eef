from contextlib import asynccontextmanager

import pytest

from issuelens.entrypoints.http.app import create_app
from tests.rigs.inbox import Desk
from tests.rigs.server import client_of


@pytest.fixture
def desk_on_github(wire, repo, github):
    """A desk whose writes go through the real client to the simulator. Keywords are those of `wire`."""

    def desk(auth="app", **keywords):
        desk = Desk.wired(wire, repo, **github.settings(auth) | keywords)
        desk.container.tracker.reset_override()
        return desk

    return desk


@pytest.fixture
def browsing():
    """Starts the service, and stops it without waiting for its jobs."""

    @asynccontextmanager
    async def browsing(desk):
        async with client_of(create_app(desk.container)) as client:
            client.headers["Origin"] = str(client.base_url).rstrip("/")
            client.follow_redirects = True
            yield client

    return browsing
