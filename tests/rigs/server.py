"""The service on a free loopback port: a real `issuelens serve` process, or the application in this one."""

import asyncio
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import httpx
import uvicorn

from tests.rigs.programs import inherited

_SECONDS_TO_START = 90


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen
    log_path: Path

    @property
    def log(self):
        return self.log_path.read_text()


def environment_of(home, settings=None):
    """Nothing of the developer's own settings reaches the process."""
    ours = {"HOME": str(home), "ISSUELENS_HOME": str(home), "ISSUELENS_WRITES_PER_MINUTE": "0"}
    ours["ISSUELENS_SETTLE_SECONDS"] = "0"
    caps = (f"ISSUELENS_DAILY_{what}_PER_{who}" for what in ("RUNS", "TOKENS") for who in ("REPOSITORY", "AUTHOR"))
    return {**inherited(), **ours, **dict.fromkeys(caps, "0"), **(settings or {})}


def serving(home, settings, *arguments):
    command = [sys.executable, "-m", "issuelens", "serve", "--host", "127.0.0.1", "--port", "0", *arguments]
    return started(command, home, settings)


@contextmanager
def started(command, home, settings):
    """Yields once it answers, and sends SIGTERM afterwards. `settings` are environment variables."""
    assert "GITHUB_API_URL" in settings, "point the service at a simulator"
    with (
        tempfile.NamedTemporaryFile(suffix=".log") as log,
        subprocess.Popen(command, env=environment_of(home, settings), stdout=log, stderr=log) as process,
    ):
        try:
            yield Server(_announced_url(process, Path(log.name)), process, Path(log.name))
        finally:
            process.terminate()
            try:
                process.wait(45)
            finally:
                process.kill()


@asynccontextmanager
async def client_of(app):
    """Over a real socket, since streams and disconnections are the point."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", lifespan="on"))
    server.capture_signals = nullcontext
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        task = asyncio.create_task(server.serve([listener]))
        try:
            async with httpx.AsyncClient(base_url=url, trust_env=False, verify=False, timeout=30) as client:
                yield client
        finally:
            await app.state.service.workload.drain(0)
            server.should_exit = True
            await task


def _announced_url(process, log):
    give_up = time.monotonic() + _SECONDS_TO_START
    while not (announced := re.search(r"serving on (\S+)\n", log.read_text())):
        assert process.poll() is None and time.monotonic() < give_up, f"the service did not start:\n{log.read_text()}"
        time.sleep(0.02)
    return announced[1]
