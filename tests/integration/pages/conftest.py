from contextlib import AsyncExitStack

import pytest

from issuelens.entrypoints.http.app import create_app
from tests.rigs.inbox import Desk
from tests.rigs.server import client_of


@pytest.fixture
def desk(wire, repo):
    return Desk.wired(wire, repo)


@pytest.fixture
async def visit(wire):
    """A client that sends what a browser on one of the service's own pages would."""
    async with AsyncExitStack() as stack:

        async def visit(desk):
            client = await stack.enter_async_context(client_of(create_app(desk.container)))
            client.headers["Origin"] = str(client.base_url).rstrip("/")
            client.follow_redirects = True
            return client

        yield visit


@pytest.fixture
async def client(visit, desk):
    return await visit(desk)
