"""Where the model runs, and what its failures mean to the person who set it up."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal, Self

from issuelens.adapters.copilot.attachments import is_text
from issuelens.domain.errors import (
    Forbidden,
    InvalidResponse,
    IssueLensError,
    LimitExceeded,
    Misconfigured,
    RateLimited,
    TimedOut,
    Unauthenticated,
    Unreachable,
    UpstreamFailed,
)
from issuelens.domain.text.redaction import redact

_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_DETAIL_CHARS = 200


@dataclass(frozen=True, kw_only=True)
class Provider:
    kind: Literal["azure", "openai", "copilot"]
    title: str
    model: str
    place: str
    """The settings that say where the model is."""
    access: str
    """What to check when it turns us away."""
    base_url: str = field(default="", repr=False)
    key: str = field(default="", repr=False)
    token: Callable[[], Awaitable[str]] | None = None

    @classmethod
    def foundry(cls, endpoint: str, deployment: str, token: Callable[[], Awaitable[str]]) -> Self:
        return cls(
            kind="azure",
            title="Foundry",
            model=deployment,
            place="FOUNDRY_PROJECT_ENDPOINT and AZURE_AI_MODEL_DEPLOYMENT_NAME",
            access="that this identity has the Foundry User role on the project",
            base_url=endpoint,
            token=token,
        )

    @classmethod
    def openai_compatible(cls, base_url: str, model: str, key: str = "") -> Self:
        return cls(
            kind="openai",
            title="The model's server",
            model=model,
            place="ISSUELENS_MODEL_BASE_URL and ISSUELENS_MODEL",
            access="ISSUELENS_MODEL_API_KEY",
            base_url=base_url,
            key=key,
        )

    @classmethod
    def copilot(cls, github_token: str, model: str = "") -> Self:
        return cls(
            kind="copilot",
            title="Copilot",
            model=model,
            place="GITHUB_TOKEN and ISSUELENS_MODEL",
            access="that GITHUB_TOKEN has the Copilot Requests permission, or unset it to work without a model",
            key=github_token,
        )

    def accepts(self, media_type: str) -> bool:
        if media_type == "application/pdf":
            return self.kind == "azure"  # on the chat-completions wire the runtime drops it without a word
        return is_text(media_type) or media_type in _IMAGES

    def unreachable(self) -> Unreachable:
        return Unreachable(f"{self.title} cannot be reached; check the network, {self.place}.")

    def failure(self, status: int | None, detail: str) -> IssueLensError:
        kind, what, next_step = self._meaning(status, detail)
        code = f" (HTTP {status})" if status else ""
        return kind(f"{self.title} {what}{code}; {next_step}.", http_status=status)

    def quoted(self, detail: str) -> str:
        """The gist of someone else's error message, without addresses or secrets."""
        words = re.sub(r"\w+://\S+", "…", redact(detail, [self.key])).split()
        return f'"{" ".join(words)[:_DETAIL_CHARS].rstrip(".")}"'

    def _meaning(self, status: int | None, detail: str) -> tuple[type[IssueLensError], str, str]:
        match status:
            case 401:
                return Unauthenticated, "did not accept our credentials", f"check {self.access}"
            case 402:
                return LimitExceeded, "has no quota left", "raise the quota with the provider"
            case 403:
                return Forbidden, "denied access to the model", f"check {self.access}"
            case 404:
                return Misconfigured, "has no such model", f"check {self.place}"
            case 408 | 504:
                return TimedOut, "timed out", "try again"
            case 413:
                return LimitExceeded, "found the request too large", "lower ISSUELENS_MODEL_CONTEXT_TOKENS"
            case 429:
                return RateLimited, "is limiting our requests", "try again later"
            case int() if status >= 500:
                return UpstreamFailed, "failed", "try again later"
            case int():
                next_step = f"check {self.place}, and that the model can call tools"
                return Misconfigured, f"rejected the request with {self.quoted(detail)}", next_step
            case None if "prompt budget" in detail:  # the runtime's own count
                return LimitExceeded, "cannot take so much at once", "check ISSUELENS_MODEL_CONTEXT_TOKENS"
        return InvalidResponse, f"gave no usable answer: {self.quoted(detail)}", f"check {self.place}"
