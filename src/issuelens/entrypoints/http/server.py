"""Runs the application under uvicorn, from warming up to draining."""

import asyncio
import gc
import signal
import socket
from collections.abc import Callable

import uvicorn

from issuelens.domain.errors import Misconfigured
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.http.access import Access
from issuelens.entrypoints.http.app import create_app
from issuelens.entrypoints.http.service import Service
from issuelens.entrypoints.logs import log_as_json

_OBJECTS_BETWEEN_COLLECTIONS = 10_000  # above one request's worth, yet low enough to keep each pause short


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service, on_ready: Callable[[], None]) -> None:
        super().__init__(config)
        self._service = service
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        gc.freeze()  # later collections skip what is loaded by now; scanning it would stall every request
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Also waits for running work, which may outlive its connection. uvicorn waits only for connections."""
        workload = self._service.workload
        draining = asyncio.create_task(workload.drain(self._service.settings.issuelens_drain_seconds))
        await super().shutdown(sockets)
        while not (draining.done() or self.force_exit):
            await asyncio.wait([draining], timeout=0.1)
        draining.cancel()
        await workload.drain(0)  # a second Ctrl-C does not wait, but still leaves every run recorded


async def serve(container: Container, host: str, port: int, on_ready: Callable[[str], None]) -> None:
    """Until SIGTERM or Ctrl-C. `on_ready` gets the service's URL."""
    settings = container.settings()
    Access(settings, host)  # an unsafe address is refused before anything is opened
    with _listening(host, port) as listener:
        log_as_json(settings.secrets, details=settings.issuelens_log_details)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        async with container.cleanup():
            app = create_app(container, host)
            await app.state.service.find_repositories()
            if model := container.model():
                await model.warm()
            config = uvicorn.Config(
                app,
                ws="none",
                lifespan="on",
                log_config=None,
                log_level="warning",
                access_log=False,
                server_header=False,
                timeout_keep_alive=75,  # longer than proxies keep theirs, so that none reuses one as we close it
                timeout_graceful_shutdown=round(settings.issuelens_drain_seconds) + 10,
            )
            # uvicorn raises the signal again once it has drained, which would cut the clean-up short.
            for stop in (signal.SIGINT, signal.SIGTERM):
                signal.signal(stop, lambda *_: None)
            await _Server(config, app.state.service, lambda: on_ready(url)).serve([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise Misconfigured(f"Cannot listen on {host}:{port} ({cause}); choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # inherited; without it small frames wait 40 ms
    return listener
