import logging
import os
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from issuelens.application.telemetry import Telemetry
from issuelens.domain.errors import Misconfigured
from issuelens.domain.text.urls import checked_url
from issuelens.entrypoints.logs import log_record
from issuelens.entrypoints.settings import Settings, listed
from issuelens.ports.telemetry import Sink

if TYPE_CHECKING:
    from opentelemetry.sdk._logs.export import LogRecordExporter

_log = logging.getLogger(__name__)
_ENDPOINTS = ("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")


def make_telemetry(settings: Settings, cleanup: AsyncExitStack) -> Telemetry:
    """A misconfigured destination is skipped with a warning, so that it cannot stop the service."""
    sinks = []
    for name in _destinations(settings):
        try:
            sinks.append(_sink(name, settings, cleanup))
        except Misconfigured as problem:
            _log.warning("Telemetry is not sent. %s", problem)
        except ValueError:
            _log.warning("Telemetry is not sent. An OTEL_* variable has a value that is not valid; correct it.")
    return Telemetry(sinks, settings.issuelens_release)


def _destinations(settings: Settings) -> list[str]:
    otel = settings.otel
    if otel.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return []
    default = "otlp" if otel.keys() & _ENDPOINTS else ""
    names = [name for name in listed(otel.get("OTEL_LOGS_EXPORTER", default).lower()) if name != "none"]
    return list(dict.fromkeys([*names, "azure_monitor"] if settings.applicationinsights_connection_string else names))


def _sink(name: str, settings: Settings, cleanup: AsyncExitStack) -> Sink:
    if name == "console":
        return log_record
    os.environ.update(settings.otel)  # the SDK reads only the environment, and these may come from the .env file
    os.environ.pop("OTEL_EXPERIMENTAL_RESOURCE_DETECTORS", None)  # they run on import, and may ask a metadata address
    from issuelens.adapters.telemetry import app_insights, otel

    if name == "otlp":
        exporter = _otlp_exporter(settings.otel)
    elif name == "azure_monitor":
        exporter = app_insights.make_exporter(settings.applicationinsights_connection_string)
    else:
        raise Misconfigured("OTEL_LOGS_EXPORTER names an unknown exporter; use otlp, console or none.")
    sink = otel.OpenTelemetrySink(exporter)
    cleanup.callback(sink.close)
    return sink


def _otlp_exporter(otel: Mapping[str, str]) -> "LogRecordExporter":
    from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter

    protocol = otel.get("OTEL_EXPORTER_OTLP_LOGS_PROTOCOL") or otel.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    if protocol not in (None, "http/protobuf"):
        raise Misconfigured("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf; use the collector's HTTP port, 4318.")
    for name in otel.keys() & _ENDPOINTS:
        checked_url(name, otel[name], allow_http=True)
    return OTLPLogExporter()
