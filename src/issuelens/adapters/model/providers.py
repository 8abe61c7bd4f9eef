"""Where the model runs, and what its failures mean to the person who set it up."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from issuelens.adapters.model.attachments import is_text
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

WireName = Literal["completions", "responses"]
INSTALLATION_TOKEN = "ghs_"
_PATHS: dict[WireName, str] = {"completions": "/chat/completions", "responses": "/responses"}
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_DETAIL_CHARS = 200

# Providers agree on no code for these causes, and not even on a status, so their words decide.
_NO_QUOTA = re.compile(r"insufficient_quota|credit balance", re.I)
_FILTERED = re.compile(r"content_filter|content management policy|content_policy|invalid_prompt", re.I)
_TOO_LONG = re.compile(r"context[ _](?:length|size|window)|prompt is too long|input token count|prompt budget", re.I)
_UNSUPPORTED = re.compile(
    r"not support|unsupported|unrecognized|unknown name|deprecated|requires --|no endpoints found|not enabled", re.I
)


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
    wire: WireName = "completions"
    options: Mapping[str, Any] = field(default_factory=dict)
    """Merged into each request. None removes a parameter."""

    @classmethod
    def foundry(cls, endpoint: str, deployment: str, token: Callable[[], Awaitable[str]]) -> Self:
        url = urlsplit(endpoint)
        return cls(
            kind="azure",
            title="Foundry",
            model=deployment,
            place="FOUNDRY_PROJECT_ENDPOINT and AZURE_AI_MODEL_DEPLOYMENT_NAME",
            access="that this identity has the Foundry User role on the project",
            base_url=url._replace(path=url.path.rstrip("/").removesuffix("/openai/v1") + "/openai/v1").geturl(),
            token=token,
            wire="responses",
        )

    @classmethod
    def openai_compatible(cls, base_url: str, model: str, key: str = "") -> Self:
        host = urlsplit(base_url).hostname or ""
        return cls(
            kind="openai",
            title="The model's server",
            model=model,
            place="ISSUELENS_MODEL_BASE_URL and ISSUELENS_MODEL",
            access="ISSUELENS_MODEL_API_KEY",
            base_url=base_url,
            key=key,
            wire="responses" if f".{host}".endswith(".api.openai.com") else "completions",
        )

    @classmethod
    def copilot(cls, github_token: str, model: str = "", server_url: str = "https://github.com") -> Self:
        access = "that GITHUB_TOKEN has the Copilot Requests permission, or unset it to work without a model"
        if github_token.startswith(INSTALLATION_TOKEN):
            access = "that the workflow has `copilot-requests: write`, and that the organization pays for Copilot CLI"
        return cls(
            kind="copilot",
            title="Copilot",
            model=model,
            place="GITHUB_TOKEN and ISSUELENS_MODEL",
            access=access,
            base_url=server_url,
            key=github_token,
        )

    @property
    def is_an_installation(self) -> bool:
        """Whether the key is an App's or an Actions job's token."""
        return self.key.startswith(INSTALLATION_TOKEN)

    @property
    def url(self) -> str:
        """Where requests go. People also paste a whole address, and some of Azure's end in a query."""
        url = urlsplit(self.base_url)
        base = re.sub(f"(?:{'|'.join(_PATHS.values())})?/*$", "", url.path)
        return url._replace(path=base + _PATHS[self.wire]).geturl()

    def accepts(self, media_type: str) -> bool:
        if media_type == "application/pdf":
            return self.wire == "responses"  # few servers take one in a chat completion
        return is_text(media_type) or media_type in _IMAGES

    def unreachable(self) -> Unreachable:
        return Unreachable(f"{self.title} cannot be reached; check the network, {self.place}.")

    def filtered(self) -> IssueLensError:
        return self.failure(None, "content_filter")

    def failure(self, status: int | None, detail: str, retry_after: float | None = None) -> IssueLensError:
        """The error is `transient` only if the same request may succeed later."""
        kind, what, next_step = self._meaning(status, detail)
        code = f" (HTTP {status})" if status else ""
        return kind(f"{self.title} {what}{code}; {next_step}.", http_status=status, retry_after=retry_after)

    def quoted(self, detail: str) -> str:
        """The gist of someone else's error message, without addresses or secrets."""
        words = re.sub(r"\b\w++://\S+", "…", redact(detail, [self.key])).split()
        return f'"{" ".join(words)[:_DETAIL_CHARS].rstrip(".")}"'

    def _meaning(self, status: int | None, detail: str) -> tuple[type[IssueLensError], str, str]:
        match status:
            case _ if status == 402 or _NO_QUOTA.search(detail):
                return LimitExceeded, "has no quota left", "raise the quota with the provider"
            case _ if status == 401 or (status == 400 and re.search(r"api[ _]key", detail, re.I)):
                return Unauthenticated, "did not accept the credentials", f"check {self.access}"
            case 429 if "Request too large" not in detail:  # more than a whole minute's tokens: waiting cannot help
                return RateLimited, "is limiting the rate of requests", "try again later"
            case _ if _FILTERED.search(detail):
                return (
                    Forbidden,
                    "stopped the answer with its content filter",
                    "handle this by hand, or relax the filter",
                )
            case _ if status in (413, 429) or _TOO_LONG.search(detail):
                next_step = "lower ISSUELENS_MODEL_CONTEXT_TOKENS to the model's context"
                return LimitExceeded, f"cannot take so much at once: {self.quoted(detail)}", next_step
            case 403:
                return Forbidden, "denied access to the model", f"check {self.access}"
            case int() if _UNSUPPORTED.search(detail):
                next_step = f"check {self.place}, ISSUELENS_MODEL_WIRE and ISSUELENS_MODEL_OPTIONS"
                return Misconfigured, f"rejected the request with {self.quoted(detail)}", next_step
            case 404:
                return Misconfigured, f"has no such model or address: {self.quoted(detail)}", f"check {self.place}"
            case 408 | 504:
                return TimedOut, "timed out", "try again"
            case int() if status >= 500:
                return UpstreamFailed, f"failed with {self.quoted(detail)}", "try again later"
            case int():
                return Misconfigured, f"rejected the request with {self.quoted(detail)}", f"check {self.place}"
        return InvalidResponse, f"gave no usable answer: {self.quoted(detail)}", f"check {self.place}"
