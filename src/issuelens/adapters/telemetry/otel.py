"""Records as OpenTelemetry log events, sent in batches from a thread."""

import threading
from importlib.metadata import version

from opentelemetry import trace

# The newer name, `logs`, is not in the SDK release that Azure's exporter pins.
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor, LogRecordExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource

from issuelens.domain.telemetry.records import Common, Record

_SECONDS_TO_FLUSH = 5
_CUSTOM_EVENT = "microsoft.custom_event.name"  # makes Application Insights list the record under customEvents


class OpenTelemetrySink:
    def __init__(self, exporter: LogRecordExporter) -> None:
        ours = Resource({"service.name": "issuelens", "service.version": version("issuelens")})
        self._provider = LoggerProvider(ours.merge(OTELResourceDetector().detect()), shutdown_on_exit=False)
        self._provider.add_log_record_processor(BatchLogRecordProcessor(exporter))
        self._logger = self._provider.get_logger("issuelens")

    def __call__(self, common: Common, record: Record) -> None:
        sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)  # always sampled, or the totals would be wrong
        span = trace.SpanContext(int(common.run_trace_id, 16), int(common.run_id, 16), False, sampled)
        self._logger.emit(
            event_name=record.name,
            body=record.name,
            attributes={**record.flat(common), _CUSTOM_EVENT: record.name},
            context=trace.set_span_in_context(trace.NonRecordingSpan(span)),
        )

    def close(self) -> None:
        """The SDK would wait half a minute for a collector that does not answer."""
        flushing = threading.Thread(target=self._provider.shutdown, daemon=True)
        flushing.start()
        flushing.join(_SECONDS_TO_FLUSH)
