"""The cookie that a sign-in gives: a time and a random name, signed with the API token.

Changing the token signs everyone out.
"""

import hmac
import secrets
import time

COOKIE = "issuelens_session"
SECONDS = 7 * 24 * 3600


def new_session(token: str) -> str:
    return _signed(token, f"{int(time.time()) + SECONDS}-{secrets.token_hex(16)}")


def is_session(token: str, cookie: str) -> bool:
    name = name_of(cookie)
    is_ours = bool(token) and hmac.compare_digest(cookie.encode(), _signed(token, name).encode())
    return is_ours and time.time() < int(name.partition("-")[0])


def name_of(cookie: str) -> str:
    """Safe to store, since it lacks the signature."""
    return cookie.partition(".")[0]


def _signed(token: str, name: str) -> str:
    return f"{name}.{hmac.new(token.encode(), f'session until {name}'.encode(), 'sha256').hexdigest()}"
