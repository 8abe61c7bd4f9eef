"""What GitHub's replies mean. Nothing here does I/O."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import NoneType
from typing import Any

import msgspec

from issuelens.domain import errors
from issuelens.domain.errors import IssueLensError
from issuelens.ports.tracker import Quota

_SECONDARY_LIMIT_SECONDS = 60
_MOST_CAUSES = 3


@dataclass(frozen=True)
class Response:
    url: str
    status: int
    headers: Mapping[str, str]
    body: bytes
    complete: bool = True
    """False when the body was cut off at its size limit."""
    unchanged: bool = False
    """True when GitHub only confirmed an earlier reply."""
    values: dict[Any, Any] = field(default_factory=dict)
    """The body as it was decoded, by shape."""

    @property
    def next(self) -> str | None:
        return self.link("next")

    def link(self, relation: str) -> str | None:
        return link_in(self.headers.get("link", ""), relation)

    @property
    def quota(self) -> Quota | None:
        limit, remaining = self._number("x-ratelimit-limit"), self._number("x-ratelimit-remaining")
        return None if limit is None or remaining is None else Quota(limit, remaining)

    @property
    def redirect(self) -> str | None:
        return self.headers.get("location") if self.status in (301, 302, 307, 308) else None

    @property
    def message(self) -> str:
        """GitHub's own explanation, as a phrase."""
        try:
            complaint = msgspec.json.decode(self.body, type=_Complaint)
        except (msgspec.DecodeError, UnicodeDecodeError):
            complaint = _Complaint()
        said = _phrase(complaint.message) or f"HTTP {self.status}"
        listed = complaint.errors if isinstance(complaint.errors, list) else [complaint.errors]
        causes = "; ".join(filter(None, map(_cause, listed[:_MOST_CAUSES])))
        return f"{said}: {causes}" if causes else said

    @property
    def lacks_permission(self) -> bool:
        """How GitHub turns away an App's or a workflow's token."""
        return self.status == 403 and "not accessible by integration" in self.message

    def decoded(self, shape: Any) -> Any:
        """`bytes` gives the body as it came, and `None` ignores it."""
        if not self.complete:
            raise errors.LimitExceeded(f"GitHub's reply is over {len(self.body) >> 20} MB; ask for something smaller.")
        if shape in (None, NoneType):
            return None
        if shape is bytes:
            return self.body
        try:
            if shape not in self.values:
                self.values[shape] = msgspec.json.decode(self.body, type=shape)
            return self.values[shape]
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise errors.InvalidResponse(
                "GitHub's reply could not be understood; check GITHUB_API_URL, then try again."
            ) from None

    def seconds_to_wait(self, now: float) -> float | None:
        """None unless this reports a rate limit. Both kinds of limit come as either 403 or 429."""
        if self.status not in (403, 429):
            return None
        if (seconds := self._number("retry-after")) is not None:
            return seconds
        if self._number("x-ratelimit-remaining") == 0 and (reset := self._number("x-ratelimit-reset")):
            return max(reset - now, 1)
        return _SECONDARY_LIMIT_SECONDS if self.status == 429 or "rate limit" in self.message.lower() else None

    def failure(self, subject: str) -> IssueLensError:
        kind, sentence = self._diagnosis(subject)
        return kind(sentence, http_status=self.status)

    def _diagnosis(self, subject: str) -> tuple[type[IssueLensError], str]:
        said = self.message
        match self.status:
            case 401:
                return errors.Unauthenticated, f"GitHub wants valid credentials ({said}); check GH_TOKEN or the App."
            case 403 | 451:
                return errors.Forbidden, f"GitHub refused access to {subject} ({said}); check your permissions."
            case 404:
                return errors.NotFound, f"{subject} does not exist or is private; check its name and your access."
            case 410:
                return errors.NotFound, f"{subject} is gone ({said}); choose another."
            case 400 | 422:
                return errors.InvalidInput, f"GitHub rejected the request about {subject} ({said}); correct it."
            case 409 | 412:
                return errors.Conflict, f"GitHub reports a conflict over {subject} ({said}); check it and try again."
            case 408 | 504:
                return errors.TimedOut, f"GitHub timed out on {subject}; try again."
        return errors.UpstreamFailed, f"GitHub failed on {subject} ({said}); try again later."

    def _number(self, header: str) -> int | None:
        value = self.headers.get(header, "")
        return int(value) if value.isdecimal() else None


def rate_limited(seconds: float, *, anonymous: bool) -> errors.RateLimited:
    wait = f"{math.ceil(seconds)} s" if seconds < 120 else f"{math.ceil(seconds / 60)} minutes"
    advice = ", or set GH_TOKEN for a higher limit" if anonymous else ""
    return errors.RateLimited(f"GitHub's rate limit is reached; try again in {wait}{advice}.", retry_after=seconds)


class _Complaint(msgspec.Struct):
    message: str = ""
    errors: Any = None
    """The causes behind a bare "Validation Failed". Their shape differs from one endpoint to the next."""


def _cause(error: object) -> str:
    match error:
        case str(text) | {"message": str(text)} if text:
            return _phrase(text)
        case {"code": str(code), **rest}:
            return _phrase(f"{rest.get('field') or rest.get('resource') or ''} {code.replace('_', ' ')}")
    return ""


def _phrase(text: str) -> str:
    return " ".join(text.split())[:200].partition(". ")[0].rstrip(".")


def link_in(header: str, relation: str) -> str | None:
    found = re.search(rf'<([^<>]+)>;\s*rel="{relation}"', header)
    return found[1] if found else None
