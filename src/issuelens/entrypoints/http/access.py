"""Who may call the service. Every route is behind this rule, unless it is marked `opt=OPEN` or `opt=SIGNED`."""

import hmac
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from urllib.parse import quote

from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler

from issuelens.adapters.store.sign_outs import SqlSignOuts
from issuelens.domain.errors import InvalidInput, Misconfigured, Refused, Unauthenticated
from issuelens.domain.text.urls import is_loopback
from issuelens.entrypoints.http import session
from issuelens.entrypoints.settings import Settings

OPEN = {"access": "open"}
"""Needs no token."""
SIGNED = {"access": "signed"}
"""Checks a signature of its own, so it needs no token and may arrive under any name, as through a tunnel."""

Connection = ASGIConnection[Any, Any, Any, Any]
_HOST_AND_PORT = re.compile(r"(?:\[(?P<address>[^]]+)]|(?P<name>[^:]+))(?::\d+)?")
_MAX_USER_LENGTH = 256


@dataclass(frozen=True)
class Access:
    settings: Settings
    host: str
    """The address that the service listens on."""
    sign_outs: SqlSignOuts | None = None
    """Without this record of sign-outs, no cookie is accepted."""

    def __post_init__(self) -> None:
        if not (is_loopback(self.host) or self.on_foundry or self.settings.issuelens_api_token):
            raise Misconfigured(
                f"Anyone who can reach {self.host} could use this service; set ISSUELENS_API_TOKEN, "
                "or leave out --host to serve this machine only."
            )

    @property
    def on_foundry(self) -> bool:
        return bool(self.settings.foundry_hosting_environment)

    @property
    def needs_token(self) -> bool:
        """A webhook secret implies a tunnel or a proxy, through which strangers can reach even a loopback address."""
        return bool(self.settings.issuelens_api_token or self.settings.issuelens_webhook_secret)

    def accepts(self, token: str) -> bool:
        expected = self.settings.issuelens_api_token
        return bool(expected) and hmac.compare_digest(token.encode(), expected.encode())

    def user(self, connection: Connection) -> str:
        """The caller's id, as Foundry's gateway gives it. Elsewhere it is empty, and every caller is the operator."""
        user = connection.headers.get("x-agent-user-id", "") if self.on_foundry else ""
        if len(user) > _MAX_USER_LENGTH:
            raise InvalidInput(f"x-agent-user-id is longer than {_MAX_USER_LENGTH} characters; send the user's id.")
        return quote(user, safe="@:")

    async def guard(self, connection: Connection, route: BaseRouteHandler) -> None:
        level = route.opt.get("access")
        if level == "signed":
            return
        self._refuse_other_sites(connection)
        if level != "open" and self.needs_token:
            await self._require_token(connection)

    async def sign_out(self, connection: Connection) -> None:
        """Records the sign-out, so that any copy of the cookie stops working too."""
        if self.sign_outs and (name := await self._session_of(connection)):
            await self.sign_outs.add(name, timedelta(seconds=session.SECONDS))

    def _refuse_other_sites(self, connection: Connection) -> None:
        """Stops another site from calling us through its visitor's browser, including by DNS rebinding."""
        host = connection.headers.get("host", "").lower()
        named = _HOST_AND_PORT.fullmatch(host)
        if is_loopback(self.host) and not (named and is_loopback(named["address"] or named["name"])):
            raise Refused(
                "The Host header does not name this machine; call the service as localhost or 127.0.0.1, "
                "or have your proxy rewrite it."
            )
        origin = connection.headers.get("origin")
        if origin is None or (self.on_foundry and not is_loopback(self.host)):
            return
        # Once a proxy has rewritten Host, only the browser knows whose page it is. No page can set this header.
        vouched_for = self.needs_token and connection.headers.get("sec-fetch-site") == "same-origin"
        if not (vouched_for or origin.lower() in (f"http://{host}", f"https://{host}")):
            raise Refused(
                "The Origin header names another site; call the service from a program or its own pages. "
                "Behind a proxy, those need TLS and ISSUELENS_API_TOKEN."
            )

    async def _require_token(self, connection: Connection) -> None:
        if not self.settings.issuelens_api_token:
            raise Unauthenticated("With a webhook secret set, this route needs a token; set ISSUELENS_API_TOKEN.")
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        if await self._session_of(connection):
            require_own_page(connection)
        elif not (scheme.lower() == "bearer" and self.accepts(token.strip())):
            raise Unauthenticated("The token is missing or wrong; send `Authorization: Bearer <ISSUELENS_API_TOKEN>`.")

    async def _session_of(self, connection: Connection) -> str | None:
        cookie = connection.cookies.get(session.COOKIE, "")
        if self.sign_outs and session.is_session(self.settings.issuelens_api_token, cookie):
            return None if await self.sign_outs.has(name := session.name_of(cookie)) else name
        return None


def require_own_page(connection: Connection) -> None:
    """Prevents cross-site request forgery. Browsers send Origin with each write, and `Access.guard` checks it."""
    if connection.scope.get("method") not in ("GET", "HEAD") and "origin" not in connection.headers:
        raise Refused("The request has no Origin header; send it from one of the service's own pages.")
