"""Which addresses a secret may be sent to."""

import ipaddress
from urllib.parse import urlsplit

from issuelens.domain.errors import Misconfigured


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def checked_url(name: str, value: str, *, allow_http: bool = False) -> str:
    """The message never repeats the value, which may be a secret."""
    try:
        url = urlsplit(value)
        schemes = ("https", "http") if allow_http or is_loopback(url.hostname or "") else ("https",)
        if url.scheme in schemes and url.hostname and url.port != 0 and value.isprintable() and " " not in value:
            return value
    except ValueError:
        pass
    raise Misconfigured(f"{name} must be a whole {'http(s)' if allow_http else 'https'}:// address; correct it.")
