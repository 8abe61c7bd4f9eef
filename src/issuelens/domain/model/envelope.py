"""The one shape of every tool's result."""

from collections.abc import Iterable
from typing import Any, Self

from msgspec import Struct

from issuelens.domain.effects.base import WriteOutcome
from issuelens.domain.errors import ErrorType, IssueLensError
from issuelens.domain.text.redaction import redact


class ToolError(Struct, frozen=True):
    type: ErrorType
    message: str
    telemetry_message: str
    """Unlike `message`, it holds no text from users or repositories, so it is safe to export."""
    http_status: int | None = None


class Envelope(Struct, frozen=True):
    success: bool
    outcome: WriteOutcome
    result: Any = None
    error: ToolError | None = None

    @classmethod
    def of(cls, result: Any) -> Self:
        return cls(True, "completed", result)

    @classmethod
    def failure(cls, error: IssueLensError, secrets: Iterable[str] = ()) -> Self:
        outcome: WriteOutcome = "unknown" if error.type == "outcome_unknown" else "not_applied"
        detail = ToolError(
            error.type, redact(str(error), secrets), f"The tool failed: {error.type}.", error.http_status
        )
        return cls(False, outcome, error=detail)
