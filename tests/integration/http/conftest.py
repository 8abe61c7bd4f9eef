import asyncio
from contextlib import AsyncExitStack

import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.entrypoints.http.app import create_app
from tests.rigs.server import client_of


class GatedModel(ScriptedModel):
    """Routes every request to a triage of #1, and holds that role's call while `gate` is closed."""

    def __init__(self):
        super().__init__(always=self._step)
        self.gate, self.waiting = asyncio.Event(), asyncio.Event()
        self.gate.set()
        self.writes = ["label", "comment"]

    async def converse(self, conversation):
        if conversation.role != "orchestrator":
            self.waiting.set()
            await self.gate.wait()
        await super().converse(conversation)

    def _step(self, conversation):
        if conversation.role == "orchestrator":
            return submit(steps=[{"job": "triage", "targets": ["acme/widgets#1"], "writes": self.writes}])
        return submit(labels=[{"name": "bug"}], question="Which version?", answer="It is a bug.")


@pytest.fixture
def model():
    return GatedModel()


@pytest.fixture
async def serve(wire, model, repo):
    """A client of a new service. Keywords are those of `wire`."""
    repo.open_issue("Login fails", "AuthError: the token expired")
    async with AsyncExitStack() as stack:

        async def serve(host="127.0.0.1", **keywords):
            app = create_app(wire(**{"model": model, "issuelens_repositories": "acme/*"} | keywords), host)
            client = await stack.enter_async_context(client_of(app))
            client.service = app.state.service
            return client

        yield serve


@pytest.fixture
def hold_writes(tracker, monkeypatch):
    """Labelling waits, once `reached` is set, until `release` is."""
    reached, release, add_label = asyncio.Event(), asyncio.Event(), tracker.add_label

    async def held(*arguments):
        reached.set()
        await release.wait()
        return await add_label(*arguments)

    monkeypatch.setattr(tracker, "add_label", held)
    return reached, release


@pytest.fixture
def until():
    async def until(condition):
        async with asyncio.timeout(20):
            while not await condition():
                await asyncio.sleep(0.01)

    return until
