"""Fixtures for tests of the queue's worker."""

from dataclasses import replace

import pytest

from issuelens.adapters.github.webhooks import read_delivery
from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.queue import InMemoryQueue
from issuelens.application.events.queue.intake import Intake
from issuelens.application.events.queue.worker import Worker


class Desk:
    """The intake and the worker on in-memory jobs, run by hand."""

    def __init__(self, container, memory):
        self.lens, self.jobs = container.lens(), InMemoryQueue()
        self.lens.options = replace(self.lens.options, confined=True)
        self.intake = Intake(self.lens, self.jobs, container.watchlist(), memory)
        self.worker = Worker(self.intake, self._ready)

    async def accept(self, *events):
        return [await self.intake.accept(read_delivery(event.name, event.body)) for event in events]

    async def deliver(self, *events):
        """The last one's job, once all that is due has run."""
        job = (await self.accept(*events))[-1]
        await self.jobs.run_due(self.worker.handle)
        return job and self.jobs.jobs[job.id]

    async def again(self, job):
        """As when its wait is over."""
        self.jobs.jobs[job.id] = await self.worker.handle(self.jobs.jobs[job.id])
        return self.jobs.jobs[job.id]

    async def catch_up(self):
        await self.intake.look_for_missed()
        await self.jobs.run_due(self.worker.handle)

    async def _ready(self):
        pass


@pytest.fixture
def model():
    def step(conversation):
        if conversation.role == "issue-loop":
            return submit(action="none", reason="nothing is new")
        return submit(labels=[{"name": "bug"}], question="Which version?")

    return ScriptedModel(always=step)


@pytest.fixture
def desk(wire, model, repo):
    """Keywords are those of `wire`."""

    def desk(memory=(), **keywords):
        return Desk(wire(**{"model": model, "issuelens_repositories": "acme/*"} | keywords), memory)

    return desk


@pytest.fixture
def fail(monkeypatch):
    """Makes the next calls of a coroutine method raise these errors, one each."""

    def fail(owner, name, *errors):
        real, left = getattr(owner, name), list(errors)

        async def failing(*arguments, **keywords):
            if left:
                raise left.pop(0)
            return await real(*arguments, **keywords)

        monkeypatch.setattr(owner, name, failing)

    return fail


@pytest.fixture
def replies(repo):
    return lambda number=1: [each.body for each in repo.comments[number].values() if each.author.login.endswith("]")]
