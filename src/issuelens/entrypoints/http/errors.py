"""Failures, in each protocol's own shape."""

import logging
import math
from http import HTTPStatus
from typing import Any

from litestar import Request, Response
from litestar.exceptions import HTTPException, ValidationException

from issuelens.domain.errors import InvalidInput, IssueLensError

_log = logging.getLogger(__name__)
_EXAMPLE = {"input": "Triage owner/repo#123"}
_STATUSES = {
    "invalid_input": 400,
    "authentication_error": 401,
    "permission_denied": 403,
    "not_found": 404,
    "timeout": 408,
    "conflict": 409,
    "limit_exceeded": 413,
    "rate_limited": 429,
    "transport_error": 503,
}
_CODES = {400: "invalid_request", 401: "unauthorized", 413: "request_too_large", 429: "rate_limit_exceeded"}


def explained(error: Exception) -> IssueLensError:
    """The error to show the caller. An unexpected exception's text may hold secrets, so only its type is shown."""
    if isinstance(error, IssueLensError):
        return error
    _log.error("A request failed because of a bug.", exc_info=error)
    return IssueLensError(f"A bug in IssueLens ({type(error).__name__}) stopped this request; see the service's log.")


def error_response(request: Request[Any, Any, Any], error: Exception) -> Response[dict[str, Any]]:
    status, message, headers = described(error)
    code = _CODES.get(status, HTTPStatus(status).name.lower())
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    headers["x-platform-error-source"] = "user" if status < 500 and status != 429 else "platform"
    body: dict[str, Any]
    if request.scope["path"].rstrip("/") == "/invocations" and status in (400, 413):
        body = {"error": "invalid_request", "message": message, "example": _EXAMPLE}
    else:
        kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
        body = {"error": {"code": code, "message": message, "type": kind}}
    return Response(body, status_code=status, headers=headers, media_type="application/json")


def described(error: Exception) -> tuple[int, str, dict[str, str]]:
    if isinstance(error, ValidationException) and isinstance(error.extra, list):
        problem = error.extra[0]
        error = InvalidInput(f"`{problem.get('key')}` is not valid ({problem['message']}); correct it.")
    if isinstance(error, HTTPException):
        message = f"{error.detail.rstrip('.')}; /schema/openapi.json describes what this service takes."
        return error.status_code, message, dict(error.headers or {})
    ours = explained(error)
    headers = {"Retry-After": str(math.ceil(ours.retry_after))} if ours.retry_after else {}
    return _STATUSES.get(ours.type, 500), str(ours), headers
