"""The ids and headers that Microsoft Foundry's gateway exchanges with a hosted agent."""

import platform
import re
import secrets
import uuid
from importlib.metadata import version

from litestar.datastructures import Headers, MutableScopeHeaders
from litestar.types import Message, Scope

from issuelens.domain.errors import InvalidInput
from issuelens.entrypoints.http.access import Connection

_ID = re.compile(r"[A-Za-z0-9_.:-]{1,256}")
_PARTITIONED = re.compile(r"[a-z]+_(?P<partition>[0-9a-f]{16}00)[A-Za-z0-9]{32}")
_SERVER = f"issuelens/{version('issuelens')} (python/{platform.python_version()})"


def checked_id(value: str | None, name: str) -> str | None:
    if value and not _ID.fullmatch(value):
        raise InvalidInput(f"`{name}` is not an id; use up to 256 letters, digits and `_.:-`.")
    return value or None


def header_id(connection: Connection, name: str) -> str | None:
    return checked_id(connection.headers.get(name), name)


def new_id(prefix: str, beside: str | None = None) -> str:
    """Foundry stores records by a partition key inside their ids. The new id takes the key of `beside`, if any."""
    related = _PARTITIONED.fullmatch(beside or "")
    return f"{prefix}_{related['partition'] if related else secrets.token_hex(8) + '00'}{secrets.token_hex(16)}"


def answer_with(connection: Connection, headers: dict[str, str]) -> None:
    """Adds headers to the answer, whether or not it turns out to be an error."""
    connection.state.setdefault("answer_headers", {}).update(headers)


async def add_headers(message: Message, scope: Scope) -> None:
    if message["type"] != "http.response.start":
        return
    request_id = Headers.from_scope(scope).get("x-request-id", "")
    session_id = scope["litestar_app"].state.service.settings.foundry_agent_session_id
    MutableScopeHeaders(message).update(
        {
            "x-request-id": request_id if _ID.fullmatch(request_id) else uuid.uuid4().hex,
            "x-platform-server": _SERVER,
            **({"x-agent-session-id": session_id} if session_id else {}),
            **scope["state"].get("answer_headers", {}),
        }
    )
