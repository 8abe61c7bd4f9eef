"""A real `issuelens serve`, the real runtime and a collector: what is reported, and what never is."""

import json
import socket
from types import SimpleNamespace

import httpx
import pytest

from issuelens.adapters.in_memory.model import Call, submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from tests.rigs import webhooks
from tests.rigs.collector import Collector
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.github import Simulator
from tests.rigs.model_server import INPUT_TOKENS, Fail, ModelServer
from tests.rigs.server import serving

TRACE = "ab" * 16
SECRETS = {
    "ISSUELENS_API_TOKEN": "canary-api-token",
    "ISSUELENS_WEBHOOK_SECRET": "canary-webhook-secret",
    "ISSUELENS_MODEL_API_KEY": "canary-model-key",
    "MAILING_URL": "http://127.0.0.1:9/mail?sig=canary-signature",
    "OTEL_EXPORTER_OTLP_HEADERS": "x-key=canary-collector-key",
}
# No input is known to cause a bug, so one is put in, with a library's ways of repeating it.
BUG = """
import logging, warnings
from issuelens.application.chat import respond as requests
read = requests.read_labelled
def read_or_break(text):
    if "break" in text:
        logging.getLogger("dbos").error(f"Could not handle {text}")
        warnings.warn(text)
        raise ValueError(text) from KeyError(text)
    return read(text)
requests.read_labelled = read_or_break
"""
VERDICT = submit(labels=[{"name": "canary-label"}], question="canary-question?", answer="canary-answer")


def route(number):
    return submit(steps=[{"job": "triage", "targets": [f"acme/widgets#{number}"], "writes": ["label", "comment"]}])


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """One of everything, with a canary wherever words can go."""
    tracker, home = InMemoryTracker(), tmp_path_factory.mktemp("telemetry")
    repo = tracker.add_repository("acme/widgets", labels=["canary-label"], maintainers=["ana"])
    issues = [repo.open_issue(f"canary-title {n}", "canary-body", author="canary-author") for n in range(4)]
    (home / "sitecustomize.py").write_text(BUG)
    with Simulator(tracker) as github, ModelServer() as model, Collector() as collector:
        github.lift_quotas()
        settings = offline_environment() | model.environment | github.environment() | webhooks.ENVIRONMENT | SECRETS
        settings |= {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_LOGS_EXPORTER": "otlp,console"}
        settings |= {"ISSUELENS_RELEASE": "r7", "PYTHONPATH": str(home)}
        token = {"authorization": "Bearer canary-api-token", "user-agent": "canary-agent"}
        with (
            serving(home, settings) as server,
            httpx.Client(base_url=server.url, headers=token, trust_env=False, timeout=60) as client,
        ):

            def invoke(name, text, *steps, **headers):
                model.steps.extend(steps)
                headers["x-agent-invocation-id"] = name
                body = {"input": f"{text} canary-prompt"}
                return client.post("/invocations?canary-query", json=body, headers=headers).text

            tools = [Call("get_file", {"path": "canary-path"}), Call("canary_tool", {})]
            parent = f"00-{TRACE}-{'cd' * 8}-00"
            retried = Fail(500, "canary-outage", retry_after=0)
            said = invoke("good", "Label acme/widgets#1", retried, route(1), tools, VERDICT, traceparent=parent)
            said += invoke("model-error", "Hello", Fail(400, "canary-provider"))
            github.fail("POST", "/issues/2/comments", status=422, message="canary-github")
            said += invoke("write-error", "Label acme/widgets#2", route(2), VERDICT)
            invoke("bug", "break")
            invoke("stranger", "Hello", authorization="Bearer canary-wrong")
            client.post("/responses", content=b'{"canary-json')
            client.post(**webhooks.issue_event(repo, issues[2]).request("canary-forged"))
            with socket.create_connection(("127.0.0.1", client.base_url.port)) as garbled:
                garbled.sendall(b"canary-not-http\r\n\r\n")
                garbled.recv(1024)

            model.reports_usage = False
            model.steps.append(submit(reply="canary-reply"))
            said += client.post("/responses", json={"input": "canary-chat", "conversation": "c1"}).text
            model.reports_usage = True
            model.always = lambda request: (
                submit(action="triage") if "action" in request.tools["submit"]["properties"] else VERDICT
            )
            client.post(**webhooks.issue_event(repo, issues[3]).request(SECRETS["ISSUELENS_WEBHOOK_SECRET"]))
            assert webhooks.until_settled(f"sqlite:///{home / 'issuelens.db'}", 60).keys() == {"done"}
            server.process.terminate()
            server.process.wait(45)
            log = server.log
        return SimpleNamespace(collector=collector, log=log, handled=said + str([each.body for each in model.requests]))


def named(day, name, **fields):
    records = day.collector.records
    return [each for each in records if each["name"] == f"issuelens.{name}" and fields.items() <= each.items()]


def test_no_canary_reaches_telemetry_or_the_log(day):
    for word in ("title", "body", "prompt", "label", "path", "answer", "provider", "github", "reply", "chat"):
        assert f"canary-{word}" in day.handled
    assert b"acme/widgets" in day.collector.raw and "acme/widgets" in day.log

    assert b"canary" not in day.collector.raw.lower()
    assert [line for line in day.log.splitlines() if "canary" in line.lower()] == []


def test_a_request_is_one_run_of_several_agents_in_the_callers_trace(day):
    [run] = named(day, "run.completed", invocation_id="good")

    assert run["trace_id"] == run["run_trace_id"] == TRACE
    assert (run["transport_status"], run["execution_status"], run["release"]) == ("completed", "completed", "r7")
    assert (run["business_outcome"], run["write_operations_succeeded"]) == ("confirmed_operations", 2)
    assert (run["usage_status"], run["input_tokens"]) == ("complete", 3 * INPUT_TOKENS)
    assert (run["model_failures"], run["model_retries"], run["tools_failed"]) == (1, 1, 1)
    agents = {each["role"]: each for each in named(day, "run.agent", run_id=run["run_id"])}
    assert agents["triage"]["parent_agent_run_id"] == agents["orchestrator"]["agent_run_id"]
    assert named(day, "run.target", run_id=run["run_id"], number=1, relationship="write_succeeded")
    assert day.collector.posts[0][1]["x-key"] == "canary-collector-key"


@pytest.mark.parametrize(
    ("name", "outcome", "stage"),
    [("model-error", "unknown", "model"), ("write-error", "partial", "write"), ("bug", "unknown", "request")],
)
def test_a_completed_connection_is_not_completed_work(day, name, outcome, stage):
    [run] = named(day, "run.completed", invocation_id=name)

    assert (run["transport_status"], run["execution_status"]) == ("completed", "failed")
    assert run["business_outcome"] == outcome
    assert named(day, "run.error", invocation_id=name, stage=stage)


def test_usage_that_the_provider_left_out_is_missing_and_not_zero(day):
    [run] = named(day, "run.completed", conversation_id="c1")

    assert (run["usage_status"], run["model_calls"], run["telemetry_incomplete"]) == ("unavailable", 1, True)
    assert "input_tokens" not in run


def test_rejections_and_jobs_are_accounted_for_and_every_run_ends(day):
    rejected = {(each["protocol"], each["http_status"]) for each in named(day, "request.rejected")}

    assert rejected == {("invocations", 401), ("responses", 400), ("webhook", 401)}
    assert named(day, "run.completed", protocol="webhook", job_state="done", business_outcome="confirmed_operations")
    started, completed = named(day, "run.started"), named(day, "run.completed", admitted=True)
    assert sorted(each["run_id"] for each in started) == sorted(each["run_id"] for each in completed)


def test_the_log_is_json_and_locates_a_bug(day):
    lines = [json.loads(line) for line in day.log.splitlines() if not line.startswith("IssueLens is serving")]

    [run] = named(day, "run.completed", invocation_id="bug")
    [bug] = [line for line in lines if "exceptions" in line]
    assert bug["run_id"] == run["run_id"]
    assert [each["type"] for each in bug["exceptions"]] == ["ValueError", "KeyError"]
    assert bug["exceptions"][0]["stack"][-1].endswith("read_or_break")
    assert {"dbos", "py.warnings", "uvicorn.error"} <= {line["logger"] for line in lines}
