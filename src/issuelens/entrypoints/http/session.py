"""The cookie that a sign-in gives: a time, signed with the API token. Changing the token signs everyone out."""

import hmac
import time

COOKIE = "issuelens_session"
SECONDS = 7 * 24 * 3600


def new_session(token: str) -> str:
    return _signed(token, str(int(time.time()) + SECONDS))


def is_session(token: str, cookie: str) -> bool:
    expiry = cookie.partition(".")[0]
    return hmac.compare_digest(cookie.encode(), _signed(token, expiry).encode()) and time.time() < int(expiry)


def _signed(token: str, expiry: str) -> str:
    return f"{expiry}.{hmac.new(token.encode(), f'session until {expiry}'.encode(), 'sha256').hexdigest()}"
