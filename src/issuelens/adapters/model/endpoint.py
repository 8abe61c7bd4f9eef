"""HTTP to a model's server, on connections that are kept alive. A model call is safe to repeat."""

import asyncio
import json
import random
import re
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from typing import Any, TypeVar

import httpx
import msgspec

from issuelens.adapters.http import CONNECTION_FAILED, read_body, tls_context
from issuelens.adapters.model.dialect import Body, Dialect
from issuelens.adapters.model.providers import Provider
from issuelens.domain.errors import IssueLensError, Misconfigured, Unreachable

T = TypeVar("T")
MAX_REPLY_BYTES = 32 << 20  # a stream spends about 300 bytes on each token
_MAX_ERROR_BYTES = 64 << 10
_REFUSALS = (400, 404, 422, 500)  # OpenRouter says 404, and llama.cpp 500
_STATUSES = {"rate.limit|too.many.requests": 429, "server.error|internal|overloaded|unavailable": 500}
_PAUSES = (0.5, 2, 5)
_RECONNECTION_PAUSES = (0, 0.5)  # the first failure is often a kept connection that the server has closed
_LONGEST_WAIT_SECONDS = 60


class CannotCallTools(Misconfigured):
    """The request offered tools, and the model cannot call any."""


class Failed(Exception):
    """What a server said went wrong, in a reply's status or in the middle of its stream."""

    def __init__(self, status: int | None, detail: str, retry_after: float | None = None) -> None:
        self.status, self.detail, self.retry_after = status, detail, retry_after

    @classmethod
    def in_stream(cls, error: Any) -> "Failed":
        code = error.get("code") if isinstance(error, dict) else None
        named = (status for words, status in _STATUSES.items() if re.search(words, str(error), re.I))
        return cls(code if isinstance(code, int) else next(named, None), _described(error))


class Endpoint:
    def __init__(self, provider: Provider, context_tokens: int) -> None:
        self.dialect = Dialect(provider, context_tokens)
        self._provider = provider
        self._connecting: asyncio.Task[httpx.AsyncClient] | None = None
        self._asked_llama = False

    def client(self) -> "asyncio.Task[httpx.AsyncClient]":
        """Made in a thread, since loading certificates is slow."""
        self._connecting = self._connecting or asyncio.create_task(asyncio.to_thread(self._new_client))
        return self._connecting

    async def close(self) -> None:
        connecting, self._connecting = self._connecting, None
        if connecting:
            with suppress(IssueLensError):
                await (await connecting).aclose()

    async def post(
        self, body: Body, read: Callable[[httpx.Response], Awaitable[T]], on_failure: Callable[[int | None], None]
    ) -> T:
        """Retries after a temporary fault. If the server refuses one of our parameters, resends without it."""
        pauses, reconnections = iter(_PAUSES), iter(_RECONNECTION_PAUSES)
        while True:
            sent = self.dialect.spoken(body)
            try:
                return await self._attempt(sent, read)
            except Failed as failed:
                error = self._provider.failure(failed.status, failed.detail, failed.retry_after)
                if failed.status in _REFUSALS and not error.transient:
                    self.dialect.learn(sent, failed.detail)
                    self._require_tools(sent)
                    if self.dialect.spoken(body) != sent:
                        continue
                pause = next(pauses, None) if error.transient else None
            except CONNECTION_FAILED:
                error, pause = self._provider.unreachable(), next(reconnections, None)
            except httpx.RequestError:
                error = Unreachable(f"{self._provider.title} dropped the connection before it had answered; try again.")
                pause = next(reconnections, None)
            on_failure(error.http_status)
            if pause is None or (error.retry_after or 0) > _LONGEST_WAIT_SECONDS:
                raise error
            await asyncio.sleep(pause * random.uniform(0.8, 1.2) if error.retry_after is None else error.retry_after)

    async def ollama_context(self) -> int | None:
        """The context, in tokens, with which Ollama has loaded the model. None if it does not say."""
        client, url = await asyncio.shield(self.client()), httpx.URL(self._provider.url).join("../../api/ps")
        names = (self._provider.model, f"{self._provider.model}:latest")
        with suppress(httpx.RequestError, ValueError, LookupError, TypeError):
            loaded = (await client.get(url, headers=await self._authorization())).json()["models"]
            return next((int(each["context_length"]) for each in loaded if each["name"] in names), None)
        return None

    async def _authorization(self) -> dict[str, str]:
        token = await self._provider.token() if self._provider.token else self._provider.key
        return {"authorization": f"Bearer {token}"} if token else {}

    async def _attempt(self, body: Body, read: Callable[[httpx.Response], Awaitable[T]]) -> T:
        client = await asyncio.shield(self.client())
        headers = await self._authorization()
        content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
        request = client.build_request("POST", self._provider.url, headers=headers, content=content)
        async with aclosing(await client.send(request, stream=True)) as response:
            if not response.is_success:
                raise Failed(response.status_code, await _complaint(response), _retry_after(response))
            if "tools" in body and response.headers.get("server") == "llama.cpp" and not self._asked_llama:
                await self._ask_llama(client, headers)
                self._require_tools(body)
            return await read(response)

    async def _ask_llama(self, client: httpx.AsyncClient, headers: dict[str, str]) -> None:
        """Asks llama.cpp if the model can call tools. If its template has none, llama.cpp silently ignores ours."""
        url = httpx.URL(self._provider.url).join("../../props")
        with suppress(httpx.RequestError, ValueError, LookupError, TypeError):
            properties = (await client.get(url, headers=headers, params={"model": self._provider.model})).json()
            self.dialect.calls_tools = bool(properties["chat_template_caps"]["supports_tool_calls"])
        self._asked_llama = True

    def _require_tools(self, sent: Body) -> None:
        if "tools" in sent and not self.dialect.calls_tools:
            raise CannotCallTools(
                f"{self._provider.title} says that this model cannot call tools; set ISSUELENS_MODEL_CLIENT=direct."
            ) from None

    def _new_client(self) -> httpx.AsyncClient:
        try:
            return httpx.AsyncClient(
                verify=tls_context(self._provider.base_url),
                headers={"user-agent": "issuelens", "content-type": "application/json"},
                timeout=httpx.Timeout(None, connect=10),  # the run's deadline bounds the rest
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=60),
            )
        except (OSError, ValueError, ImportError):
            raise Misconfigured(
                "No connection to the model can be set up; check SSL_CERT_FILE and the proxy variables."
            ) from None


async def whole(response: httpx.Response, limit: int = MAX_REPLY_BYTES) -> bytes:
    if len(content := await read_body(response, limit)) > limit:
        raise Failed(None, "the reply does not end")
    return content


async def _complaint(response: httpx.Response) -> str:
    with suppress(Failed, msgspec.DecodeError, UnicodeDecodeError):
        content = await whole(response, _MAX_ERROR_BYTES)
        if "text/plain" in response.headers.get("content-type", "") and not content.startswith((b"{", b"[")):
            return content.decode()
        return _described(msgspec.json.decode(content))
    return response.reason_phrase


def _described(error: Any) -> str:
    """The message, then the codes. Google wraps an error in a list, and OpenRouter wraps its provider's in its own."""
    match error:
        case [first, *_] | {"error": dict() | str() as first}:
            return _described(first)
        case {"message": str() as message}:
            metadata = error.get("metadata")
            more = (metadata.get("raw") if isinstance(metadata, dict) else None, error.get("code"), error.get("param"))
            return " ".join([message, *(f"({each})" for each in more if each and isinstance(each, str))])
    return str(error)


def _retry_after(response: httpx.Response) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(response.headers["retry-after"]))
    return None
