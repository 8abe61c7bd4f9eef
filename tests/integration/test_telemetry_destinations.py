import logging
import os
import socket
import subprocess
import sys
import threading
from contextlib import AsyncExitStack
from unittest.mock import patch

import pytest

from issuelens.entrypoints.logs import JsonLines
from issuelens.entrypoints.settings import load_settings
from issuelens.entrypoints.wiring.telemetry import make_telemetry
from tests.rigs.collector import Collector
from tests.rigs.server import environment_of

KEY = "00000000-0000-4000-8000-000000000001"
pytestmark = pytest.mark.filterwarnings("ignore:The opentelemetry:DeprecationWarning")


@pytest.fixture
def report(tmp_path):
    """Accounts for one request, with these settings in a .env file, and flushes."""

    async def report(**variables):
        (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
        async with AsyncExitStack() as cleanup:
            telemetry = make_telemetry(load_settings(tmp_path / ".env", {}), cleanup)
            with telemetry.recording("invocations", "ab" * 16) as request:
                request.start()
        return telemetry

    with patch.dict(os.environ, clear=True):
        yield report


async def test_otlp_is_set_up_by_the_standard_variables(report):
    with Collector() as collector:
        await report(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, OTEL_SERVICE_NAME="triage-bot")

    assert [each["name"] for each in collector.records] == ["issuelens.run.started", "issuelens.run.completed"]
    assert b"triage-bot" in collector.raw


async def test_application_insights_gets_custom_events_and_no_other_host_is_asked(report, monkeypatch):
    hosts, resolve = set(), socket.getaddrinfo

    def loopback_only(host, *rest, **keywords):
        hosts.add(host)
        assert host == "127.0.0.1"
        return resolve(host, *rest, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    pytest.importorskip("azure.monitor.opentelemetry.exporter")
    before = set(threading.enumerate())
    with Collector() as collector:
        await report(
            APPLICATIONINSIGHTS_CONNECTION_STRING=f"InstrumentationKey={KEY};IngestionEndpoint={collector.url}"
        )

    _, completed = collector.envelopes
    assert (completed["data"]["baseType"], completed["tags"]["ai.operation.id"]) == ("EventData", "ab" * 16)
    event = completed["data"]["baseData"]
    assert (event["name"], event["properties"]["business_outcome"]) == ("issuelens.run.completed", "no_action")
    assert "input_tokens" not in event["properties"]
    assert hosts == {"127.0.0.1"}
    for thread in set(threading.enumerate()) - before:  # each side channel would have left one running
        thread.join(5)
        assert not thread.is_alive(), thread.name


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "canary:4318"}, "OTEL_EXPORTER_OTLP_ENDPOINT"),
        ({"OTEL_LOGS_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "http/protobuf"),
        ({"OTEL_LOGS_EXPORTER": "canary"}, "OTEL_LOGS_EXPORTER"),
        ({"APPLICATIONINSIGHTS_CONNECTION_STRING": "canary"}, "APPLICATIONINSIGHTS_CONNECTION_STRING"),
    ],
)
async def test_a_wrong_setting_costs_one_warning(report, caplog, variables, named):
    assert (await report(**variables)).sinks == []
    [warning] = caplog.messages
    assert named in warning and "canary" not in warning


@pytest.mark.parametrize("switch", [{"OTEL_SDK_DISABLED": "true"}, {"OTEL_LOGS_EXPORTER": "none"}])
async def test_it_can_be_switched_off(report, switch):
    assert (await report(OTEL_EXPORTER_OTLP_ENDPOINT="http://127.0.0.1:9", **switch)).sinks == []


def test_with_no_destination_no_exporter_is_imported(tmp_path):
    program = """
import sys
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.http.app import create_app
from issuelens.entrypoints.settings import load_settings
app = create_app(Container(settings=load_settings()))
print(app.middleware, [name for name in sys.modules if name.startswith(("opentelemetry.sdk", "azure.monitor"))])
"""
    done = subprocess.run([sys.executable, "-c", program], env=environment_of(tmp_path), capture_output=True, text=True)

    assert done.stdout == "[] []\n", done.stderr


@pytest.mark.parametrize("details", [False, True])
def test_a_librarys_words_are_logged_only_on_request_and_a_secret_never(details):
    error = ExceptionGroup("group", [ValueError("inner-words hunter2-secret")])
    failure = (type(error), error, None)
    record = logging.LogRecord("library", logging.ERROR, "a/b.py", 3, "Got %s", ("outer-words",), failure)

    line = JsonLines(["hunter2-secret"], details=details).format(record)
    assert ("inner-words" in line, "outer-words" in line) == (details, details)
    assert "Got " in line and "ValueError" in line and "hunter2" not in line
