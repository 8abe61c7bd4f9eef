"""The service's log: one JSON object a line. By default it holds no text from issues, users or the model."""

import logging
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from issuelens.application.telemetry import current_run_id
from issuelens.domain.telemetry.records import Common, Record
from issuelens.domain.text.redaction import redact

_log = logging.getLogger(__name__)
_WITHHELD = "(withheld; ISSUELENS_LOG_DETAILS=true shows it)"
_REPEATING = ("copilot", "azure.identity")  # they log each failure that they also raise


class JsonLines(logging.Formatter):
    """Exceptions and libraries quote what they were handling, so their words are kept only with `details`."""

    def __init__(self, secrets: Sequence[str] = (), *, details: bool = False) -> None:
        super().__init__()
        self._secrets = secrets
        self._details = details

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "at": _place(record.pathname, record.lineno),
            "message": redact(self._message(record), self._secrets),
            "run_id": current_run_id(),
            "exceptions": [self._exception(each) for each in _chain(error)] or None,
            **getattr(record, "issuelens_fields", {}),
        }
        return msgspec.json.encode({name: value for name, value in line.items() if value is not None}).decode()

    def _message(self, record: logging.LogRecord) -> str:
        if self._details or record.name.startswith("issuelens."):
            return record.getMessage()
        # With arguments, the message is a template from the library's source. Python's warnings have only "%s".
        return f"{record.msg} {_WITHHELD}" if record.args else _WITHHELD

    def _exception(self, error: BaseException) -> dict[str, Any]:
        frames = traceback.walk_tb(error.__traceback__)
        stack = [f"{_place(frame.f_code.co_filename, line)} {frame.f_code.co_name}" for frame, line in frames]
        words = {"message": redact(str(error), self._secrets)} if self._details else {}
        return {"type": type(error).__name__, **words, "stack": stack}


def log_as_json(secrets: Sequence[str], *, details: bool) -> None:
    """Takes over everything that the process would otherwise print about a failure."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(secrets, details=details))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # or a line that cannot be formatted is printed with its arguments
    logging.getLogger("issuelens").setLevel(logging.INFO)
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # with no handler, DBOS would add one that prints
    for name in () if details else _REPEATING:
        logging.getLogger(name).propagate = False
    sys.excepthook = lambda kind, error, trace: _uncaught(error)
    threading.excepthook = lambda failure: _uncaught(failure.exc_value)
    sys.unraisablehook = lambda failure: _uncaught(failure.exc_value)


def log_record(common: Common, record: Record) -> None:
    """A sink for telemetry."""
    _log.info(record.name, extra={"issuelens_fields": record.flat(common)})


def _uncaught(error: BaseException | None) -> None:
    _log.error("An exception was not caught.", exc_info=error)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    waiting, seen = [error], set()
    while waiting:
        if (each := waiting.pop(0)) is not None and id(each) not in seen:
            seen.add(id(each))
            yield each
            waiting += each.exceptions if isinstance(each, BaseExceptionGroup) else ()
            waiting.append(each.__cause__ or each.__context__)


def _place(path: str, line: int) -> str:
    return f"{'/'.join(Path(path).parts[-2:])}:{line}"
