import asyncio

import pytest

from issuelens.application.telemetry import Telemetry
from issuelens.domain.telemetry.records import RunCompleted

TASK = {"input": "Label and answer acme/widgets#1"}


@pytest.fixture
def ended():
    return asyncio.Queue()


@pytest.fixture
def sink(ended):
    return lambda common, record: isinstance(record, RunCompleted) and ended.put_nowait(record)


async def test_a_client_that_leaves_interrupts_the_transport_and_cancels_the_work(serve, model, sink, ended):
    client = await serve(telemetry=Telemetry([sink]))
    model.gate.clear()
    model.writes = []  # or the eyes are written first, and work that has begun to write is finished
    async with client.stream("POST", "/invocations", json=TASK):
        await model.waiting.wait()

    run = await ended.get()
    assert (run.transport_status, run.execution_status, run.business_outcome) == ("interrupted", "cancelled", "unknown")
    assert run.first_final_output_s is None


async def test_a_background_response_is_accounted_for_when_its_work_ends(serve, model, sink, ended):
    client = await serve(telemetry=Telemetry([sink]))
    model.gate.clear()
    await client.post("/responses", json=TASK | {"background": True})
    await model.waiting.wait()
    assert ended.empty()
    model.gate.set()

    run = await ended.get()
    assert (run.transport_status, run.execution_status, run.write_operations_succeeded) == ("completed", "completed", 2)


async def test_requests_at_the_same_time_keep_their_own_accounts(serve, sink, ended):
    client = await serve(telemetry=Telemetry([sink]))
    await asyncio.gather(*(client.post("/invocations", json=TASK) for _ in range(4)))

    runs = [await ended.get() for _ in range(4)]
    assert len({run.agents_started for run in runs}) == 1
    assert sum(run.write_operations_succeeded for run in runs) == 2


async def test_a_failing_sink_affects_neither_the_run_nor_the_other_sinks(serve, repo, sink, ended):
    def broken(common, record):
        raise OSError

    response = await (await serve(telemetry=Telemetry([broken, sink]))).post("/invocations", json=TASK)

    assert "It is a bug." in response.text and repo.issues[1].labels == ("bug",)
    assert (await ended.get()).business_outcome == "confirmed_operations"
