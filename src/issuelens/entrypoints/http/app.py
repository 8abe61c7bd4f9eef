"""The Litestar application."""

from importlib.metadata import version

from litestar import Litestar, get
from litestar.datastructures import State
from litestar.di import Provide
from litestar.middleware import DefineMiddleware
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme

from issuelens.entrypoints.container import Container
from issuelens.entrypoints.http import foundry, invocations, webhook
from issuelens.entrypoints.http.access import OPEN, Access
from issuelens.entrypoints.http.errors import error_response
from issuelens.entrypoints.http.pages.routes import pages
from issuelens.entrypoints.http.pages.site import Site
from issuelens.entrypoints.http.recording import RecordRequests
from issuelens.entrypoints.http.responses import routes as responses
from issuelens.entrypoints.http.service import Service
from issuelens.entrypoints.integrations import without_integrations


@get("/readiness", opt=OPEN, summary="Tell that the service is up")
async def readiness() -> dict[str, str]:
    return {"status": "healthy"}


@without_integrations()
def create_app(container: Container, host: str = "127.0.0.1") -> Litestar:
    """`host` is the address that it will listen on. The caller opens and closes the container."""
    service = Service(container, Access(container.settings(), host, container.sign_outs()))
    webhooks = [webhook.receive] if service.settings.issuelens_webhook_secret else []
    # Foundry's users must not see each other's runs.
    site = [] if service.access.on_foundry else [pages(Site(service, container.run_search(), container.scorecard()))]
    return Litestar(
        middleware=[DefineMiddleware(RecordRequests, telemetry=service.telemetry)] if service.telemetry.sinks else [],
        route_handlers=[readiness, invocations.invoke, responses.router, *webhooks, *site],
        lifespan=[webhook.background_work],
        guards=[service.access.guard],
        dependencies={"service": Provide(lambda: service, sync_to_thread=False)},
        state=State({"service": service}),
        exception_handlers={Exception: error_response},
        before_send=[foundry.add_headers],
        logging_config=None,
        openapi_config=OpenAPIConfig(
            title="IssueLens",
            version=version("issuelens"),
            render_plugins=[JsonRenderPlugin()],  # every viewer that Litestar offers loads scripts from other hosts
            components=Components(security_schemes={"token": SecurityScheme(type="http", scheme="bearer")}),
            security=[{"token": []}, {}],
        ),
    )
