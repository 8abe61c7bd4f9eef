from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from issuelens.adapters.azure.entra import FoundryTokens
from issuelens.adapters.copilot.model import CopilotModel
from issuelens.adapters.model.direct import DirectModel
from issuelens.adapters.model.providers import INSTALLATION_TOKEN, Provider
from issuelens.domain.errors import Misconfigured
from issuelens.domain.text.urls import checked_url
from issuelens.entrypoints.settings import Settings
from issuelens.ports.model import Model

if TYPE_CHECKING:
    from azure.core.credentials_async import AsyncTokenCredential

Tokens = Callable[[], Awaitable[str]]
_PERSONAL_TOKENS = ("github_pat_", "gho_", "ghu_")
_NOT_OPTIONS = ("model", "messages", "input", "instructions")


def make_foundry_tokens(cleanup: AsyncExitStack) -> Tokens:
    def credential() -> "AsyncTokenCredential":
        from azure.identity.aio import DefaultAzureCredential

        return cleanup.push_async_exit(DefaultAzureCredential())

    return FoundryTokens(credential)


def make_model(settings: Settings, home: Path, cleanup: AsyncExitStack, foundry_tokens: Tokens) -> Model | None:
    if (provider := _provider(settings, foundry_tokens)) is None:
        return None
    provider = replace(provider, wire=settings.issuelens_model_wire or provider.wire, options=_options(settings))
    client = settings.issuelens_model_client or ("direct" if provider.kind == "openai" else "copilot")
    tokens = settings.issuelens_model_context_tokens
    model = DirectModel(provider, tokens) if client == "direct" else CopilotModel(provider, home / "copilot", tokens)
    cleanup.push_async_callback(model.close)
    return model


def _provider(settings: Settings, foundry_tokens: Tokens) -> Provider | None:
    """The first provider that is configured.

    Incomplete settings are an error, so that issues never go to another provider by accident.
    """
    if endpoint := settings.foundry_project_endpoint:
        if not (deployment := settings.azure_ai_model_deployment_name):
            raise _missing("FOUNDRY_PROJECT_ENDPOINT", "AZURE_AI_MODEL_DEPLOYMENT_NAME")
        return Provider.foundry(checked_url("FOUNDRY_PROJECT_ENDPOINT", endpoint), deployment, foundry_tokens)
    key = settings.issuelens_model_api_key
    if base_url := settings.issuelens_model_base_url:
        if not settings.issuelens_model:
            raise _missing("ISSUELENS_MODEL_BASE_URL", "ISSUELENS_MODEL")
        if not (key.isascii() and key.isprintable()):
            raise Misconfigured("ISSUELENS_MODEL_API_KEY holds a character that no key has; paste it again.")
        base_url = checked_url("ISSUELENS_MODEL_BASE_URL", base_url, allow_http=True)
        return Provider.openai_compatible(base_url, settings.issuelens_model, key)
    if key:
        raise _missing("ISSUELENS_MODEL_API_KEY", "ISSUELENS_MODEL_BASE_URL")
    if copilot := _copilot(settings):
        return copilot
    if settings.issuelens_model:
        raise _missing("ISSUELENS_MODEL", "ISSUELENS_MODEL_BASE_URL")
    return None


def _copilot(settings: Settings) -> Provider | None:
    """A personal token selects Copilot.

    Every Actions job has a token and Copilot costs money, so a job's token also needs ISSUELENS_MODEL_CLIENT=copilot.
    """
    token, asked = settings.github_token, settings.issuelens_model_client == "copilot"
    if not (token.startswith(_PERSONAL_TOKENS) or (asked and token.startswith(INSTALLATION_TOKEN))):
        if asked:
            raise Misconfigured(
                "ISSUELENS_MODEL_CLIENT is `copilot`, but GITHUB_TOKEN is not a token that Copilot takes; "
                "set it to a fine-grained token, or in Actions to the job's own."
            )
        return None
    if settings.issuelens_model_client == "direct" or settings.issuelens_model_wire or _options(settings):
        raise Misconfigured(
            "Copilot is reached through its SDK alone, which takes neither ISSUELENS_MODEL_WIRE nor "
            "ISSUELENS_MODEL_OPTIONS; unset them and ISSUELENS_MODEL_CLIENT, or set ISSUELENS_MODEL_BASE_URL."
        )
    return Provider.copilot(token, settings.issuelens_model, settings.github_server_url)


def _options(settings: Settings) -> dict[str, Any]:
    try:
        options = msgspec.json.decode(settings.issuelens_model_options or "{}", type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise Misconfigured(
            f'ISSUELENS_MODEL_OPTIONS is not a JSON object ({error}); write it like {{"reasoning_effort": "low"}}.'
        ) from None
    if taken := [name for name in options if name in _NOT_OPTIONS or (name == "tools" and options[name] is not None)]:
        raise Misconfigured(f"ISSUELENS_MODEL_OPTIONS cannot set `{taken[0]}`, which IssueLens writes; remove it.")
    return options


def _missing(given: str, needed: str) -> Misconfigured:
    return Misconfigured(f"{given} is set but {needed} is not; set both, or neither.")
