import asyncio
import base64
import json

import pytest

from issuelens.adapters.in_memory.model import Call, submit
from issuelens.entrypoints.event_stream import read_answer, read_events
from issuelens.entrypoints.http import bodies

TASK = {"input": "Label and answer acme/widgets#1"}


def events_of(response):
    return [event for name, event in read_events(response) if name != "done"]


def blob(data, **fields):
    return {"type": "blob", "data": base64.b64encode(data).decode(), "mimeType": "text/plain", **fields}


async def triage_runs(client):
    return [run for run in await client.service.lens.ports.runs.recent() if run.role == "triage"]


async def test_a_task_streams_its_work_and_then_its_answer(serve, repo):
    response = await (await serve()).post("/invocations", json=TASK)

    answer, events = read_answer(response), events_of(response)
    assert "It is a bug." in answer.text
    assert repo.issues[1].labels == ("bug",)
    assert (answer.invocation_id, answer.session_id) == (
        response.headers["x-agent-invocation-id"],
        response.headers["x-agent-session-id"],
    )
    assert [event["parentId"] for event in events] == [None, *(event["id"] for event in events[:-1])]
    deltas = [event["data"] for event in events if event["type"] == "assistant.message_delta"]
    assert "".join(d["deltaContent"] for d in deltas) == "".join(d["delta_content"] for d in deltas) == answer.text
    agents = [(event["type"], event["data"]["agentName"]) for event in events if event["type"].startswith("subagent")]
    assert {("subagent.started", "triage"), ("subagent.completed", "triage")} <= set(agents)
    finished = [event["data"] for event in events if event["type"] == "tool.execution_complete"]
    assert ("label", True) in [(data["toolName"], data["success"]) for data in finished]
    assert "submit" not in response.text


async def test_a_plain_reply_has_no_tool_or_sub_agent_event(serve, model):
    model.always = submit(reply="ISSUELENS_DEPLOYMENT_OK")
    response = await (await serve()).post("/invocations", json={"input": "Reply with ISSUELENS_DEPLOYMENT_OK only."})

    assert read_answer(response).text == "ISSUELENS_DEPLOYMENT_OK"
    kinds = [event["type"] for event in events_of(response)]
    assert kinds == ["session.start", "assistant.message_delta", "assistant.message", "session.idle"]


async def test_a_read_tool_shows_with_its_outcome(serve, model):
    route = submit(steps=[{"job": "answer", "targets": ["acme/widgets"]}])
    model.steps.extend([route, Call("get_file", {"repository": "acme/widgets", "path": "no.py"}), submit(answer="No.")])
    response = await (await serve()).post("/invocations", json={"input": "Is there a no.py in acme/widgets?"})

    *_, start, end = (event["data"] for event in events_of(response) if event["type"].startswith("tool."))
    assert end == {"toolCallId": start["toolCallId"], "toolName": "get_file", "success": False}


async def test_a_structured_event_needs_no_input(serve, repo, model):
    event = {"event_name": "issues", "event_action": "opened", "repository": "acme/widgets", "issue_number": 1}
    read_answer(await (await serve()).post("/invocations", json={"event": event}))

    assert (repo.issues[1].labels, model.calls) == (("bug",), 1)


async def test_the_service_writes_only_to_listed_repositories(serve, repo):
    response = await (await serve(issuelens_repositories="")).post("/invocations", json=TASK)

    assert "ISSUELENS_REPOSITORIES" in read_answer(response).text
    assert repo.issues[1].labels == ()


async def test_a_failure_is_an_error_event(serve, model):
    model.always = None
    events = events_of(await (await serve()).post("/invocations", json=TASK))

    assert events[-1]["type"] == "error"
    assert "never submitted" in events[-1]["message"]


async def test_a_bug_does_not_show_its_own_words(serve, model, caplog):
    model.always = lambda _: {}["hunter2"]
    response = await (await serve()).post("/invocations", json=TASK)

    assert "KeyError" in events_of(response)[-1]["message"]
    assert "hunter2" not in response.text
    assert "hunter2" in caplog.text


async def test_ids_are_echoed(serve):
    client = await serve(foundry_agent_session_id="from-env")
    headers = {"x-agent-invocation-id": "inv:1", "x-request-id": "req-1"}
    response = await client.post("/invocations?agent_session_id=s.1", json=TASK, headers=headers)

    assert (read_answer(response).invocation_id, read_answer(response).session_id) == ("inv:1", "s.1")
    assert response.headers["x-request-id"] == "req-1"
    assert response.headers["x-platform-server"].startswith("issuelens/")
    assert read_answer(await client.post("/invocations", json=TASK)).session_id == "from-env"
    assert (await client.post("/invocations?agent_session_id=a%0A", json=TASK)).status_code == 400


async def test_the_work_continues_the_callers_trace(serve, model):
    from opentelemetry.trace import get_current_span

    model.always = lambda _: submit(reply=f"{get_current_span().get_span_context().trace_id:032x}")
    headers = {"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"}

    assert read_answer(await (await serve()).post("/invocations", json=TASK, headers=headers)).text == "ab" * 16


async def test_attachments_reach_the_role_and_one_that_the_model_cannot_take_is_reported(serve, model):
    wrapped = {**blob(b""), "data": base64.encodebytes(b"log " * 50).decode(), "mimeType": "Text/Plain; charset=utf-8"}
    attachments = [wrapped, blob(b"%PDF", mimeType="application/pdf", displayName="trace.pdf")]
    body = b"\xef\xbb\xbf" + json.dumps({**TASK, "attachments": attachments}).encode()
    response = await (await serve()).post("/invocations", content=body)

    assert [(each.media_type, each.data) for each in model.conversations[-1].attachments] == [
        ("text/plain", b"log " * 50)
    ]
    assert not model.conversations[0].attachments
    assert "trace.pdf" in read_answer(response).text


BAD_BODIES = [
    (b"", 400, "not valid JSON"),
    (b'{"input": "a', 400, "not valid JSON"),
    (b'{"input": "\xff"}', 400, "not valid JSON"),
    (b'{"x":' + b"[" * 100_000, 400, "not valid JSON"),
    ([], 400, "Expected `object`"),
    ({"message": "hi"}, 400, "no task"),
    ({"input": " "}, 400, "no task"),
    ({"input": 5}, 400, "$.input"),
    ({"input": "é" * 140_000}, 413, "256 KiB"),
    ({"event": {"event_name": "issues", "repository": "../x", "issue_number": 1}}, 400, "owner/repo"),
    ({**TASK, "attachments": [{"type": "file", "path": "notes.txt"}]}, 400, "not inline"),
    ({**TASK, "attachments": [{**blob(b"a"), "data": "a b!"}]}, 400, "not valid base64"),
    ({**TASK, "attachments": [{**blob(b"a"), "data": "é==="}]}, 400, "not valid base64"),
    ({**TASK, "attachments": [blob(b"")]}, 400, "is empty"),
    ({**TASK, "attachments": [blob(b"a", mimeType="png")]}, 400, "media type"),
    (b'{"attachments": [' + b"{}," * 400_000 + b"{}]}", 413, "too many values"),
    ({**TASK, "attachments": [blob(b"a")] * 11}, 413, "at most 10"),
]


async def test_a_bad_body_is_refused_before_any_work(serve, model):
    client = await serve()
    for body, status, cause in BAD_BODIES:
        response = await client.post("/invocations", content=body if isinstance(body, bytes) else json.dumps(body))

        assert (response.status_code, response.json()["error"]) == (status, "invalid_request"), cause
        assert cause in response.json()["message"]
        assert "input" in response.json()["example"]
        assert response.headers["x-platform-error-source"] == "user"
    assert model.calls == 0


async def announce(client, length):
    """Sends the headers of a request, and none of its body."""
    reader, writer = await asyncio.open_connection(client.base_url.host, client.base_url.port)
    writer.write(f"POST /invocations HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode())
    return reader, writer


async def test_an_oversize_body_is_refused_before_it_is_sent(serve):
    reader, writer = await announce(await serve(), 10**10)

    assert b" 413 " in await reader.readline()
    writer.close()


async def test_a_body_of_unstated_length_is_cut_off_at_the_limit(serve, monkeypatch):
    async def chunks():
        for _ in range(4):
            yield b" " * 500

    monkeypatch.setattr(bodies, "MAX_BODY_BYTES", 1000)

    assert (await (await serve()).post("/invocations", content=chunks())).status_code == 413


async def test_large_bodies_share_one_budget_which_a_departure_frees(serve, monkeypatch, until):
    monkeypatch.setattr(bodies, "MAX_BODY_BYTES", 1000)
    monkeypatch.setattr(bodies, "MEGABYTE", 1)
    client = await serve()
    _, writer = await announce(client, 1000)
    writer.write(b" " * 900)

    async def answers(status):
        return (await client.post("/invocations", content=b" " * 900)).status_code == status

    await until(lambda: answers(429))
    writer.close()
    await until(lambda: answers(400))


async def test_attachments_count_until_their_work_ends_but_hold_up_no_small_request(serve, model, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_BODY_BYTES", 20_000)
    monkeypatch.setattr(bodies, "MEGABYTE", 100)
    client, large = await serve(), {**TASK, "attachments": [blob(b"a" * 14_000)]}
    model.gate.clear()
    first = asyncio.create_task(client.post("/invocations", json=large))
    await model.waiting.wait()

    assert (await client.post("/invocations", json=large)).status_code == 429
    assert (await client.post("/invocations", json={})).status_code == 400
    model.gate.set()
    await first
    assert (await client.post("/invocations", json=large)).status_code == 200


async def test_a_body_that_never_arrives_times_out(serve, monkeypatch):
    monkeypatch.setattr(bodies, "_SECONDS_TO_ARRIVE", 0.05)
    reader, writer = await announce(await serve(), 10)

    assert b" 408 " in await reader.readline()
    writer.close()


async def test_overload_gets_429_while_the_running_stream_is_kept_alive(serve, model):
    client = await serve(issuelens_max_requests=1, sse_keepalive_interval=0.02)
    model.gate.clear()
    async with client.stream("POST", "/invocations", json=TASK) as stream:
        lines = stream.aiter_lines()
        while await anext(lines) != ": keep-alive":
            pass
        refused = await client.post("/responses", json=TASK)
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "2")
        assert (await client.get("/readiness")).status_code == 200
        model.gate.set()
        assert "event: done" in [line async for line in lines]
    assert (await client.post("/invocations", json=TASK)).status_code == 200


@pytest.mark.parametrize(("path", "stream"), [("/invocations", True), ("/responses", True), ("/responses", False)])
async def test_leaving_before_any_write_cancels_the_run(serve, model, until, path, stream):
    client = await serve()
    model.gate.clear()
    model.writes = []
    call = asyncio.create_task(client.post(path, json={**TASK, "stream": stream}))
    await model.waiting.wait()
    call.cancel()

    async def cancelled():
        return [run.status for run in await triage_runs(client)] == ["cancelled"]

    await until(cancelled)


async def test_leaving_during_the_writes_lets_them_finish(serve, repo, hold_writes):
    client, (reached, release) = await serve(), hold_writes
    async with client.stream("POST", "/invocations", json=TASK):
        await reached.wait()
    await client.get("/readiness")  # by its answer, the service has seen the first connection close
    release.set()
    await client.service.workload.drain(20)

    assert [run.status for run in await triage_runs(client)] == ["completed"]
    assert (repo.issues[1].labels, len(repo.comments[1])) == (("bug",), 1)


async def test_work_that_outlasts_the_drain_is_stopped_and_its_client_told(serve, model):
    client = await serve()
    model.gate.clear()
    call = asyncio.create_task(client.post("/invocations", json=TASK))
    await model.waiting.wait()
    await client.service.workload.drain(0.05)

    assert "shut down" in events_of(await call)[-1]["message"]
    assert [run.status for run in await triage_runs(client)] == ["cancelled"]
    assert (await client.post("/invocations", json=TASK)).status_code == 429
