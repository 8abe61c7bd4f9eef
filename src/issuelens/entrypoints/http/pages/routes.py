"""The pages' router, with signing in and what a failure looks like."""

import re
from urllib.parse import urlsplit

from litestar import Router, get, post
from litestar.datastructures import CacheControlHeader
from litestar.di import Provide
from litestar.exceptions import HTTPException
from litestar.handlers import BaseRouteHandler
from litestar.params import FromQuery
from litestar.static_files import create_static_files_router

from issuelens.domain.errors import Unauthenticated
from issuelens.entrypoints.http import session
from issuelens.entrypoints.http.access import OPEN, Connection, require_own_page
from issuelens.entrypoints.http.bodies import HttpRequest
from issuelens.entrypoints.http.errors import described
from issuelens.entrypoints.http.pages import chat, closings, inbox, jobs, repositories, runs
from issuelens.entrypoints.http.pages.site import STATIC, Page, Site, Sited, form_of, go_to

_MAX_FORM_BYTES = 4 * 1024 * 1024
_OWN_PATH = re.compile(r"(?:/[\w.-]+)+", re.ASCII)


@get("/")
async def home() -> Page:
    return go_to("/inbox")


@get("/sign-in", opt=OPEN)
async def sign_in_page(site: Sited, to: FromQuery[str] = "") -> Page:
    return _sign_in_form(site, to) if site.service.access.needs_token else go_to("/inbox")


@post("/sign-in", opt=OPEN)
async def sign_in(request: HttpRequest, site: Sited) -> Page:
    form = await form_of(request)
    token, to = form.one("token").strip(), form.one("to")
    if not site.service.access.accepts(token):
        return _sign_in_form(site, to, wrong=True)
    response = go_to(to if _OWN_PATH.fullmatch(to) else "/inbox")
    secure = request.headers["origin"].lower().startswith("https:")  # as the browser sees it, behind any proxy
    value = session.new_session(token)
    response.set_cookie(session.COOKIE, value, session.SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


@post("/sign-out", opt=OPEN)
async def sign_out(request: HttpRequest, site: Sited) -> Page:
    await site.service.access.sign_out(request)
    response = go_to("/sign-in")
    response.delete_cookie(session.COOKIE)
    return response


def pages(site: Site) -> Router:

    def failure(request: HttpRequest, error: Exception) -> Page:
        if isinstance(error, Unauthenticated):
            # A form leads back to its page, where the browser has kept what was typed.
            page = request.url.path if request.method == "GET" else _path_of(request.headers.get("referer", ""))
            return go_to("/sign-in", to=page)
        status, message, _ = described(error)
        if isinstance(error, HTTPException):
            message = "This page or form does not exist; go back to the inbox."
        return site.render("error", status, message=message)

    kept = CacheControlHeader(max_age=365 * 24 * 3600)  # their addresses change with their content
    static = create_static_files_router("/static", [STATIC], opt=OPEN, cache_control=kept)
    sections = (static, inbox.router, closings.router, runs.router, jobs.router, repositories.router)
    return Router(
        "/",
        route_handlers=[home, sign_in_page, sign_in, sign_out, chat.show, *sections],
        dependencies={"site": Provide(lambda: site, sync_to_thread=False)},
        guards=[_guard],
        exception_handlers={Exception: failure},
        request_max_body_size=_MAX_FORM_BYTES,
        include_in_schema=False,
    )


async def _guard(connection: Connection, _: BaseRouteHandler) -> None:
    require_own_page(connection)


def _path_of(address: str) -> str:
    try:
        return urlsplit(address).path
    except ValueError:
        return ""


def _sign_in_form(site: Site, to: str, *, wrong: bool = False) -> Page:
    possible = bool(site.service.settings.issuelens_api_token)
    return site.render("sign_in", 401 if wrong else 200, to=to, wrong=wrong, possible=possible)
