"""Reads JSON bodies within bounds, and describes them for OpenAPI."""

import asyncio
import codecs
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import msgspec
from litestar import Request
from litestar.openapi.spec import OpenAPIMediaType, Operation, RequestBody, Schema

from issuelens.application.asking.schemas import inline_schema
from issuelens.domain.errors import InvalidInput, LimitExceeded, RateLimited, TimedOut
from issuelens.domain.model.attachments import Attachment
from issuelens.entrypoints.http.attachments import MEGABYTE

T = TypeVar("T")
HttpRequest = Request[Any, Any, Any]
MAX_BODY_BYTES = 70 * MEGABYTE  # the largest attachments in base64, and the text
_SECONDS_TO_ARRIVE = 120
_MAX_COMMAS = 300_000  # more than the longest text can hold; millions of tiny values would take gigabytes to decode


class Bodies:
    """Bodies being read and attachments in use share one budget, so that together they cannot exhaust memory."""

    def __init__(self) -> None:
        self._room = MAX_BODY_BYTES + 30 * MEGABYTE

    @asynccontextmanager
    async def read(self, request: HttpRequest, shape: type[T]) -> AsyncIterator[T]:
        async with self.raw(request) as body:
            value = _decoded(body, shape)
            body.clear()
            yield value

    @asynccontextmanager
    async def raw(self, request: HttpRequest) -> AsyncIterator[bytearray]:
        """The body counts against the budget until the block ends."""
        self._check(request.content_length or 0, request.content_length or 0)
        body, taken = bytearray(), 0
        try:
            async for chunk in _chunks(request):
                self._check(taken + len(chunk), len(chunk))
                self._room -= len(chunk)
                taken += len(chunk)
                body += chunk
            yield body
        finally:
            self._room += taken

    def hold(self, attachments: Sequence[Attachment], until: asyncio.Future[Any]) -> None:
        size = sum(len(each.data) for each in attachments)
        self._room -= size

        def release(_: object) -> None:
            self._room += size

        until.add_done_callback(release)

    def _check(self, total: int, more: int) -> None:
        if total > MAX_BODY_BYTES:
            raise LimitExceeded(f"The body is larger than {MAX_BODY_BYTES // MEGABYTE} MB; send fewer attachments.")
        if more > self._room and total > MEGABYTE:  # small requests never wait for large ones
            raise RateLimited("The service is busy with other large requests; try again shortly.", retry_after=2)


async def _chunks(request: HttpRequest) -> AsyncIterator[bytes]:
    deadline = asyncio.get_running_loop().time() + _SECONDS_TO_ARRIVE
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                message = await request.receive()
        except TimeoutError:
            raise TimedOut(f"The body did not arrive in {_SECONDS_TO_ARRIVE} seconds; send it again.") from None
        if message["type"] != "http.request":
            raise InvalidInput("The connection closed before the body had arrived; send it again.")
        yield message["body"]
        if not message.get("more_body"):
            return


def _decoded(body: bytearray, shape: type[T]) -> T:
    if body.startswith(codecs.BOM_UTF8):  # as Windows tools save it
        del body[: len(codecs.BOM_UTF8)]
    if body.count(b",") > _MAX_COMMAS:
        raise LimitExceeded("The body holds too many values; send long material as attachments.")
    try:
        return msgspec.json.decode(body, type=shape)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"The body has the wrong shape ({str(error)[:300]}); correct it.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise InvalidInput("The body is not valid JSON; send one JSON object in UTF-8.") from None


def taking(shape: type) -> type[Operation]:
    """An `operation_class` for a route that reads its own body."""
    content = {"application/json": OpenAPIMediaType(schema=cast(Schema, inline_schema(shape)))}

    @dataclass
    class Taking(Operation):
        def __post_init__(self) -> None:
            self.request_body = RequestBody(content=content, required=True)

    return Taking
