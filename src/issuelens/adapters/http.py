"""What the adapters that use httpx have in common."""

import ssl

import httpx

CONNECTION_FAILED = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
"""After one of these, the request is known not to have been sent."""


def tls_context(url: str) -> ssl.SSLContext:
    """Loading certificates is slow, so it is skipped for a plain HTTP address."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if url.startswith("http:") else httpx.create_ssl_context()


async def read_body(response: httpx.Response, max_bytes: int) -> bytes:
    """Stops reading once the body passes `max_bytes`. The caller can tell from its length."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > max_bytes:
            break
    return bytes(body)
