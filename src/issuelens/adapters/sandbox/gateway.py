"""The only network access that set-up commands have: an HTTP proxy to the hosts that the operator listed."""

import asyncio
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from issuelens.domain.sandbox.operator import origin

_MAX_REFUSALS = 5
_FORBIDDEN = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


class Gateway:
    def __init__(self, hosts: Sequence[str]) -> None:
        self.refusals: list[str] = []
        self._allowed = {_address(urlsplit(origin(host))) for host in hosts}
        self._connections: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def listening(self, socket: Path) -> AsyncIterator[None]:
        server = await asyncio.start_unix_server(self._accept, socket)
        socket.chmod(0o666)  # its folder is private, and the sandbox may run as another user
        try:
            yield
        finally:
            server.close()
            for connection in self._connections:
                connection.cancel()
            await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: StreamReader, writer: StreamWriter) -> None:
        self._connections.add(connection := asyncio.create_task(self._serve(reader, writer)))
        connection.add_done_callback(self._connections.discard)

    async def _serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            request, *headers = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
            method, target, version = request.split(" ")
            url = urlsplit(f"https://{target}" if method == "CONNECT" else target)
            if (upstream := await self._connect(url)) is None:
                writer.write(_FORBIDDEN)
                return
            replies, requests = upstream
            if method == "CONNECT":
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                # One request a connection, since the client's next may be for another host.
                path = url._replace(scheme="", netloc="").geturl() or "/"
                kept = (each for each in headers if not each.lower().startswith(("connection:", "proxy-")))
                head = [f"{method} {path} {version}", *kept, "Connection: close", "", ""]
                requests.write("\r\n".join(head).encode("latin-1"))
            with closing(requests):
                await asyncio.gather(_pipe(reader, requests), _pipe(replies, writer))

    async def _connect(self, url: SplitResult) -> tuple[StreamReader, StreamWriter] | None:
        why = "is not among `setup-hosts`"
        if _address(url) in self._allowed:
            try:
                return await asyncio.open_connection(*_address(url))
            except OSError:
                why = "could not be reached"
        host = origin(f"{url.scheme}://{url.netloc.rpartition('@')[2]}")
        self.refusals = list(dict.fromkeys([*self.refusals, f"{host[:200]} {why}"]))[:_MAX_REFUSALS]
        return None


def _address(url: SplitResult) -> tuple[str | None, int]:
    return url.hostname, url.port or (443 if url.scheme == "https" else 80)


async def _pipe(reader: StreamReader, writer: StreamWriter) -> None:
    while chunk := await reader.read(1 << 16):
        writer.write(chunk)
        await writer.drain()
    writer.write_eof()
